"""A table with a prediction beside every row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from autoseq._core.errors import counted, option, row_numbers, warn
from autoseq._core.progress import Progress, ProgressCallback, ignore
from autoseq._data.columns import input_columns, row_text
from autoseq._data.examples import Fields, Text
from autoseq._data.hints import hint_column, hint_in
from autoseq._data.source import Source
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.tally import Tally
from autoseq._tables.table import Table
from autoseq._tables.write_back import RowEdit, check_write_back, write_back
from autoseq._trust.explanation import STEP_ROWS
from autoseq._trust.second_opinion import combined
from autoseq._workflows.bulk import Predictor, Texts, fill_journal
from autoseq._workflows.journal import Journal
from autoseq._workflows.new_kinds import notice_new_kinds
from autoseq._workflows.prediction_columns import Columns


@dataclass(frozen=True)
class TextTable:
    table: Table
    columns: list[int]
    fields: Fields
    rows: int
    blank_rows: list[int]
    hint_column: int | None = None

    @classmethod
    def open(cls, source: Source, fields: Fields, hint: str | None = None) -> "TextTable":
        table = source.open(fields)
        columns, rows, blank = input_columns(table, source, fields), 0, []
        for number, cells in table.rows():
            rows += 1
            if row_text(cells, columns, fields) is None:
                blank.append(number)
        if blank:
            cure = ""
            if len(fields.text_names) > 1:
                cure = f" To read such rows, fit with {option('join', True)}."
            warn(
                f"{table.path}: no text, and so no prediction, in {counted(len(blank), 'row')} "
                f"({row_numbers(blank)}).{cure}"
            )
        place = None if hint is None else hint_column(source, fields, hint)
        return cls(table, columns, fields, rows, blank, place)

    def each_text(self) -> Iterator[Text | None]:
        return (row_text(cells, self.columns, self.fields) for _, cells in self.table.rows())

    def each_hint(self) -> Iterator[str | None]:
        """For the rows that have a text."""
        if self.hint_column is None:
            return
        for _, cells in self.table.rows():
            if row_text(cells, self.columns, self.fields):
                yield hint_in(cells[self.hint_column])

    @property
    def texts(self) -> Texts:
        return Texts(lambda: filter(None, self.each_text()), self.rows - len(self.blank_rows))


def predict_table(
    data: TextTable,
    output: Path | None,
    columns: Columns,
    predictor: Predictor,
    model_digest: str,
    tally: Tally,
    progress: Progress,
    model: Model,
) -> None:
    """Write the table with `columns` added to `output`, or print it as CSV if that is None.

    `model` looks for new kinds of row and weighs any hints, on this machine.
    """
    texts, task = data.texts, columns.task
    check_write_back(data.table, output, data.rows, columns.names, [*task.classes, columns.other])
    columns = replace(columns, new_kinds=notice_new_kinds(model, texts.read(), progress))

    def write(results: Iterable[Predictions], advance: ProgressCallback = ignore) -> None:
        if data.hint_column is not None:
            hints = data.each_hint()
            results = (combined(model, part, list(islice(hints, len(part)))) for part in results)
        edits = _edits(data, columns, results, tally, advance)
        write_back(data.table, output, columns.names, edits)

    if output is None:
        with progress.stage(f"Predicting {counted(texts.count, 'row')}", texts.count) as advance:
            write(predictor(texts.chunks(), advance))
    else:
        best_only = columns.ranks == 1 and not columns.probabilities and data.hint_column is None
        journal = Journal(output, model_digest, task, best_only)
        with journal.locked():
            fill_journal(journal, texts, predictor, progress)
            explaining = progress if columns.explainer else Progress()
            with explaining.stage("Explaining the answers", texts.count) as advance:
                write(journal.results(texts.chunks()), advance)
            journal.file.unlink()
    read = data.table.origin.snapshot
    if read and not (output and read.is_of(output)) and read.is_outdated():
        warn(f"{data.table.path} has changed. The predictions are for the rows that it had before.")
    tally.report()
    if columns.new_kinds:
        columns.new_kinds.warn()


def _edits(
    data: TextTable,
    columns: Columns,
    results: Iterable[Predictions],
    tally: Tally,
    advance: ProgressCallback,
) -> Iterator[RowEdit]:
    def answered() -> Iterator[list[Any]]:
        texts = iter(data.texts.read())
        for predictions in results:
            tally.add(predictions)
            if columns.explainer is None:
                yield from columns.rows(predictions, list(islice(texts, len(predictions))))
                continue
            for start in range(0, len(predictions), STEP_ROWS):
                step = predictions[start : start + STEP_ROWS]
                yield from columns.rows(step, list(islice(texts, len(step))))
                advance(len(step))

    rows = answered()
    for text in data.each_text():
        yield RowEdit(next(rows) if text else columns.blank)
    next(rows, None)  # lets a cluster's connection close
