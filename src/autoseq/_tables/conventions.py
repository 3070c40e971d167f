"""How a table writes lists of labels, ticks and decimals, so that new cells can match."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from autoseq._tables.added_columns import is_added
from autoseq._tables.cells import folded, is_missing
from autoseq._tables.table import Table
from autoseq._tables.ticks import OPPOSITES, tick

_SAMPLED_ROWS = 2000
# Exactly three digits after the mark may be thousands, and so show nothing.
_DECIMAL = re.compile(r"[+-]?\d+(?:[. ]\d{3})*([.,])(?:\d{1,2}|\d{4,}|(?<=\b0.)\d{3}) ?[%€]?")
_LIST_OF_CODES = re.compile(r"\d{1,2}(,\d{1,2}){2,}")


class Ticks(NamedTuple):
    on: Any
    # None where a box that is not ticked is left blank.
    off: Any
    # For a row with no tick, which blanks alone would leave looking unlabelled.
    explicit_off: Any


def separator_among(cells: Iterable[str]) -> str:
    """Return what stands between a cell's labels, with its space: "; " unless the cells differ."""
    rows_by_text = Counter(text for cell in cells if (text := cell.strip())[:1] not in "[{")
    votes = Counter[str]()
    for mark in ";,|#":
        parts = {text: {folded(p) for p in text.split(mark) if p.strip()} for text in rows_by_text}
        uses = Counter(part for found in set(map(frozenset, parts.values())) for part in found)
        for text, found in parts.items():
            # A name may hold a comma too, but then its parts are in no other kind of cell.
            is_proven = mark == ";" or (";" not in text and any(uses[part] > 1 for part in found))
            if len(found) > 1 and is_proven:
                spaced = next(way for way in (f" {mark} ", f"{mark} ", mark) if way in text)
                votes[spaced] += rows_by_text[text]
    return votes.most_common(1)[0][0] if votes else "; "


def tick_spellings(table: Table, columns: Sequence[int]) -> dict[int, Ticks]:
    """Return how each column spells its ticks. Those that hold anything else are left out."""
    seen = {column: {True: Counter[Any](), False: Counter[Any]()} for column in columns}
    for _, cells in table.rows():
        meanings = {column: tick(cells[column]) for column in seen}
        is_ticked = True in meanings.values()
        for column, meaning in meanings.items():
            if meaning is None:
                del seen[column]
            elif is_ticked:
                seen[column][meaning][None if is_missing(cells[column]) else cells[column]] += 1
    usual = {meaning: Counter[Any]() for meaning in (True, False)}
    for counts in seen.values():
        for meaning in usual:
            usual[meaning].update(counts[meaning])
    if len(seen) < 2 or not usual[True]:
        return {}
    spellings = {}
    for column, counts in seen.items():
        on, off = (_commonest(counts[meaning] or usual[meaning]) for meaning in (True, False))
        spellings[column] = Ticks(on, off, _opposite(on) if off is None else off)
    return spellings


def has_decimal_commas(table: Table, ignored: Collection[int]) -> bool:
    """Whether more of the user's numbers have a decimal comma than a decimal point."""
    columns = {
        column: Counter[str]()
        for column, name in enumerate(table.columns)
        if column not in ignored and not is_added(name)
    }
    for _, cells in islice(table.rows(), _SAMPLED_ROWS):
        for column in list(columns):
            if found := _DECIMAL.fullmatch(text := cells[column].strip()):
                columns[column][found[1]] += 1
            elif _LIST_OF_CODES.fullmatch(text):
                del columns[column]
    marks = sum(columns.values(), Counter[str]())
    return marks[","] > marks["."]


def _commonest(counts: Counter[Any]) -> Any:
    return counts.most_common(1)[0][0] if counts else None


def _opposite(on: Any) -> Any:
    if not isinstance(on, str):
        return type(on)(0)
    return OPPOSITES.get(folded(on), "0")
