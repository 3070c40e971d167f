"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from autoseq._core.errors import AutoSeqError, listing, option, warn
from autoseq._tables.cells import folded
from autoseq._tables.formats.sheets import Book, Merge, SheetGrid, unreadable
from autoseq._tables.header import HEADER_ROWS, find_header, header_match
from autoseq._tables.origin import Origin
from autoseq._tables.table import Row, Table, check_size, empty_table, table_from_grid

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# Sheets compress about tenfold. A zip bomb of empty cells would take gigabytes to parse.
_MAX_RATIO = 200
_MAX_SWOLLEN_BYTES = 20 * 2**20


def read_workbook(origin: Origin, expected: Sequence[str]) -> Table:
    """The named sheet, or the first visible one of those whose header has most expected names."""
    book = _open_book(origin)
    sheets = [
        (header_match(header[1], expected), name, header)
        for name in _candidates(origin, book)
        if (header := find_header(book.top(name, HEADER_ROWS), expected))
    ]
    if not sheets:
        raise empty_table(origin.path)
    best, name, header = max(sheets, key=lambda sheet: sheet[0])
    if others := [other for match, other, _ in sheets if match == best and other != name]:
        warn(
            f"{origin.path}: using the sheet {name!r} and not {listing(others)}. "
            f"To read another, name it with {option('sheet')}."
        )
    origin = replace(origin, sheet=name)
    sheet = book.sheet(name)
    grid = _spread_merged(sheet.rows, [merge for merge in sheet.merges if merge.top > header[0]])
    # A count of the labels above it is no label, and its caption is no text.
    for number, column in sheet.totals:
        if number > header[0] and header_match(header[1][column : column + 1], expected):
            grid.pop(number, None)
    _blank_totals(origin, name, grid)
    table = table_from_grid(origin, lambda: iter(grid.items()), header)
    assert table.grid
    found = (n for n, column in enumerate(table.columns) if header_match([column], expected))
    # The sheet is in memory anyway, and a command passes over its rows many times.
    kept = list(table.rows())
    return replace(
        table,
        rows=lambda: ((number, cells.copy()) for number, cells in kept),
        grid=SheetGrid(**vars(table.grid), expected=frozenset(found)),
    )


def _open_book(origin: Origin) -> Book:
    with origin.file.open("rb") as stream:
        start = stream.read(512)
    if not start:
        raise empty_table(origin.path)
    if not start.startswith((b"PK", _COMPOUND_FILE)):
        kind = "a web page or XML" if start.lstrip().startswith(b"<") else "a text file"
        raise AutoSeqError(
            f"{origin.path} is not a readable workbook: it looks like {kind}. If it is CSV or TSV, "
            "change its extension to .csv. If not, open it in a spreadsheet and save it as .xlsx."
        )
    if start.startswith(b"PK"):
        try:
            with zipfile.ZipFile(origin.file) as archive:
                _check_unpacked_size(origin, archive.infolist())
        except zipfile.BadZipFile as error:
            raise unreadable(origin.path, error) from error
        from autoseq._tables.formats.package import is_package
        from autoseq._tables.formats.xlsx import open_xlsx

        if is_package(origin):
            return open_xlsx(origin)
    from autoseq._tables.formats.other_workbooks import OtherBook

    return OtherBook(origin)


def _check_unpacked_size(origin: Origin, parts: list[zipfile.ZipInfo]) -> None:
    check_size(origin.path, sum(part.file_size for part in parts))
    swollen = [part for part in parts if part.file_size > _MAX_RATIO * part.compress_size]
    if sum(part.file_size for part in swollen) > _MAX_SWOLLEN_BYTES:
        raise AutoSeqError(
            f"{origin.path} unpacks to over {_MAX_RATIO} times its size, which suggests damage. "
            "Open it in a spreadsheet and save it again, or save the table as CSV."
        )


def _candidates(origin: Origin, book: Book) -> list[str]:
    if origin.sheet is None:
        return [name for name, visible in book.visibility.items() if visible]
    found = [name for name in book.visibility if folded(name) == folded(origin.sheet)]
    if not found:
        raise AutoSeqError(
            f"{origin.path} has no sheet called {origin.sheet!r}. Give {option('sheet')} one of "
            f"{listing(book.visibility, 20)}."
        )
    return [origin.sheet] if origin.sheet in found else found[:1]


def _spread_merged(rows: list[Row], merges: list[Merge]) -> dict[int, list[Any]]:
    """A cell that is merged down a column gives its value to each row beside it."""
    grid = dict(rows)
    last = max(grid)
    for top, bottom, column in merges:
        for value in grid.get(top, [])[column : column + 1]:
            for number in range(top + 1, min(bottom, last) + 1):
                if cells := grid.get(number):
                    padding = [""] * (column - len(cells))
                    grid[number] = [*cells[:column], *padding, value, *cells[column + 1 :]]
    return grid


def _blank_totals(origin: Origin, sheet: str, grid: dict[int, list[Any]]) -> None:
    """An Excel table's totals are not data. The cells beside them may be another table's."""
    from autoseq._tables.formats.package import is_package, open_package

    if not is_package(origin):
        return
    with open_package(origin) as package:
        for left, number, right, _ in package.totals_rows(sheet):
            if number in grid:
                cells = enumerate(grid[number], 1)
                grid[number] = ["" if left <= column <= right else cell for column, cell in cells]
