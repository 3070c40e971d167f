"""`autoseq report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.display import as_arguments
from autoseq._cli.models import open_model, other_class, with_texts
from autoseq._core.terminal import TerminalProgress
from autoseq._data.source import Source


def report(
    model_dir: options.ModelFolder,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    test: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labelled rows to judge by. Default: the held-out rows."),
    ] = None,
    train: options.TrainingTable = None,
    other: options.Other = None,
    text: options.TextColumns = None,
    label: options.LabelColumns = None,
    sheet: options.Sheet = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Write one HTML page on how far to trust a classifier, and why.

    Example: autoseq report model --test checked.csv --train tickets.xlsx
    """
    from autoseq._web.report.page import Caller, check_report, write_report
    from autoseq._workflows.scoring import read_test_rows

    model, progress = open_model(model_dir, device), TerminalProgress()
    check_report(model, output)
    model = with_texts(model, train, encoding, None if test else sheet)
    other_label, examples = other_class(model, other), None
    source = Source(test or Path("new.csv"), text or (), label or (), encoding, sheet)
    if test:
        examples = read_test_rows(model, source, other_label)
    caller = Caller.of(test, train, _predict_command(model_dir, source, other))
    write_report(model, examples, output, progress, other_label, caller)
    progress.note(f"Wrote {output}.")


def _predict_command(model_dir: str, table: Source, other: str | None) -> str:
    flags = [("--text", name) for name in table.text]
    given = {"--sheet": table.sheet, "--encoding": table.encoding, "--other": other}
    flags += [(flag, value) for flag, value in given.items() if value is not None]
    words = [model_dir, str(table.path), *(word for pair in flags for word in pair)]
    return f"autoseq predict {as_arguments(words)}"
