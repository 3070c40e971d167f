"""`autoseq discover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autoseq._cli import options
from autoseq._cli.display import as_argument, as_arguments, print_json, program
from autoseq._cli.models import open_model
from autoseq._core.errors import counted, listing
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.source import Source

if TYPE_CHECKING:
    from autoseq._workflows.discover.table import Discovery

SHOWN_CHARACTERS = 90


def discover(
    table: Annotated[Path, Argument(metavar="TABLE", help="A table of texts. It needs no labels.")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="CODEBOOK", help="Write the classes as a table to edit."),
    ] = None,
    count: Annotated[
        int | None, Option("-n", metavar="N", help="How many classes. Default: what fits best.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="MODEL_DIR", help="List only the groups that this model has no class for."),
    ] = None,
    text: Annotated[
        list[str] | None,
        Option("--text", metavar="COLUMN", help="A text column. Several are read as one text."),
    ] = None,
    sheet: options.Sheet = None,
    sentence_model: Annotated[
        str | None,
        Option(metavar="NAME", help="What reads the texts. Default: one for their language."),
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Propose classes for a table that has none.

    Example: autoseq discover tickets.csv -o codebook.xlsx
    """
    from autoseq._workflows.discover import table as workflow

    source, progress = Source(table, text or (), encoding=encoding, sheet=sheet), TerminalProgress()
    if model is None:
        found = workflow.discover_table(
            source, output, count, seed, device, sentence_model, progress
        )
    else:
        workflow.check_only_model(count, sentence_model)
        found = workflow.discover_new_kinds(source, open_model(model, device), output, progress)
    if output is not None:
        progress.note(f"Wrote {output}." if found.proposals else f"Did not write {output}.")
    if as_json:
        print_json(found.as_record())
    elif model is None:
        _print_classes(found, source, output, sentence_model)
    else:
        _print_new_kinds(found)


def _print_classes(
    found: "Discovery", source: Source, output: Path | None, sentence_model: str | None
) -> None:
    classes, rows = counted(len(found.proposals), "class"), counted(found.rows, "row")
    print(printable(f"Found {classes} in {rows} of {listing(found.columns)}."))
    _print_proposals(found, examples=1)
    if output is None:
        print("Next: add -o codebook.xlsx to write these classes to a file that you can edit.")
        return
    print(
        f"Next: open {printable(output)}. Rename classes, or give two the same name to merge them."
    )
    print("For more or fewer classes, run this again with -n. Then label every row:")
    print(f"  {_fill_command(source, found, output, sentence_model)}")


def _print_new_kinds(found: "Discovery") -> None:
    rows = counted(found.rows, "row")
    if not found.proposals:
        print(f"Found no group in {rows} that the model has no class for.")
        return
    print(
        f"Found {counted(len(found.proposals), 'group')} in {rows} that the model has no class for."
    )
    _print_proposals(found, examples=3)
    print(
        "Next: label about ten rows of each group, with a new class or an old one, and fit again."
    )


def _print_proposals(found: "Discovery", examples: int) -> None:
    from autoseq._workflows.discover.codebook_file import one_line

    print()
    for proposal in found.proposals:
        share = f"{proposal.share:.0%}" if proposal.share >= 0.005 else "<1%"
        print(printable(f"{share:>4}  {proposal.name}  ({proposal.description})"))
        for example in proposal.examples[:examples]:
            print(printable(f'      "{one_line(example, SHOWN_CHARACTERS)}"'))
    print()


def _fill_command(
    source: Source, found: "Discovery", codebook: Path, sentence_model: str | None
) -> str:
    from autoseq._tables.origin import format_suffix

    is_joined, flags = len(found.columns) > 1, []
    if source.text or is_joined:
        flags += [word for column in found.columns for word in ("--text", column)]
    flags += ["--join"] if is_joined else []
    given = {"--sheet": source.sheet, "--encoding": source.encoding}
    for flag, value in (given | {"--sentence-model": sentence_model}).items():
        flags += [flag, value] if value else []
    suffix = format_suffix(source.path)
    suffix = (
        suffix if suffix in (".xlsx", ".sav", ".parquet", ".jsonl", ".json", ".tsv") else ".csv"
    )
    flags += ["--save", "model", "-o", f"filled{suffix}"]
    table, classes = as_argument(source.path), as_argument(codebook)
    return f"{program()} fill {table} --classes {classes} {as_arguments(flags)}"
