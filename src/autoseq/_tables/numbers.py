"""Numbers as people type them into cells."""

import re
import unicodedata
from typing import Any

from autoseq._tables.cells import Coded, Percentage, as_text

# Past this, sums of squared values would overflow.
MAX_VALUE = 1e100
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def number_text(cell: Any) -> str:
    """The cell's text, with plain digits and a plain minus sign."""
    if isinstance(cell, Percentage):
        cell = float(cell)
    elif isinstance(cell, Coded):
        cell = cell.code
    return unicodedata.normalize("NFKC", as_text(cell)).strip().replace("\u2212", "-")


def number_in(cell: Any) -> float | None:
    if not _NUMBER.fullmatch(text := number_text(cell)):
        return None
    value = float(text.replace(",", "."))
    return value if abs(value) <= MAX_VALUE else None


def is_number(cell: Any) -> bool:
    return number_in(cell) is not None
