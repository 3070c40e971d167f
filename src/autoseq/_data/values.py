"""A label column of numbers, as regression targets."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, listing
from autoseq._data.cells import as_text
from autoseq._data.examples import MAX_VALUE

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def are_fractional(cells: Sequence[Any]) -> bool:
    """Mostly numbers, and not all whole. A stray word among them is a slip, not a class."""
    values = [value for cell in cells if (value := _value(cell)) is not None]
    return 10 * len(values) >= 9 * len(cells) and any(value % 1 for value in values)


def read_values(path: Path, numbers: Sequence[int], cells: Sequence[Any]) -> list[float]:
    texts = [as_text(cell).strip() for cell in cells]
    decimal_commas = any("," in text and not _THOUSANDS.fullmatch(text) for text in texts)
    values = []
    for number, text in zip(numbers, texts, strict=True):
        if (value := _value(text)) is None:
            raise AutoSeqError(
                f"{path}, row {number}: {listing([text])} is not a plain number, which regression "
                "needs. Correct it or, if the labels are classes, fit with --no-regression."
            )
        if _THOUSANDS.fullmatch(text) and not decimal_commas:
            raise AutoSeqError(
                f"{path}, row {number}: the comma in {text!r} may mark thousands or decimals. "
                "Write the numbers with a decimal point and no thousands separator."
            )
        values.append(value)
    return values


def _value(cell: Any) -> float | None:
    text = as_text(cell).strip().replace("\u2212", "-")
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if abs(value) <= MAX_VALUE else None
