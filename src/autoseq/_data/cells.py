"""What a cell holds, whichever format it came from."""

import json
import math
import re
import unicodedata
from typing import Any


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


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
    text = " ".join(unicodedata.normalize("NFKC", as_text(value)).split()).casefold()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text).removesuffix(".") or text
