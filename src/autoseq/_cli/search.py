"""`autoseq search`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.display import print_json, print_table
from autoseq._core.errors import warn
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.cells import as_text
from autoseq._data.files import Source, read_training
from autoseq._methods.job import plan_job
from autoseq._methods.settings import Settings

if TYPE_CHECKING:
    from autoseq._methods.searching import Search

MAX_BEAM = 1000
SHOWN = 5


def search(
    train: options.Train,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    search_model: options.SearchModel = None,
    template: options.TemplateText = None,
    beam: Annotated[
        int, Option(metavar="N", min=1, max=MAX_BEAM, help="Candidates to keep for each class.")
    ] = 50,
    seed: options.Seed = 0,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Show the phrases that T5 finds for each class."""
    settings = Settings("autoseq", model=search_model, template=template, device=device, seed=seed)
    examples = read_training(Source(train, text or (), label, encoding))
    job = plan_job(settings, examples, None, TerminalProgress())

    from autoseq._methods.searching import search_only

    result = search_only(job, beam)
    if not result.mappings:
        warn("The classes share too few distinct phrases for a mapping. Try a wider --beam.")
    names = [as_text(name) for name in examples.classes]
    (_print_json if as_json else _print_tables)(names, result)


def _print_json(names: list[str], result: "Search") -> None:
    candidates = {
        name: [item.as_record() for item in own]
        for name, own in zip(names, result.candidates, strict=True)
    }
    mappings = [
        {"phrases": dict(zip(names, mapping.phrases, strict=True)), "score": mapping.score}
        for mapping in result.mappings
    ]
    print_json({"candidates": candidates, "mappings": mappings})


def _print_tables(names: list[str], result: "Search") -> None:
    rows = []
    for name, own in zip(names, result.candidates, strict=True):
        reranked = sorted(own, key=lambda item: -item.contrastive)
        for place, (before, after) in enumerate(zip(own[:SHOWN], reranked, strict=False)):
            left = [before.phrase.text, f"{before.score:.1f}"]
            rows.append(
                ["" if place else name, *left, after.phrase.text, f"{after.contrastive:.2f}"]
            )
    print_table(["Class", "Before re-ranking", "Score", "After re-ranking", "Contrast"], rows)
    if result.mappings:
        print("\nThe best mapping:")
        for name, phrase in zip(names, result.mappings[0].phrases, strict=True):
            print(printable(f"  {name}: {phrase}"))
