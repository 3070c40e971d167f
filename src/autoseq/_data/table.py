"""A table of any format, as named columns and numbered rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._data.cells import as_text, folded, is_blank

# How far down a header may stand, below titles and notes.
HEADER_ROWS = 100
MAX_COLUMNS = 16_384
# For the formats that have to be read whole: JSON, and a workbook once unpacked.
MAX_WHOLE_BYTES = 500 * 2**20

# A row's number as the user's editor shows it, and its cells.
Row = tuple[int, list[Any]]


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    # Reads the file afresh on each call, so that a long table need not fit in memory.
    rows: Callable[[], Iterator[Row]]
    # Whether the format tells 1 from "1" on purpose.
    typed: bool = False


def header_match(cells: Iterable[Any], expected: Sequence[str]) -> int:
    return len({folded(cell) for cell in cells} & {folded(name) for name in expected})


def find_header(top: Sequence[Row], expected: Sequence[str]) -> Row | None:
    """The first row with the most expected names or, with none, the first of the usual width."""
    filled = [(row, width) for row in top if (width := sum(not is_blank(c) for c in row[1]))]
    if not filled:
        return None
    widths = [width for _, width in filled]
    usual = max(widths, key=widths.count)
    # A title may be an expected name too, but it is narrower than the table.
    best = max(filled, key=lambda f: (header_match(f[0][1], expected), f[1] >= usual))
    return best[0]


def table_from_grid(path: Path, grid: Callable[[], Iterator[Row]], header: Row) -> Table:
    """The rows below `header`, less empty rows, empty margins and repeats of the header."""
    header_number, names = header
    check_width(path, len(names))
    titles = [folded(name) for name in names]
    used = {place for place, title in enumerate(titles) if title}
    for number, cells in grid():
        if number > header_number:
            used.update(place for place, cell in enumerate(cells) if not is_blank(cell))
    places = sorted(used)
    check_width(path, len(places))
    wanted = [titles[place] if place < len(titles) else "" for place in places]

    def rows() -> Iterator[Row]:
        gap: list[Row] = []
        for number, cells in grid():
            if number <= header_number:
                continue
            kept = [cells[place] if place < len(cells) else "" for place in places]
            if all(map(is_blank, kept)):
                # With one column, an empty row between others is a blank text.
                gap += [(number, kept)] * (len(places) == 1)
            elif len(places) == 1 or any(folded(c) != w for c, w in zip(kept, wanted, strict=True)):
                yield from gap
                gap.clear()
                yield number, kept

    columns = [as_text(names[place]).strip() if place < len(names) else "" for place in places]
    return Table(path, columns, rows)


def check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise AutoSeqError(
            f"{path} has over {MAX_COLUMNS:,} columns. Give each example a row, not a column."
        )


def check_size(path: Path, size: int) -> None:
    if size > MAX_WHOLE_BYTES:
        raise AutoSeqError(
            f"{path} holds over {MAX_WHOLE_BYTES // 2**20} MB, the limit for this format. "
            "Save it as CSV, JSON Lines or Parquet, which have none."
        )


def empty_table(path: Path) -> AutoSeqError:
    return AutoSeqError(f"{path} is empty. It needs a header with the column names, then the rows.")
