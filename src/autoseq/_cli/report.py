"""`autoseq report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.models import labelled_for, open_model
from autoseq._core.terminal import TerminalProgress
from autoseq._data.files import Source


def report(
    model_dir: options.ModelFolder,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    test: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labelled rows for the charts. Default: the held-out rows."),
    ] = None,
    text: options.TextColumns = None,
    label: options.LabelColumns = None,
    sheet: options.Sheet = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Write one HTML page on how far to trust a classifier, and why."""
    from autoseq._model.model import only_classifiers
    from autoseq._report.page import write_report

    model, progress, examples = open_model(model_dir, device), TerminalProgress(), None
    only_classifiers(model.task, "A report")
    if test:
        examples = labelled_for(model, Source(test, text or (), label or (), encoding, sheet))
    write_report(model, examples, output, progress)
    progress.note(f"Wrote {output}.")
