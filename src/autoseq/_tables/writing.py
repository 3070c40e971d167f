"""Writes a new table, in the format that its extension names."""

import csv
import io
import json
import math
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from autoseq._core.atomic import atomic_file, check_writable
from autoseq._core.errors import AutoSeqError
from autoseq._core.extras import require_extra
from autoseq._tables.cells import Percentage, as_text, escaped, is_blank
from autoseq._tables.formats.sheets import EXCEL_CHARACTERS, EXCEL_ROWS, fits_in_a_cell
from autoseq._tables.formats.spss import SPSS_FILES
from autoseq._tables.origin import format_suffix, is_compressed, open_text
from autoseq._tables.replacing import check_closed
from autoseq._tables.spss_writing import write_spss

Rows = Iterable[Sequence[Any]]
_EXTRAS = {".parquet": "parquet", **dict.fromkeys(SPSS_FILES, "spss")}
# One row holds the header.
_EXCEL_ROWS = EXCEL_ROWS - 1
# Excel has no dates before 1900, and counts a 29 February in that year.
_EXCEL_FIRST_DAY = date(1900, 3, 1).toordinal()
_EXCEL_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
    Percentage: "0.00%",
}


def check_output(path: Path, rows: int) -> None:
    suffix = format_suffix(path)
    is_packed_twice = is_compressed(path) and suffix in (".xlsx", *_EXTRAS)
    if suffix in (".ods", ".xls", ".xlsb"):
        raise AutoSeqError(
            f"Cannot write {path}, since autoseq does not write {suffix} files. Name an .xlsx or "
            ".csv file. To keep a workbook's other sheets and formats, save it as .xlsx first."
        )
    if suffix not in _WRITERS or is_packed_twice or path.is_dir():
        raise AutoSeqError(f"Cannot write a table to {path}. Name a file in {' '.join(_WRITERS)}")
    if suffix == ".xlsx" and rows > _EXCEL_ROWS:
        raise AutoSeqError(f"Excel holds {_EXCEL_ROWS:,} rows, not {rows:,}. Write a .csv file.")
    if suffix in _EXTRAS:
        require_extra(f"Writing {path}", _EXTRAS[suffix])
    check_closed(path)
    check_writable(path)


def write_table(path: Path, columns: Sequence[str], rows: Rows, widths: Sequence[int] = ()) -> None:
    """In a workbook, columns that are given `widths`, in characters, wrap their text."""
    with atomic_file(path) as draft:
        if widths and format_suffix(draft) == ".xlsx":
            _excel(draft, columns, rows, widths)
        else:
            write_rows(draft, columns, rows)


def write_rows(draft: Path, columns: Sequence[str], rows: Rows) -> None:
    _WRITERS[format_suffix(draft)](draft, columns, rows)


def write_csv(stream: TextIO, columns: Sequence[str], rows: Rows, separator: str = ",") -> None:
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(map(escaped, columns))
    writer.writerows(map(escaped, row) for row in rows)


def separator_for(path: Path) -> str | None:
    return {".csv": ",", ".tsv": "\t"}.get(format_suffix(path))


def json_value(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _delimited(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with open_text(path, "w", "utf-8") as stream:
        write_csv(stream, columns, rows, separator_for(path) or ",")


def _json(path: Path, columns: Sequence[str], rows: Rows) -> None:
    is_list = format_suffix(path) == ".json"
    opening, between, closing = ("[", ",\n", "]") if is_list else ("", "\n", "")
    names = _distinct(columns)
    with open_text(path, "w", "utf-8", "backslashreplace") as stream:
        stream.write(opening)
        for index, row in enumerate(rows):
            if index:
                stream.write(between)
            record = dict(zip(names, map(json_value, row), strict=True))
            stream.write(json.dumps(record, ensure_ascii=False, default=str))
        stream.write(closing + "\n")


def _excel(path: Path, columns: Sequence[str], rows: Rows, widths: Sequence[int] = ()) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    # An archive that fails on a full disk fails again, with a traceback, when it is collected.
    packed = io.BytesIO()
    # The working files go beside the output, since the temporary folder may be small.
    book = xlsxwriter.Workbook(packed, options | {"tmpdir": path.parent})
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": f}) for kind, f in _EXCEL_FORMATS.items()}
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width, book.add_format({"text_wrap": 1, "valign": "top"}))
    try:
        for number, row in enumerate(chain([columns], rows)):
            if widths:
                sheet.set_row(number, _row_height(row, widths))
            _write_row(sheet, number, row, formats)
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        cause = error.args[0]
        # Let go of the half-written archive now, while the buffer under it is still open.
        traceback.clear_frames(cause.__traceback__)
        raise cause from None
    finally:
        with suppress(OSError):
            sheet.row_data_fh.close()
    path.write_bytes(packed.getbuffer())


def _row_height(row: Sequence[Any], widths: Sequence[int]) -> int:
    """In points, up to Excel's limit. Not every program fits a row to its wrapped text."""
    lines = (
        sum(1 + len(line) // width for line in as_text(cell).splitlines())
        for cell, width in zip(row, widths, strict=True)
    )
    return min(409, 4 + 15 * max(1, *lines))


def _write_row(sheet: Any, number: int, row: Sequence[Any], formats: dict[type, Any]) -> None:
    if number > _EXCEL_ROWS:
        raise AutoSeqError(f"Excel holds only {_EXCEL_ROWS:,} rows. Write a .csv file.")
    for column, cell in enumerate(row):
        if is_blank(cell):
            continue
        if _excel_has_type_for(cell):
            sheet.write(number, column, cell, formats.get(type(cell)))
        elif fits_in_a_cell(text := as_text(cell)):
            sheet.write_string(number, column, text)
        else:
            raise AutoSeqError(
                f"Row {number} has a text over Excel's limit of "
                f"{EXCEL_CHARACTERS:,} characters. Write a .csv file."
            )


def _excel_has_type_for(cell: Any) -> bool:
    if isinstance(cell, int):
        # Excel keeps 15 digits, so a longer identifier goes in as text.
        return abs(cell) < 10**15
    if type(cell) in (date, datetime):
        return cell.toordinal() >= _EXCEL_FIRST_DAY
    return isinstance(cell, float) or type(cell) in _EXCEL_FORMATS


def _parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from autoseq._tables.parquet_writing import write_parquet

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
    **dict.fromkeys(SPSS_FILES, write_spss),
}
