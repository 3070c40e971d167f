"""`autoseq predict`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from autoseq._cli import options
from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._core.progress import Progress
from autoseq._core.terminal import TerminalProgress
from autoseq._data.files import Source, input_columns, row_numbers, row_text
from autoseq._data.table import Table
from autoseq._data.writing import check_output, write_csv, write_table
from autoseq._storage.locate import locate

ADDED = ("prediction", "confidence", "accepted")


def predict(
    model_dir: options.ModelFolder,
    data: Annotated[Path, Argument(metavar="DATA", help="A table of texts.")],
    output: options.TableOutput = None,
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Add `accepted`, so that this share of accepted rows is right."),
    ] = None,
    text: options.TextColumns = None,
    ray: options.Ray = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Add a prediction and its confidence to every row of a table."""
    manifest, source = locate(model_dir), Source(data, text or (), None, encoding)
    if precision is not None:
        from autoseq._trust import acceptance

        acceptance.check_precision(precision, manifest.span)
    table = source.open(manifest.fields)
    columns = input_columns(table, source, manifest.fields)
    total, blank = _count_rows(table, columns)
    if output is not None:
        check_output(output, total)
        if output.suffix.lower() == ".xlsx" and output.exists() and output.samefile(data):
            raise AutoSeqError(
                f"-o would replace {data} and lose its other sheets, formulas and formats. "
                "Name another file."
            )

    from autoseq._bulk.prediction import BulkJob, answered_rows, fill_journal, stream_results
    from autoseq._storage.folder import load_classifier

    model, threshold = load_classifier(manifest, "cpu" if ray else device), None
    if precision is not None:
        rule = acceptance.acceptance_rule(model, precision)
        acceptance.warn_if_unproven(rule)
        threshold = rule.threshold
    added = list(ADDED[: 1 if model.span else 2 if threshold is None else 3])
    header = _renamed(table.columns, added) + added
    device = "cpu" if model.engine.exported else device
    job = BulkJob(model, manifest.folder, table, columns, total - blank, device, ray)

    def rows(results: Iterable[Any]) -> Iterator[list[Any]]:
        for cells, (prediction, confidence) in answered_rows(job, results):
            accepted = None not in (confidence, threshold) and confidence >= threshold
            yield [*cells, *(prediction, confidence, accepted)[: len(added)]]

    # Bars would break up rows that go to the same screen.
    progress = Progress() if output is None and sys.stdout.isatty() else TerminalProgress()
    if output is None:
        with progress.stage(f"Predicting {counted(job.rows, 'row')}", job.rows) as advance:
            write_csv(sys.stdout, header, rows(stream_results(job, advance)))
        return
    journal = fill_journal(job, output, progress)
    write_table(output, header, rows(journal.results(job.chunks())))
    journal.file.unlink()
    progress.note(f"Wrote {output}.")


def _count_rows(table: Table, columns: list[int]) -> tuple[int, int]:
    """All the rows, and those with no text."""
    total, blank = 0, []
    for number, cells in table.rows():
        total += 1
        if row_text(cells, columns) is None:
            blank.append(number)
    if blank:
        warn(
            f"{table.path}: no text, and so no prediction, in {counted(len(blank), 'row')} "
            f"({row_numbers(blank)})."
        )
    return total, len(blank)


def _renamed(columns: list[str], added: list[str]) -> list[str]:
    """An earlier run's columns make way for the new ones."""
    names = list(columns)
    for place, name in enumerate(columns):
        while name in added and (names[place] == name or names[place] in columns):
            names[place] = f"previous_{names[place]}"
    if changed := [name for name in names if name not in columns]:
        warn(f"The table already has predictions. They are kept as {listing(changed)}.")
    return names
