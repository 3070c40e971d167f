"""The codes that survey tools and statistics programs write where a person gave no answer."""

import re
from collections.abc import Sequence
from typing import Any

from autoseq._tables.cells import as_text

_NINES = r"9{1,8}[789]"
# A code may come with its caption, as in "-99 keine Angabe" or "-8: Don't know".
_CAPTIONED = (
    r"-(?:[5-9]\d|[789]{1,4})[:.]? \(?(?:no|not|don't|refused|kein|nicht|weiß)[\w' ]{0,20}\)?"
)
# "N/A", "none" and "-" are absent: people type those, and a codebook often has a class for them.
_IN_PLACE_OF_A_TEXT = re.compile(
    rf"(?:-\d{{1,4}}|{_NINES})(?:[.,]0+)?|(?i:{_CAPTIONED})|NA|<NA>|NaN|nan|NULL|\\N|\."
)
_IN_PLACE_OF_A_RATING = re.compile(rf"-?(?:9|{_NINES}|7{{2,4}}|8{{2,4}})|-[178]|-66")
_LONGEST_CODE = 40
# Values that span more than this are measurements, among which any number may be real.
_WIDEST_SCALE = 100


def is_no_answer(cell: Any) -> bool:
    """Whether a text column's cell holds only such a code."""
    text = as_text(cell).strip()
    return len(text) <= _LONGEST_CODE and bool(_IN_PLACE_OF_A_TEXT.fullmatch(text))


def codes_among(ratings: Sequence[float]) -> set[float]:
    """Return the usual codes that lie far off the scale of the other ratings, as 99 is off 1-5."""
    distinct = set(ratings)
    codes = {value for value in distinct if _IN_PLACE_OF_A_RATING.fullmatch(f"{value:.12g}")}
    if len(scale := distinct - codes) < 2:
        return set()
    low, high = min(scale), max(scale)
    if high - low > _WIDEST_SCALE:
        return set()
    far = {code for code in codes if max(code - high, low - code) >= max(2, high - low)}
    # A scale has no lone negative value, unless it is -1, 0 and 1.
    return far | {code for code in codes if code < 0 <= low and high > 2}
