"""SPSS data files. A value reads as its value label, and a user-missing code as a blank."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from autoseq._core.errors import AutoSeqError, cause_of, option
from autoseq._core.extras import require_extra
from autoseq._tables.cells import Coded, as_text, folded, is_blank
from autoseq._tables.formats.sheets import as_typed
from autoseq._tables.origin import Origin
from autoseq._tables.table import Row, Table, check_size, check_width

SPSS_FILES = (".sav", ".zsav")
_LONGEST_NAME_BYTES = 64
_RESERVED = frozenset(
    ["all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"]
)
_BYTES_PER_CELL = 8


def read_spss(origin: Origin, expected: Sequence[str]) -> Table:
    """Rows are numbered as SPSS numbers its cases."""
    require_extra(f"Reading {origin.path}", "spss")
    check_size(origin.path, origin.file.stat().st_size)
    _, meta = read_variables(origin, metadataonly=True)
    check_width(origin.path, len(meta.column_names))
    check_size(origin.path, (meta.number_rows or 0) * len(meta.column_names) * _BYTES_PER_CELL)
    variables, meta = read_variables(origin)
    columns = [_cells(values, name, meta) for name, values in variables.items()]

    def rows() -> Iterator[Row]:
        return enumerate(map(list, zip(*columns, strict=True)), 1)

    return Table(origin, _column_names(meta, expected), rows, typed=True)


def read_variables(origin: Origin, **options: Any) -> tuple[dict[str, Any], Any]:
    """Return each variable's values as they are stored, and pyreadstat's record of the file."""
    import pyreadstat

    try:
        return pyreadstat.read_sav(
            origin.file,
            output_format="dict",
            user_missing=True,
            encoding=origin.named_encoding,
            **options,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise AutoSeqError(
            f"{origin.path} is not a readable SPSS file ({cause_of(error)}). Save it again in SPSS "
            f"with no password or, if it is an old file, name its encoding, as in "
            f"{option('encoding', 'cp1252')}."
        ) from error


def is_user_missing(value: Any, ranges: Sequence[dict[str, Any]]) -> bool:
    return not is_blank(value) and any(span["lo"] <= value <= span["hi"] for span in ranges)


def value_names(name: str, meta: Any) -> dict[Any, str]:
    """By code, what a variable's valid values are called. No two have the same name."""
    missing = meta.missing_ranges.get(name, ())
    labels = {
        as_typed(code): label.strip()
        for code, label in meta.variable_value_labels.get(name, {}).items()
        if label.strip() and not is_user_missing(code, missing)
    }
    uses = Counter(map(folded, labels.values()))
    return {c: text if uses[folded(text)] == 1 else f"{text} ({c})" for c, text in labels.items()}


def variable_name(heading: str) -> str:
    """A name that SPSS allows. One that has to be cut ends in a digest of the whole."""
    name = re.sub(r"[^\w.]+", "_", heading).strip("_.")
    if not name[:1].isalpha() or name.lower() in _RESERVED:
        name = f"v_{name}".rstrip("_")
    if len(name.encode()) <= _LONGEST_NAME_BYTES:
        return name
    ending = "_" + hashlib.sha256(heading.encode()).hexdigest()[:6]
    return name.encode()[: _LONGEST_NAME_BYTES - len(ending)].decode(errors="ignore") + ending


def _cells(values: Sequence[Any], name: str, meta: Any) -> list[Any]:
    missing, names = meta.missing_ranges.get(name, ()), value_names(name, meta)

    def cell(value: Any) -> Any:
        if is_blank(value):
            return None
        if not isinstance(value, str | int | float):  # a date or a time
            return value
        if is_user_missing(value := as_typed(value), missing):
            return None
        # A code with no value label is text too, as the rest of its variable is.
        return Coded.of(names.get(value) or as_text(value), value) if names else value

    return list(map(cell, values))


def _column_names(meta: Any, expected: Sequence[str]) -> list[str]:
    """A variable goes by its variable label if it was asked for by that, or its name was cut."""
    wanted = set(map(folded, expected)) - set(map(folded, meta.column_names)) - {"text", "label"}
    return [
        label if label and (folded(label) in wanted or _was_cut(name, label)) else name
        for name, label in zip(meta.column_names, meta.column_labels, strict=True)
    ]


def _was_cut(name: str, label: str) -> bool:
    return len(label.encode()) > _LONGEST_NAME_BYTES and variable_name(label) == name
