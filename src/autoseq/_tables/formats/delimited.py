"""CSV and TSV. The header decides the separator, whatever the extension says."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from autoseq._core.errors import AutoSeqError
from autoseq._tables.cells import is_blank, unescaped
from autoseq._tables.formats.broken_rows import Body, Record
from autoseq._tables.header import HEADER_ROWS, find_header, header_match
from autoseq._tables.origin import Origin
from autoseq._tables.table import Grid, Row, Table, empty_table, table_from_grid

MAX_CELL_CHARACTERS = 1_000_000
_SEPARATORS = ",;\t|"
_REGULAR_SHARE = 0.8
# For a single column, whose commas belong to the text.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    origin: Origin
    separator: str
    quoted: bool = True
    strict: bool = True

    def records(self) -> Iterator[Record]:
        csv.field_size_limit(MAX_CELL_CHARACTERS + 1)
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in self.origin.lines():
                taken.append(line)
                yield line

        reader = csv.reader(
            lines(),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=self.strict,
        )
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells, "".join(taken)
                taken.clear()
        except csv.Error as error:
            raise self.unreadable(number + 1) from error

    def rows(self) -> Iterator[Row]:
        for number, cells, _ in self.records():
            yield number, [unescaped(cell) for cell in cells]

    def fields(self, record: str) -> list[str]:
        """A row's cells as they are written, with their spaces and quotation marks."""
        record = record.rstrip("\r\n")
        if not self.quoted or '"' not in record:
            return record.split(self.separator)
        separator = re.escape(self.separator)
        field = f'( *"(?:[^"]++|"")*+"|[^{separator}]*){separator}'
        return re.findall(field, record + self.separator)

    def unreadable(self, number: int) -> AutoSeqError:
        return AutoSeqError(
            f"{self.origin.path}, row {number}: a quotation mark is out of place or never closed, "
            f"or a cell is over {MAX_CELL_CHARACTERS:,} characters. "
            'Put the cell in quotation marks and double those inside it ("").'
        )


@dataclass(frozen=True)
class DelimitedGrid(Grid):
    dialect: Dialect
    # R gives its first column, the row names, no cell in the header.
    row_names: bool


def read_delimited(origin: Origin, expected: Sequence[str]) -> Table:
    dialect, header = _find_dialect(origin, expected)
    dialect = _settle_quoting(dialect, header)
    row_names = _has_row_names(dialect, header)
    if row_names:
        header = (header[0], ["", *header[1]])

    widths = Counter[int]()

    def grid() -> Iterator[Row]:
        named = max(place for place, name in enumerate(header[1], 1) if not is_blank(name))
        for number, cells in dialect.rows():
            if max(map(len, cells), default=0) > MAX_CELL_CHARACTERS:
                raise dialect.unreadable(number)
            overflows = len(cells) > len(header[1]) and not all(map(is_blank, cells[named:]))
            if number > header[0] and overflows:
                raise AutoSeqError(
                    f"{origin.path}, row {number}: {len(cells)} cells under a header of {named}. "
                    f"Put any text that holds {dialect.separator!r} in quotation marks."
                )
            if cells and number > header[0]:
                widths[len(cells)] += 1
            yield number, cells

    table = table_from_grid(origin, grid, header)
    if split := _body(dialect, header).split_text(widths):
        raise AutoSeqError(
            f"{origin.path}, row {split}: the end of a text seems to have slipped into the next "
            f"column. Put any text that holds {dialect.separator!r} in quotation marks."
        )
    assert table.grid
    return replace(table, grid=DelimitedGrid(header, table.grid.places, dialect, row_names))


def _find_dialect(origin: Origin, expected: Sequence[str]) -> tuple[Dialect, Row]:
    ranked, refusals = [], []
    for separator in NO_SEPARATOR + _SEPARATORS:
        dialect = Dialect(origin, separator)
        try:
            top = list(islice(replace(dialect, strict=False).rows(), HEADER_ROWS))
        except AutoSeqError as error:
            # Under the wrong separator, a whole line counts against a cell's limit.
            refusals.append(error)
            continue
        # Excel's own note of the separator is no header.
        top = [row for row in top if not re.fullmatch("sep=.?", "".join(row[1]))]
        if header := find_header(top, expected):
            match, width = header_match(header[1], expected), len(header[1])
            # A title's comma splits it in two, but not each of the rows below it.
            fits = [len(cells) == width for number, cells in top if cells and number > header[0]]
            is_regular = sum(fits) >= _REGULAR_SHARE * len(fits)
            ranked.append(((match, width > 1, is_regular, -header[0], width), dialect, header))
    if not ranked:
        raise refusals[0] if refusals else empty_table(origin.path)
    return max(ranked, key=lambda entry: entry[0])[1:]


def _body(dialect: Dialect, header: Row) -> Body:
    return Body(
        lambda: islice(dialect.records(), header[0], None), dialect.separator, len(header[1])
    )


def _settle_quoting(dialect: Dialect, header: Row) -> Dialect:
    """Many programs write TSV with no quoting, where a text may well open with a quotation mark."""
    may_be_unquoted = dialect.separator in ("\t", NO_SEPARATOR)
    try:
        merged = _body(dialect, header).merged_rows()
    except AutoSeqError:
        if may_be_unquoted:
            return replace(dialect, quoted=False)
        raise
    if merged and not may_be_unquoted:
        raise AutoSeqError(
            f"{dialect.origin.path}, row {merged}: a quotation mark makes one cell of several "
            "lines that each look like a row. If they are rows, put each of their texts in "
            'quotation marks and double those inside it (""). If they are one text, put it on '
            "one line."
        )
    if merged or (dialect.separator == NO_SEPARATOR and _are_bare_lines(dialect)):
        return replace(dialect, quoted=False)
    return dialect


def _are_bare_lines(dialect: Dialect) -> bool:
    """Whether a one-column file has a quotation that spans lines, from a writer that never quotes.

    A writer that quotes would have quoted a comma or a quotation mark too.
    """
    spans_lines, marks = False, '"' if dialect.origin.suffix == ".tsv" else '",'
    never_quotes = dialect.origin.suffix == ".txt"
    for _, _, text in dialect.records():
        if not text.lstrip().startswith('"'):
            never_quotes = never_quotes or any(mark in text for mark in marks)
        elif "\n" in text.rstrip():
            spans_lines = True
    return spans_lines and never_quotes


def _has_row_names(dialect: Dialect, header: Row) -> bool:
    top = islice(dialect.rows(), header[0], header[0] + HEADER_ROWS)
    rows = [cells for _, cells in top if cells]
    if not rows or any(len(cells) != len(header[1]) + 1 for cells in rows):
        return False
    names = {cells[0] for cells in rows}
    if len(names) < len(rows) or all(is_blank(cells[-1]) for cells in rows):
        return False
    return all(len(name.split()) == 1 for name in names) and (
        dialect.separator == "\t" or all(map(str.isdigit, names))
    )
