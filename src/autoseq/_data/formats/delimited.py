"""CSV and TSV. The header decides the separator, whatever the extension says."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from autoseq._core.errors import AutoSeqError
from autoseq._data.cells import is_blank
from autoseq._data.table import (
    HEADER_ROWS,
    Row,
    Table,
    empty_table,
    find_header,
    header_match,
    table_from_grid,
)

MAX_CELL_CHARACTERS = 1_000_000
_SEPARATORS = ",;\t|"
# For a single column, whose commas belong to the text.
_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class _Dialect:
    path: Path
    encoding: str
    separator: str
    quoted: bool = True
    strict: bool = True

    def rows(self) -> Iterator[Row]:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
        with self.path.open(encoding=self.encoding, newline="") as lines:
            reader = csv.reader(
                lines,
                delimiter=self.separator,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=self.strict,
            )
            number = 0
            try:
                for number, cells in enumerate(reader, 1):
                    yield number, cells
            except csv.Error as error:
                raise AutoSeqError(
                    f"{self.path}, row {number + 1}: a quotation mark is out of place or never "
                    f"closed, or a cell is over {MAX_CELL_CHARACTERS:,} characters ({error}). "
                    'Put the cell in quotation marks and double those inside it ("").'
                ) from error


def read_delimited(path: Path, expected: Sequence[str], encoding: str) -> Table:
    dialect, header = _find_dialect(path, expected, encoding)
    if dialect.separator in ("\t", _NO_SEPARATOR) and _quotes_are_text(dialect, header):
        dialect = replace(dialect, quoted=False)

    def grid() -> Iterator[Row]:
        named = max(place for place, name in enumerate(header[1], 1) if not is_blank(name))
        for number, cells in dialect.rows():
            overflows = len(cells) > len(header[1]) and not all(map(is_blank, cells[named:]))
            if number > header[0] and overflows:
                raise AutoSeqError(
                    f"{path}, row {number}: {len(cells)} cells under a header of {named}. "
                    f"Put any text that holds {dialect.separator!r} in quotation marks."
                )
            yield number, cells

    return table_from_grid(path, grid, header)


def _find_dialect(path: Path, expected: Sequence[str], encoding: str) -> tuple[_Dialect, Row]:
    ranked = []
    for separator in _NO_SEPARATOR + _SEPARATORS:
        dialect = _Dialect(path, encoding, separator)
        top = list(islice(replace(dialect, strict=False).rows(), HEADER_ROWS))
        # Excel's own note of the separator is no header.
        top = [row for row in top if not re.fullmatch("sep=.?", "".join(row[1]))]
        if header := find_header(top, expected):
            match, width = header_match(header[1], expected), len(header[1])
            ranked.append(((match, width > 1, -header[0], width), dialect, header))
    if not ranked:
        raise empty_table(path)
    return max(ranked, key=lambda entry: entry[0])[1:]


def _quotes_are_text(dialect: _Dialect, header: Row) -> bool:
    """Many programs write TSV with no quoting, where a text may well open with a quotation mark."""
    try:
        spanning = [cells for _, cells in dialect.rows() if any("\n" in cell for cell in cells)]
    except AutoSeqError:
        return True

    def holds_rows(cells: list[str]) -> bool:
        lines = [line.split("\t") for line in "\t".join(cells).splitlines()]
        return all(len(line) == len(header[1]) > 1 and line[-1].strip() for line in lines)

    return bool(spanning) and all(map(holds_rows, spanning))
