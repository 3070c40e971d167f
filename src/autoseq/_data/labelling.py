"""The one reader of a table's labels: which are people's, and which are a model's guesses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._data.columns import find_column, has_column, input_columns, row_text
from autoseq._data.examples import Fields, Label, Selection, Text
from autoseq._data.history import Draw, RowHistory, Status, text_key
from autoseq._data.history.columns import confidence_in
from autoseq._data.history.entries import Entry
from autoseq._data.history.ownership import FillColumns, find_fill_columns
from autoseq._data.history.questions import Questions
from autoseq._data.history.reading import PEOPLES_STATUSES, read_history
from autoseq._data.history.tokens import parse_token
from autoseq._data.multi_label_cells import listed, tick
from autoseq._data.odd_rows import rejected_rows
from autoseq._data.placeholders import Placeholders, find_placeholders
from autoseq._data.source import LABEL, Source
from autoseq._tables.added_columns import NEEDS_REVIEW
from autoseq._tables.cells import as_text, is_blank, is_missing
from autoseq._tables.table import Table


class LabellingRow(NamedTuple):
    number: int
    text: Text | None
    # The same for every row with this text.
    text_key: int | None
    # The rest is its `RowHistory`.
    status: Status
    label: Any
    selection: Selection | None
    confidence: float | None
    needs_review: bool
    draw: Draw | None
    eligible_for: tuple[str, ...]

    @property
    def is_users_label(self) -> bool:
        return self.status in PEOPLES_STATUSES


class _Reading(NamedTuple):
    """By row number. The texts are not held, so a long table need not fit in memory."""

    histories: dict[int, RowHistory]
    text_keys: dict[int, int | None]
    earlier_text_keys: dict[int, int]
    run: str
    repeats_filled_rows: bool


@dataclass(frozen=True)
class Labelling:
    table: Table
    fields: Fields
    text_columns: list[int]
    # Empty if the table has none. Several are one yes/no column for each class.
    label_columns: list[int]
    # The names of those columns or, if they are absent, the names to give them.
    label_names: list[str]
    # Whether the user said that a row can have several labels.
    multi_label: bool = False
    # Classes that exist even if no row is labelled with them, as a codebook's do.
    classes: Sequence[Label] = ()

    def __post_init__(self) -> None:
        columns = [*self.text_columns, *self.label_columns]
        if len(set(columns)) < len(columns):
            raise AutoSeqError(
                f"{option('text')} and {option('label')} name one column twice. Give each its own."
            )

    def rows(self) -> Iterator[LabellingRow]:
        histories, keys, *_ = self._reading
        for number, cells in self.table.rows():
            text = None if number in self.rejected else self.text(cells)
            yield LabellingRow(number, text, keys[number], *histories[number])

    def guesses(self) -> list[LabellingRow]:
        return [row for row in self.rows() if row.status is Status.GUESSED]

    def text(self, cells: Sequence[Any]) -> Text | None:
        return row_text(cells, self.text_columns, self.fields)

    def history(self, number: int) -> RowHistory:
        return self._reading.histories[number]

    def users_label(self, number: int, cells: Sequence[Any]) -> Any:
        """Return the label cell, or the ticked columns' names. None for a blank or a guess."""
        history = self.history(number)
        return history.label if history.status in PEOPLES_STATUSES else None

    def earlier_text_key(self, number: int) -> int | None:
        """The key that the row's text had at the last fill, if the text was edited since."""
        return self._reading.earlier_text_keys.get(number)

    @property
    def numbers(self) -> Iterable[int]:
        return self._reading.histories.keys()

    @property
    def run(self) -> str:
        """Names the fill that wrote most of the rows. Empty if the table has no tokens."""
        return self._reading.run

    @property
    def repeats_filled_rows(self) -> bool:
        """Whether a row that was added since the last fill has the text of a filled one."""
        return self._reading.repeats_filled_rows

    @property
    def has_draws(self) -> bool:
        return any(history.draw for history in self._reading.histories.values())

    @cached_property
    def fill_columns(self) -> FillColumns:
        return find_fill_columns(self.table, self.text_columns, self.label_columns, self._label)

    @cached_property
    def rejected(self) -> set[int]:
        """The numbers of the rows that a labelling tool marks as turned down."""
        return rejected_rows(self.table, [*self.label_columns, *self.text_columns])

    @cached_property
    def placeholders(self) -> Placeholders:
        """The label cells that a tool filled in to mean "not labelled yet"."""
        ours, answered = self.fill_columns.present, set[int]()
        if ours:
            rows = self.table.rows()
            answered = {
                number for number, cells in rows if not all(is_blank(cells[c]) for c in ours)
            }
        return find_placeholders(
            self.table, self.label_columns, self.text, answered, self.multi_label, self.classes
        )

    @cached_property
    def several_labels(self) -> bool:
        if self.multi_label or len(self.label_columns) > 1:
            return True
        if not (self.table.typed and self.label_columns):
            return False
        labels = (cells[self.label_columns[0]] for _, cells in self.table.rows())
        return any(isinstance(label, list) and len(label) > 1 for label in labels)

    @cached_property
    def _reading(self) -> _Reading:
        entries, ours = [self._entry(*row) for row in self.table.rows()], self.fill_columns
        review = (
            NEEDS_REVIEW if ours.needs_review is None else self.table.columns[ours.needs_review]
        )
        ticked = self.label_names if len(self.label_names) > 1 else []
        histories = read_history(
            entries,
            self.several_labels,
            [*self.classes, *ticked],
            ours.confirms_all,
            Questions(self.table.path, review),
        )
        runs = Counter(entry.token.run for entry in entries if entry.token and entry.token.column)
        filled_texts = {entry.text for entry in entries if entry.text and entry.beside}
        return _Reading(
            {entry.number: history for entry, history in zip(entries, histories, strict=True)},
            {entry.number: entry.text for entry in entries},
            {e.number: e.token.text for e in entries if e.token and e.token.text != e.text},
            max(runs, key=runs.__getitem__, default=""),
            any(entry.text in filled_texts and not entry.beside for entry in entries),
        )

    def _entry(self, number: int, cells: Sequence[Any]) -> Entry:
        if number in self.rejected:
            return Entry(number, None, None)
        self._check_ticks(number, cells)
        text, ours = self.text(cells), self.fill_columns.by_role
        label = None if number in self.placeholders.rows else self._label(cells)
        entry = Entry(number, text_key(text) if text else None, label)
        if ours:
            columns = self.fill_columns
            prediction, confidence, mark, token = (
                None if column is None else cells[column]
                for column in (
                    columns.prediction,
                    columns.confidence,
                    columns.needs_review,
                    columns.history,
                )
            )
            entry.prediction, entry.confidence = prediction, confidence_in(confidence)
            entry.mark, entry.beside = as_text(mark).strip(), parse_token(token)
        return entry

    def _label(self, cells: Sequence[Any]) -> Any:
        values = [cells[column] for column in self.label_columns]
        if all(map(is_missing, values)):
            return None
        if len(values) > 1:
            return [name for name, v in zip(self.label_names, values, strict=True) if tick(v)]
        # In a single-label table, an empty list is a labelling tool's mark for a row to do.
        return None if listed(values[0]) == [] and not self.several_labels else values[0]

    def _check_ticks(self, number: int, cells: Sequence[Any]) -> None:
        if len(self.label_columns) < 2:
            return
        for name, column in zip(self.label_names, self.label_columns, strict=True):
            if tick(cells[column]) is None:
                raise AutoSeqError(
                    f"{self.table.path}, row {number}: {name!r} holds {listing([cells[column]])}. "
                    f"With several {option('label')} columns, each is a class and holds 1 or 0, "
                    "yes or no, or x or nothing. Correct the cell, or name one column."
                )


