"""`autoseq predict`."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from autoseq._cli import options
from autoseq._core.errors import counted, listing, warn
from autoseq._core.progress import Advance, Progress
from autoseq._core.terminal import TerminalProgress
from autoseq._data.files import Source, input_columns, row_numbers, row_text
from autoseq._data.table import Table
from autoseq._data.writing import check_output, write_csv, write_table
from autoseq._model.manifest import read_interface

if TYPE_CHECKING:
    from autoseq._model.classifier import Classifier

ADDED = ["prediction", "confidence"]


def predict(
    model_dir: options.ModelFolder,
    data: Annotated[Path, Argument(metavar="DATA", help="A table of texts.")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="OUT", help="A table to write. Default: print CSV."),
    ] = None,
    text: options.TextColumns = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Add a prediction and its confidence to every row of a table."""
    fields, _ = read_interface(model_dir)
    source = Source(data, text or (), None, encoding)
    table = source.open(fields)
    columns = input_columns(table, source, fields)
    total = _count_rows(table, columns)
    if output is not None:
        check_output(output, total)

    from autoseq._model.folder import load_classifier

    classifier = load_classifier(model_dir, device)
    header = _renamed(table.columns) + ADDED
    # Bars would break up rows that go to the same screen.
    progress = Progress() if output is None and sys.stdout.isatty() else TerminalProgress()
    with progress.stage(f"Predicting {counted(total, 'row')}", total) as advance:
        rows = _predicted(classifier, table, columns, advance)
        if output is None:
            write_csv(sys.stdout, header, rows)
        else:
            write_table(output, header, rows)
    if output is not None:
        progress.note(f"Wrote {output}.")


def _count_rows(table: Table, columns: list[int]) -> int:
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
    return total


def _renamed(columns: list[str]) -> list[str]:
    """An earlier run's columns make way for the new ones."""
    names = list(columns)
    for place, name in enumerate(columns):
        while name in ADDED and (names[place] == name or names[place] in columns):
            names[place] = f"previous_{names[place]}"
    if changed := [name for name in names if name not in columns]:
        warn(f"The table already has predictions. They are kept as {listing(changed)}.")
    return names


def _predicted(
    classifier: "Classifier", table: Table, columns: list[int], advance: Advance
) -> Iterator[list[Any]]:
    from autoseq._model.classifier import CHUNK_ROWS
    from autoseq._text.checks import TextTally

    tally, rows = TextTally(classifier.prompt.max_tokens), table.rows()
    while chunk := [cells for _, cells in islice(rows, CHUNK_ROWS)]:
        texts = [row_text(cells, columns) for cells in chunk]
        results = iter(classifier.chunk_probabilities(list(filter(None, texts)), tally, advance))
        advance(texts.count(None))
        for cells, text in zip(chunk, texts, strict=True):
            if text is None:
                yield [*cells, None, None]
            else:
                row = next(results)
                yield [*cells, classifier.classes[row.argmax()], round(float(row.max()), 6)]
    tally.report()
