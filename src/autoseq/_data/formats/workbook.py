"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from autoseq._core.errors import AutoSeqError, listing, warn
from autoseq._data.table import (
    HEADER_ROWS,
    Row,
    Table,
    check_size,
    empty_table,
    find_header,
    header_match,
    table_from_grid,
)


def read_workbook(path: Path, expected: Sequence[str], encoding: str) -> Table:
    """The first visible sheet among those whose header has the most expected names."""
    sheets = [
        (header_match(header[1], expected), name, grid, header)
        for name, grid in _sheets(path).items()
        if (header := find_header(grid[:HEADER_ROWS], expected))
    ]
    if not sheets:
        raise empty_table(path)
    best, name, grid, header = max(sheets, key=lambda sheet: sheet[0])
    if others := [other for match, other, *_ in sheets if match == best and other != name]:
        warn(
            f"{path}: read the sheet {name!r} and not {listing(others)}. "
            "To read another, move it to the front."
        )
    return table_from_grid(path, lambda: iter(grid), header)


def _sheets(path: Path) -> dict[str, list[Row]]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            cells = {
                sheet.name: book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
                and sheet.typ == SheetTypeEnum.WorkSheet
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise AutoSeqError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from error
    return {
        name: [(number, [_value(cell) for cell in row]) for number, row in enumerate(rows, 1)]
        for name, rows in cells.items()
    }


def _value(cell: Any) -> Any:
    """A workbook stores every number as a float, but the user typed 3, not 3.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
