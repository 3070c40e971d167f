"""`autoseq report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from autoseq._cli import options
from autoseq._core.terminal import TerminalProgress
from autoseq._data.examples import only_classifiers
from autoseq._data.files import Source, read_known
from autoseq._storage.locate import locate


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
    label: options.LabelColumn = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Write one HTML page on how far to trust a classifier, and why."""
    manifest, progress = locate(model_dir), TerminalProgress()
    only_classifiers(manifest.span, "A report")
    source = Source(test, text or (), label, encoding) if test else None
    examples = read_known(source, manifest.fields, manifest.classes) if source else None

    from autoseq._report.page import check_report_path, write_report
    from autoseq._storage.folder import load_classifier

    check_report_path(output)
    write_report(load_classifier(manifest, device), examples, output, progress)
    progress.note(f"Wrote {output}.")
