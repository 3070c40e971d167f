"""What the readers of workbooks have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from autoseq._core.errors import AutoSeqError, cause_of
from autoseq._tables.table import Grid, Row, check_size

EXCEL_ROWS = 1_048_576
EXCEL_CHARACTERS = 32_767
_BYTES_PER_CELL = 8


class Merge(NamedTuple):
    """A merged cell: the numbers of its first and last rows, and its first column's index."""

    top: int
    bottom: int
    column: int


@dataclass(frozen=True)
class SheetGrid(Grid):
    # The indexes of the table's columns that have a name that the command looked for.
    expected: frozenset[int]


@dataclass(frozen=True)
class SheetCells:
    rows: list[Row]
    merges: list[Merge]
    # The row number and column index of each formula that counts or sums the cells above it.
    totals: list[tuple[int, int]]


class Book(Protocol):
    visibility: dict[str, bool]

    def top(self, name: str, rows: int) -> list[Row]: ...

    def sheet(self, name: str) -> SheetCells: ...


def filled_rows(path: Path, rows: Iterable[Row]) -> list[Row]:
    """A small file can repeat one long text, so the size is checked as the rows are read."""
    kept, size = [], 0
    for number, cells in rows:
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            size += _BYTES_PER_CELL * len(cells) + sum(len(c) for c in cells if isinstance(c, str))
            check_size(path, size)
            kept.append((number, cells))
    return kept


def fits_in_a_cell(text: str) -> bool:
    """Excel counts UTF-16 units, so an emoji is two of its characters."""
    if 2 * len(text) <= EXCEL_CHARACTERS:
        return True
    return len(text.encode("utf-16-le", "surrogatepass")) <= 2 * EXCEL_CHARACTERS


def is_zip(file: Path) -> bool:
    """`zipfile.is_zipfile` also says yes to an .xls file, which holds its theme as a zip."""
    with file.open("rb") as stream:
        return stream.read(2) == b"PK"


def as_typed(cell: Any) -> Any:
    """A workbook stores every number as a float, but the user typed 3, not 3.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def unreadable(path: Path, error: Exception) -> AutoSeqError:
    return AutoSeqError(
        f"{path} is not a readable workbook ({cause_of(error)}). "
        "Open it in a spreadsheet, and save it again as .xlsx."
    )
