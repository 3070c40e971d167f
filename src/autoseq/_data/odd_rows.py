"""Rows whose label cell is filled, but that are no example: totals, and rejected suggestions."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple

from autoseq._data.examples import Text
from autoseq._tables.cells import folded, is_blank
from autoseq._tables.numbers import number_in, number_text
from autoseq._tables.table import Table

_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|avg|mean|median|count):?")
# A total's caption has at most this many words, and a table ends with at most this many totals.
CAPTION_WORDS, FOOT_ROWS = 3, 5
LEAST_ROWS = 4
_VERDICTS = ("accept", "reject", "ignore")


class LabelledRow(NamedTuple):
    number: int
    text: Text
    label: Any
    # Its first cell that is not blank.
    caption: Any


def total_rows(rows: Sequence[LabelledRow], last_number: int) -> list[int]:
    """Return the numbers of the rows that sum up the others. The table ends at `last_number`."""
    return sorted({*_named_totals(rows), *_computed_totals(rows, last_number)})


def are_verdicts(name: str, cells: Iterable[Any]) -> bool:
    """Whether a column is the one in which Prodigy says what became of each suggestion."""
    return name == "answer" and all(is_blank(cell) or cell in _VERDICTS for cell in cells)


def rejected_rows(table: Table, taken: Sequence[int]) -> set[int]:
    """Prodigy keeps a suggested label in a row whose `answer` is "reject" or "ignore".

    `taken` are the text and label columns, one of which may be called `answer` too.
    """
    if "answer" not in table.columns or (column := table.columns.index("answer")) in taken:
        return set()
    if not table.typed and "_input_hash" not in table.columns:
        return set()  # Prodigy writes JSON, and a converted file still has its hashes
    if not are_verdicts("answer", (cells[column] for _, cells in table.rows())):
        return set()
    return {number for number, cells in table.rows() if cells[column] in _VERDICTS[1:]}


def _named_totals(rows: Sequence[LabelledRow]) -> list[int]:
    """A review may well say only "average", but then its rating is one that others have."""
    named = {
        row.number: row
        for row in rows
        if number_in(row.label) is not None and _SUMMARY.fullmatch(folded(row.caption))
    }
    usual = {folded(row.label) for row in rows if row.number not in named} if named else set()
    return [
        number
        for number, row in named.items()
        if "total" in folded(row.caption) or folded(row.label) not in usual
    ]


def _computed_totals(rows: Sequence[LabelledRow], last_number: int) -> list[int]:
    """In any language: at the foot, with a short caption, and a number that is no label."""
    if len(rows) <= LEAST_ROWS or number_in(rows[-1].label) is None:
        return []
    usual_words = median(_words(row) for row in rows)
    foot = [
        row
        for row in rows[-FOOT_ROWS:]
        if row.number > last_number - 2 * FOOT_ROWS
        and _words(row) <= min(CAPTION_WORDS, usual_words / 2)
    ]
    body = [row for row in rows if row not in foot]
    values = [value for row in body if (value := number_in(row.label)) is not None]
    return [
        row.number
        for row in foot
        if body and row.number > body[-1].number and _sums_up(row.label, values, len(body))
    ]


def _sums_up(label: Any, values: list[float], rows: int) -> bool:
    value = number_in(label)
    if value is None or value in values:
        return False
    if len(values) < rows:  # the classes have names, which a spreadsheet can only count
        return not values and value >= rows
    are_codes = not any(other % 1 for other in values) and 2 * len(set(values)) <= rows
    if are_codes and (value % 1 or value > 2 * max(values) + 1):
        return True
    decimals = len(re.split("[.,]", number_text(label))[-1]) if value % 1 else 0
    is_mean = decimals and abs(value - fmean(values)) <= 0.5 * 10.0**-decimals + 1e-9
    return bool(is_mean) or value == rows or abs(value - sum(values)) < 1e-6


def _words(row: LabelledRow) -> int:
    return len(" ".join(row.text).split())
