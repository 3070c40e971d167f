"""One worksheet's XML, streamed a row at a time so that its size costs no memory."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.utils.cell import column_index_from_string

from autoseq._tables.formats.package import (
    SAFE_PARSING,
    Area,
    Element,
    Package,
    address,
    check_no_doctype,
    is_on,
    serialized,
)


class SharedFormula(NamedTuple):
    """Stored in one cell, and read from there by the cells that it was copied to."""

    row: int
    column: int
    text: str

    def moved_to(self, row: int, column: int) -> str:
        stored_at = address(self.row, self.column)
        try:
            return Translator(f"={self.text}", stored_at).translate_formula(address(row, column))[
                1:
            ]
        except (TokenizerError, TranslatorError) as error:
            raise ValueError(f"the formula in {stored_at} cannot be copied") from error


class Sheet:
    """What a first pass finds. `root` is the worksheet without its rows, and may be changed."""

    def __init__(self, package: Package, name: str, header: int) -> None:
        self.package, self.name = package, name
        self.position, self.part = package.sheet(name)
        # By column: the last row with a value or formula, and the header cell's style.
        self.last_rows: dict[int, int] = {}
        self.header_styles: dict[int, int] = {}
        # By column: the rows with a formula, and those whose formula was saved without its result.
        self.formulas: dict[int, set[int]] = defaultdict(set)
        self.uncalculated: dict[int, set[int]] = defaultdict(set)
        self.shared_formulas: dict[str, SharedFormula] = {}
        # Each formula's row, column and text, and the key of the shared formula that it uses.
        self.formula_texts: list[tuple[int, int, str, str]] = []
        self.last_row = 0
        # Formulas that fill several cells at once.
        self.arrays: list[Area] = []
        for number, row in self.rows():
            self._survey(number, row, number == header)
            self.last_row = number
        self.root, self.data = self._parsed, self._parsed.find("{*}sheetData")
        if self.data is None:
            raise ValueError(f"the sheet {name!r} has no cells")
        del self.data[:]

        self.merges = {Area.of(m): m for m in self.root.iterfind("{*}mergeCells/{*}mergeCell")}
        self.tables = {part: package.root(part) for part in package.related(self.part, "table")}
        # Custom views, which is how Google Sheets saves its filter views, have filters too.
        self.filters = [f for f in self.root.iter("{*}autoFilter") if f.get("ref")]
        pivots = map(package.root, package.related(self.part, "pivotTable"))
        self.pivots = [Area.of(at) for pivot in pivots for at in pivot.iterfind("{*}location")]
        protection = self.root.find("{*}sheetProtection")
        self.is_protected = protection is not None and is_on(protection.get("sheet"))

    def rows(self) -> Iterator[tuple[int, Element]]:
        """Each row with its number. A row is discarded once the next is asked for."""
        with self.package.archive.open(self.part) as source:
            parser, number = etree.iterparse(source, tag="{*}row", **SAFE_PARSING), 0
            for _, row in parser:
                parent = row.getparent()
                # The anchor of a form control has a "row" too.
                if not parent.tag.endswith("sheetData"):
                    continue
                previous, number = number, int(float(row.get("r", number + 1)))
                if number <= previous:
                    raise ValueError(f"row {number} of {self.name!r} is stored out of order")
                yield number, row
                row.clear()
                while row.getprevious() is not None:
                    del parent[0]
        self._parsed = parser.root
        check_no_doctype(parser.root, self.part)

    def formula_at(self, row: int, column: int) -> str | None:
        for number, place, text, key in self.formula_texts:
            if (number, place) == (row, column):
                shared = self.shared_formulas.get(key)
                return shared.moved_to(row, column) if shared else text
        return None

    def write(self, stream: IO[bytes], rows: Iterable[Element]) -> None:
        self.data.text = marker = secrets.token_hex(16)
        head, tail = serialized(self.root).split(marker.encode())
        inherited = [
            f' xmlns{":" + prefix if prefix else ""}="{uri}"'.encode()
            for prefix, uri in self.data.nsmap.items()
        ]
        stream.write(head)
        for row in rows:
            xml = etree.tostring(row, encoding="UTF-8", with_tail=False)
            # On a row by itself, lxml repeats each namespace that the worksheet declares.
            start, _, rest = xml.partition(b">")
            for declaration in inherited:
                start = start.replace(declaration, b"")
            stream.write(start + b">" + rest)
        stream.write(tail)

    def _survey(self, number: int, row: Element, is_header: bool) -> None:
        for column, cell in cells_of(row):
            if is_header:
                self.header_styles[column] = int(cell.get("s") or 0)
            for child in cell:
                if str(child.tag).endswith("}f"):
                    self._note_formula(number, column, cell, child)
                elif not child.text and not len(child):
                    continue
                self.last_rows[column] = number

    def _note_formula(self, number: int, column: int, cell: Element, formula: Element) -> None:
        self.formulas[column].add(number)
        kind = formula.get("t")
        self.formula_texts.append((number, column, formula.text or "", formula.get("si", "")))
        if kind == "shared" and formula.text:
            self.shared_formulas[formula.get("si")] = SharedFormula(number, column, formula.text)
        elif kind in ("array", "dataTable"):
            area = Area.parse(formula.get("ref") or address(number, column))
            if area != (column, number, column, number):
                self.arrays.append(area)
        if cell.get("t") not in ("str", "inlineStr") and not cell.findtext("{*}v"):
            self.uncalculated[column].add(number)


def cells_of(row: Element) -> Iterator[tuple[int, Element]]:
    """Each cell with its column. A cell without an address follows the one before it."""
    column = 0
    for cell in row.iterchildren("{*}c"):
        previous, spot = column, cell.get("r")
        column = column_index_from_string(spot.rstrip("0123456789")) if spot else column + 1
        if column <= previous:
            raise ValueError(f"the cell {spot} is stored out of order")
        yield column, cell
