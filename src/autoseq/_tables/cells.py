"""What a cell holds, whichever format it came from."""

import json
import math
import re
import unicodedata
from typing import Any

# A spreadsheet translates its errors, but keeps their shape: #N/A, #WERT!, #NOM?, Err:502.
_ERROR = re.compile(r"#\w/\w|#[¡¿]?[\w/.]+[!?]|Err:5\d\d")
# A spreadsheet runs these. Apostrophes count too, so that escaping can be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-]+|[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?")


class Percentage(float):
    """A workbook's number that is shown as a percentage."""

    def __str__(self) -> str:
        return f"{self * 100:.12g}%"


class Coded(str):
    """An SPSS value, which reads as its value label and still has its number."""

    code: float | str

    @classmethod
    def of(cls, label: str, code: float | str) -> "Coded":
        cell = cls(label)
        cell.code = code
        return cell


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def is_error(value: Any) -> bool:
    """Whether it is what a spreadsheet shows where a formula failed."""
    if not isinstance(value, str) or not _ERROR.fullmatch(text := value.strip()):
        return False
    return text.isupper() or text.startswith("Err")


def is_missing(value: Any) -> bool:
    return is_blank(value) or is_error(value)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        # Half an emoji, as cut-off exports leave, is not valid Unicode.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if is_blank(value):
        return ""
    if isinstance(value, bool | list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)


def folded(value: Any) -> str:
    """One spelling for names that differ only in case, spacing, a full stop or a number's '.0'."""
    # Exports of fixed width pad their cells with NUL.
    words = unicodedata.normalize("NFKC", as_text(value)).replace("\0", " ").split()
    text = " ".join(words).casefold()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text).removesuffix(".") or text


def sheet_value(value: Any) -> Any:
    """A list of labels as one cell of a sheet. Any other value stays as it is."""
    if not isinstance(value, list | tuple):
        return value
    names = [as_text(item) for item in value]
    if not names or names == ["-"] or any(";" in name for name in names):
        return as_text(list(value))
    return "; ".join(names)


def escaped(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running a CSV cell as a formula."""
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
