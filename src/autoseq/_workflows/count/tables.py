"""The table to count: its texts, people's labels, groups and weights."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, option, row_numbers, warn
from autoseq._data.columns import find_column
from autoseq._data.examples import Check, Fields, Label, Text
from autoseq._data.groups import GroupColumn
from autoseq._data.history import Status
from autoseq._data.labelled_rows import labelled_rows
from autoseq._data.labelling import Labelling, LabellingRow, labelling_of
from autoseq._data.source import Source
from autoseq._tables.cells import as_text, is_missing
from autoseq._tables.numbers import number_in


class Scheme(Protocol):
    """How a table's texts and labels are to be read."""

    @property
    def fields(self) -> Fields: ...

    @property
    def classes(self) -> list[Label]: ...

    @property
    def several_labels(self) -> bool: ...


@dataclass(frozen=True)
class CountedRows:
    """The rows that have a text. Other fields name a row by its index in `texts`."""

    name: str
    texts: list[Text]
    # Row numbers in the user's table, or indices in their list.
    numbers: list[int]
    # People's labels, as they wrote them.
    labels: dict[int, list[Any]] = field(default_factory=dict)
    # The rows that `fill` drew at random, and the rows that each of its draws chose among.
    checks: dict[int, Check] = field(default_factory=dict)
    frames: dict[str, list[int]] = field(default_factory=dict)
    textless_rows: int = 0
    # None for a list of texts.
    labelling: Labelling | None = None

    @classmethod
    def read(cls, source: Source, scheme: Scheme) -> "CountedRows":
        fields, classes, several_labels = scheme.fields, scheme.classes, scheme.several_labels
        labelling = labelling_of(replace(source, multi_label=several_labels), fields, classes)
        name, every_row = str(labelling.table.path), list(labelling.rows())
        if blank := [row.number for row in every_row if row.text is None]:
            size = counted(len(blank), "row")
            warn(f"{name}: left out {size} with no text ({row_numbers(blank)}).")
        rows = [row for row in every_row if row.text]
        labels = _labels(labelling, rows, classes, several_labels)
        drawn, frames = dict[tuple[str, int], int](), defaultdict(list)
        for index, row in enumerate(rows):
            # A row that was pasted twice was drawn once.
            if row.draw and (index in labels or row.draw[:2] not in drawn):
                drawn[row.draw[:2]] = index
            for draw_id in row.eligible_for:
                frames[draw_id].append(index)
        texts, numbers = [row.text for row in rows if row.text], [row.number for row in rows]
        checks = {
            index: Check(texts[index], *draw, index if index in labels else None)
            for index in drawn.values()
            if (draw := rows[index].draw)
        }
        return cls(name, texts, numbers, labels, checks, dict(frames), len(blank), labelling)

    def __len__(self) -> int:
        return len(self.texts)

    def mask(self, rows: Any) -> np.ndarray:
        found = np.zeros(len(self), dtype=bool)
        found[list(rows)] = True
        return found

    def column(self, name: str, setting: str) -> GroupColumn:
        if self.labelling is None:
            raise AutoSeqError(
                f"{option(setting)} names the column {name!r}, so {self.name} must be a table."
            )
        table, wanted = self.labelling.table, set(self.numbers)
        index = find_column(table, name, option(setting))
        cells = [cells[index] for number, cells in table.rows() if number in wanted]
        return GroupColumn(self.name, table.columns[index], self.numbers, cells)

    def keeping(self, is_kept: np.ndarray) -> "CountedRows":
        kept = np.flatnonzero(is_kept).tolist()
        moved = {old: new for new, old in enumerate(kept)}
        checks = {
            moved[row]: check._replace(example=None if check.example is None else moved[row])
            for row, check in self.checks.items()
            if row in moved
        }
        return replace(
            self,
            texts=[self.texts[row] for row in kept],
            numbers=[self.numbers[row] for row in kept],
            labels={moved[row]: found for row, found in self.labels.items() if row in moved},
            checks=checks,
            frames={d: [moved[r] for r in rows if r in moved] for d, rows in self.frames.items()},
        )


def read_weights(column: GroupColumn) -> np.ndarray:
    weights = [number_in(cell) for cell in column.cells]
    for row, weight in enumerate(weights):
        if is_missing(column.cells[row]):
            raise AutoSeqError(
                f"{column.table}, row {column.numbers[row]} has no weight in the column "
                f"{column.name!r}. Give it one, or 0 to leave the row out."
            )
        if weight is None or weight < 0:
            raise AutoSeqError(
                f"{column.describe(row)} is not a weight. Give a number of 0 or more, as in 1.25."
            )
    if not any(weights):
        raise AutoSeqError(f"{column.table}: every weight in the column {column.name!r} is 0.")
    _refuse_thousands_marks(column)
    return np.array(weights, float)


def _refuse_thousands_marks(column: GroupColumn) -> None:
    """Beside 950, a weight of 1,250 is over a thousand, and would be read as a decimal."""
    texts = [cell.strip() if isinstance(cell, str) else "" for cell in column.cells]
    marked = [row for row, text in enumerate(texts) if re.search(r"[.,]", text)]
    are_thousands = all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", texts[row]) for row in marked)
    if marked and are_thousands and any(re.fullmatch(r"\d{3}", text) for text in texts):
        raise AutoSeqError(
            f"{column.describe(marked[0])} could be a decimal or over a thousand. Save the "
            "weights with no mark between the thousands."
        )


def _labels(
    labelling: Labelling, rows: Sequence[LabellingRow], classes: Sequence[Label], several: bool
) -> dict[int, list[Any]]:
    """A row whose text a person labelled elsewhere in the table has that label too."""
    found = labelled_rows(labelling, warn_of_unlabelled=False)
    copies = [row for row in rows if row.status is Status.REPEATED]
    found = replace(
        found,
        numbers=found.numbers + [row.number for row in copies],
        cells=found.cells + [row.label for row in copies],
    )
    if not several and (found.has_long_lists or len(labelling.label_columns) > 1):
        raise AutoSeqError(
            f"{found.path} gives a row several labels, and the model predicts one. Give one label "
            "a row, or count with no model."
        )
    lists = (
        found.label_lists(classes)
        if several
        else [[label] for label in found.single_labels(classes).cells]
    )
    indices = {row.number: index for index, row in enumerate(rows)}
    pairs = zip(found.numbers, lists, strict=True)
    return {indices[number]: list(map(_stripped, names)) for number, names in pairs}


def _stripped(label: Any) -> Any:
    return as_text(label).strip() if isinstance(label, str) else label
