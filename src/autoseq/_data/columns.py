"""Which columns hold the text and the label."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing
from autoseq._data.cells import folded, is_blank
from autoseq._data.table import Table

LABEL = "label"
_SAMPLED_ROWS = 2000
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE_WORDS = re.compile(rf"\b(({_MONTHS})[a-z]*|[ap]m|utc)\b", re.IGNORECASE)


def has_column(table: Table, name: str) -> bool:
    return folded(name) in map(folded, table.columns)


def find_column(table: Table, name: str, flag: str) -> int:
    exact = [place for place, column in enumerate(table.columns) if column == name]
    alike = [place for place, column in enumerate(table.columns) if folded(column) == folded(name)]
    found = exact or alike
    if len(found) > 1:
        raise AutoSeqError(f"{table.path} has {len(found)} columns called {name!r}. Rename one.")
    if not found:
        raise AutoSeqError(
            f"{table.path} has no column called {name!r}. Its columns are "
            f"{listing(table.columns, 20)}. Name the right one with {flag}, or add a header row. "
            "(--label names the label column, --text each text column.)"
        )
    return found[0]


def guess_text_columns(table: Table, label: int | None) -> list[int]:
    """The one or two columns of running text. Anything less clear is refused."""
    sample = [cells for _, cells in islice(table.rows(), _SAMPLED_ROWS)]
    if not sample:
        raise AutoSeqError(f"{table.path} has a header but no rows. Add some.")
    values = {
        place: [cells[place] for cells in sample if not is_blank(cells[place])]
        for place in range(len(table.columns))
        if place != label
    }
    filled = [place for place in values if values[place]]
    found = filled if len(filled) == 1 else [place for place in filled if _is_text(values[place])]
    fullest = max(map(len, values.values()), default=0)
    notes = [place for place in found if _is_side_note(values[place], fullest)]
    others = [place for place in found if place not in notes]
    if len(found) == 1 or (len(found) == 2 and not notes):
        return found
    if [folded(table.columns[place]) for place in others] == ["text"]:
        return others
    names = [table.columns[place] for place in found]
    cause = (
        f"{counted(len(found), 'column')} could be it ({listing(names)})" if found else "none fits"
    )
    raise AutoSeqError(
        f"{table.path}: cannot tell which column holds the text, since {cause}. Its columns are "
        f"{listing(table.columns, 20)}. Name it with --text, twice for a pair, and the label "
        "column with --label."
    )


def _is_text(values: Sequence[Any]) -> bool:
    """Not numbers, dates or identifiers."""

    def has_words(value: Any) -> bool:
        if not isinstance(value, str):
            return False
        if not re.search(r"\d", value):
            return any(letter.isalpha() for letter in value)
        if re.fullmatch("[!-~]+", value.strip()):
            return False
        return bool(re.search(r"[^\W\d_]{2}", _DATE_WORDS.sub("", value)))

    return 2 * sum(map(has_words, values)) > len(values)


def _is_side_note(values: Sequence[Any], rows: int) -> bool:
    """Mostly empty, or a short category such as a source, or the label under another name."""
    texts = [str(value) for value in values]
    is_category = 3 * len(set(texts)) <= len(texts) and max(len(t.split()) for t in texts) <= 2
    return 2 * len(texts) <= rows or is_category
