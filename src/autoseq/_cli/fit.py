"""`autoseq fit`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.display import print_json, print_table
from autoseq._core.errors import counted, listing
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.cells import as_text
from autoseq._data.files import Source, read_known, read_training
from autoseq._methods.job import plan_job
from autoseq._methods.settings import METHODS, Settings
from autoseq._model.manifest import check_destination

if TYPE_CHECKING:
    from autoseq._model.classifier import Classifier

_PARTS = {
    "phrases": "the phrases",
    "decoder": "T5's hidden state",
    "sentence": "the sentence encoder",
}


def fit(
    train: options.Train,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL_DIR", help="Where to save.")],
    dev: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labelled rows to choose by. Default: held out of TRAIN."),
    ] = None,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    method: Annotated[str, Option(metavar="M", help=", ".join(METHODS) + ".")] = "auto",
    preset: options.Preset = "balanced",
    model: Annotated[
        str | None, Option(metavar="NAME", help="A T5 checkpoint's hub name or folder.")
    ] = None,
    search_model: options.SearchModel = None,
    sentence_model: Annotated[
        str | None, Option(metavar="NAME", help="The BERT sentence encoder that `auto` adds.")
    ] = None,
    template: options.TemplateText = None,
    phrases: Annotated[
        Path | None,
        Option(metavar="FILE", help="A JSON object from class to phrase. Replaces the search."),
    ] = None,
    descriptions: Annotated[
        Path | None, Option(metavar="FILE", help="A JSON object from class to description.")
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="The longest to spend fitting, as in 60s or 5m.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Fit a classifier to a table and save it."""
    settings = Settings(
        method=method,
        preset=preset,
        model=model,
        search_model=search_model,
        sentence_model=sentence_model,
        template=template,
        phrases=phrases,
        descriptions=descriptions,
        budget=budget,
        device=device,
        seed=seed,
    )
    check_destination(output)
    progress = TerminalProgress()
    examples = read_training(Source(train, text or (), label, encoding))
    dev_examples = None
    if dev is not None:
        source = Source(dev, text or (), label, encoding)
        dev_examples = read_known(source, examples.fields, examples.classes)
    job = plan_job(settings, examples, dev_examples, progress)
    progress.note(
        f"Read {counted(len(examples), 'row')} in {counted(len(examples.classes), 'class')}, "
        f"with the text in {listing(examples.fields.names)}."
    )

    from autoseq._methods.fitting import fit_classifier
    from autoseq._model.folder import save_classifier

    classifier = fit_classifier(job)
    save_classifier(classifier, output)
    if as_json:
        summary = classifier.summary
        by_class = {as_text(name): phrase for name, phrase in classifier.phrase_by_class.items()}
        print_json({"phrases": by_class, "estimate": summary.estimate, "parts": summary.parts})
        return
    show_classifier(classifier)
    folder = printable(shlex.quote(str(output)))
    print(f"\nSaved to {folder}. Next:")
    print(f"  autoseq predict {folder} new.csv -o predictions.csv")
    print(f"  autoseq evaluate {folder} test.csv")


def show_classifier(classifier: "Classifier") -> None:
    print_table(["Class", "Phrase"], classifier.phrase_by_class.items())
    summary = classifier.summary
    if len(summary.parts) > 1:
        shares = [f"{_PARTS[part]} {share:.0%}" for part, share in summary.parts.items()]
        print(f"\nShare in each prediction: {', '.join(shares)}.")
    if estimate := summary.estimate:
        print(
            f"\nEstimated accuracy: {estimate['accuracy']:.0%} (90% interval {estimate['low']:.0%} "
            f"to {estimate['high']:.0%}), on data like yours and with the same class shares."
        )
