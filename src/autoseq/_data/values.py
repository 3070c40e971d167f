"""A label column of numbers, as regression targets."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, listing, row_numbers, task_option
from autoseq._data.no_answer import codes_among
from autoseq._tables.numbers import number_in, number_text

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_TENTH_CODE = re.compile(r"\d+\.[12]0")
_ONE_DECIMAL = re.compile(r"\d+\.[1-9]")
# One fraction among this many whole numbers is more likely a slip than a rating.
ROWS_FOR_A_SLIP = 10


def refuse_dotted_codes(path: Path, numbers: Sequence[int], cells: Sequence[Any]) -> None:
    """A program pads all of its decimals or none, so 1.10 beside 1.2 is likely to be a code."""
    texts = [number_text(cell) for cell in cells]
    short = next(filter(_ONE_DECIMAL.fullmatch, texts), None)
    for number, text in zip(numbers, texts, strict=True):
        if short and _TENTH_CODE.fullmatch(text):
            raise AutoSeqError(
                f"{path}, row {number}: labels such as {text!r} and {short!r} may be codes or "
                f"numbers. Use {task_option(False)} for classes, or {task_option(True)} for "
                "numbers."
            )


def are_fractional(cells: Sequence[Any]) -> bool:
    """Whether the cells are all numbers, and not all whole."""
    values = [value for cell in cells if (value := number_in(cell)) is not None]
    return len(values) == len(cells) and any(value % 1 for value in values)


def refuse_odd_labels(path: Path, numbers: Sequence[int], cells: Sequence[Any]) -> None:
    """One slip must not turn ratings into classes, or class codes into ratings."""
    values = [number_in(cell) for cell in cells]
    words = [row for row, value in enumerate(values) if value is None]
    fractions = [row for row, value in enumerate(values) if value is not None and value % 1]
    whole = [value for value in values if value is not None and not value % 1]
    if fractions and 0 < len(words) < len(cells) - len(words):
        raise AutoSeqError(
            f"{path}, row {numbers[words[0]]}: {listing([cells[words[0]]])} is not a number, as "
            "most of the labels are. To predict numbers, correct or clear all such cells. If "
            f"each label is a class, use {task_option(False)}."
        )
    are_codes = not words and 2 * len(set(whole)) <= len(whole)
    if are_codes and 0 < len(fractions) <= max(1, len(cells) // ROWS_FOR_A_SLIP):
        raise AutoSeqError(
            f"{path}, row {numbers[fractions[0]]}: {listing([cells[fractions[0]]])} is not a whole "
            "number, as nearly all the labels are. If they are codes for classes, correct or "
            f"clear all such cells. To predict numbers, use {task_option(True)}."
        )


def read_values(path: Path, numbers: Sequence[int], cells: Sequence[Any]) -> list[float]:
    texts = [number_text(cell) for cell in cells]
    decimal_commas = any("," in text and not _THOUSANDS.fullmatch(text) for text in texts)
    values = []
    for number, text in zip(numbers, texts, strict=True):
        if (value := number_in(text)) is None:
            raise AutoSeqError(
                f"{path}, row {number}: {listing([text])} is not a plain number, which regression "
                f"needs. Correct it or, if the labels are classes, use {task_option(False)}."
            )
        if _THOUSANDS.fullmatch(text) and not decimal_commas:
            raise AutoSeqError(
                f"{path}, row {number}: the comma in {text!r} may mark thousands or decimals. "
                "Write the numbers with a decimal point and no thousands separator."
            )
        values.append(value)
    if codes := codes_among(values):
        rows = [number for number, value in zip(numbers, values, strict=True) if value in codes]
        rest = [value for value in values if value not in codes]
        raise AutoSeqError(
            f"{path}, {row_numbers(rows)}: {min(codes):g} looks like a code for no answer, since "
            f"the other values run from {min(rest):g} to {max(rest):g}. Clear those cells. If it "
            f"is a real value, change it slightly, as to {min(codes) + 0.01:g}."
        )
    return values
