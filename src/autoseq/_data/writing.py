"""The one way out for tables."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, TextIO

from autoseq._core.atomic import atomic_file, check_writable
from autoseq._core.errors import AutoSeqError
from autoseq._data.cells import as_text, is_blank

Rows = Iterable[Sequence[Any]]
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*([eE][+-]?\d+)?%?")
_EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767


def check_output(path: Path, rows: int) -> None:
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise AutoSeqError(f"Cannot write a table to {path}. Name a file in {' '.join(_WRITERS)}")
    if path.suffix.lower() == ".xlsx" and rows > _EXCEL_ROWS:
        raise AutoSeqError(f"Excel holds {_EXCEL_ROWS:,} rows, not {rows:,}. Write a .csv file.")
    check_writable(path)


def write_table(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with atomic_file(path) as draft:
        _WRITERS[path.suffix.lower()](draft, columns, rows)


def write_csv(stream: TextIO, columns: Sequence[str], rows: Rows, separator: str = ",") -> None:
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(map(_inert, columns))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _delimited(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, columns, rows, "\t" if path.suffix.lower() == ".tsv" else ",")


def _json(path: Path, columns: Sequence[str], rows: Rows) -> None:
    opening, between, closing = (
        ("[", ",\n", "]") if path.suffix.lower() == ".json" else ("", "\n", "")
    )
    names = _distinct(columns)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        stream.write(opening)
        for place, row in enumerate(rows):
            cells = [None if isinstance(c, float) and not math.isfinite(c) else c for c in row]
            record = json.dumps(
                dict(zip(names, cells, strict=True)), ensure_ascii=False, default=str
            )
            stream.write(between * bool(place) + record)
        stream.write(closing + "\n")


def _excel(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "remove_timezone": True,
        "nan_inf_to_errors": True,
    }
    try:
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            formats = {
                date: book.add_format({"num_format": "yyyy-mm-dd"}),
                datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            }
            for place, name in enumerate(columns):
                sheet.write_string(0, place, name)
            for number, row in enumerate(rows, 1):
                for place, cell in enumerate(row):
                    if is_blank(cell):
                        continue
                    # Excel keeps 15 digits, so a longer identifier goes in as text.
                    exact = isinstance(cell, int) and abs(cell) < 10**15
                    if exact or isinstance(cell, float) or type(cell) in formats:
                        sheet.write(number, place, cell, formats.get(type(cell)))
                    elif len(text := as_text(cell)) <= _EXCEL_CHARACTERS:
                        sheet.write_string(number, place, text)
                    else:
                        raise AutoSeqError(
                            f"Row {number} has a text over Excel's limit of "
                            f"{_EXCEL_CHARACTERS:,} characters. Write a .csv file."
                        )
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def _parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from autoseq._data.parquet_writing import write_parquet

    write_parquet(path, _distinct(columns), rows)


def _distinct(columns: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for name in columns:
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


_WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json,
    ".json": _json,
    ".xlsx": _excel,
    ".parquet": _parquet,
}