def labelling_of(source: Source, fields: Fields, classes: Sequence[Label] = ()) -> Labelling:
    """Open a table for a model with these `fields` and, if they are known, these `classes`.

    With several labels a row, the classes find their yes/no columns where the source names none.
    """
    table = source.open(fields)
    usual = fields.label if fields.label and has_column(table, fields.label) else LABEL
    names = list(source.label or [usual])
    if not source.label and not has_column(table, usual):
        ticks = [as_text(name) for name in classes]
        has_ticks = source.multi_label and ticks and all(has_column(table, name) for name in ticks)
        names = ticks if has_ticks else [fields.label or LABEL]
    labels = label_columns(table, names)
    names = [table.columns[column] for column in labels] or names
    texts = input_columns(table, source, fields)
    return read_once(
        source, Labelling(table, fields, texts, labels, names, source.multi_label, classes)
    )


def read_once(source: Source, labelling: Labelling) -> Labelling:
    """Return the source's earlier reading of the same columns, so that a command makes one."""
    key = id(labelling.table), labelling.fields, *labelling.text_columns, *labelling.label_names
    earlier: Labelling | None = source.readings.get(key)
    if earlier is None or (labelling.multi_label and not earlier.several_labels):
        source.readings[key] = earlier = labelling
    return earlier


def label_columns(table: Table, names: Sequence[str]) -> list[int]:
    """Find the named columns. If the table has none of them, return an empty list."""
    if not any(has_column(table, name) for name in names):
        return []
    return [find_column(table, name, option("label")) for name in names]
