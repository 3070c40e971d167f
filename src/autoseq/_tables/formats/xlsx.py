"""Excel's current format, read a row at a time, so that a far-off cell costs nothing.

It reads only the parts that hold values, so a program's own extensions cannot get in the way.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from lxml import etree
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601
from openpyxl.utils.escape import unescape

from autoseq._tables.cells import Percentage
from autoseq._tables.formats.package import (
    SAFE_PARSING,
    Area,
    Element,
    Package,
    damage_explained,
    is_on,
    listed_entries,
    number_formats,
)
from autoseq._tables.formats.sheets import EXCEL_ROWS, Merge, SheetCells, as_typed, filled_rows
from autoseq._tables.origin import Origin
from autoseq._tables.table import Row

_ZERO_PADDED = re.compile("00+")
_PERCENT = re.compile(r"[#,0.]+ ?%")
_TOTAL = re.compile(
    r"(?:(?:COUNT|SUM|AVERAGE)[A-Z]*\(|SUBTOTAL\(\d+,)\$?([A-Z]{1,3})\$?\d+:\$?\1\$?(\d+)"
)
# XML cannot hold these, or changes them, so a workbook spells them as _xHHHH_.
_UNSTORABLE = r"\x00-\x08\x0b-\x1f\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(rf"[{_UNSTORABLE}]|_(?=x[0-9A-Fa-f]{{1,4}}[_{_UNSTORABLE}])")


class XlsxBook:
    def __init__(self, path: Path, package: Package) -> None:
        self._path, self._package = path, package
        self.visibility = {
            name: sheet.get("state", "visible") == "visible"
            for name, sheet in package.worksheets().items()
        }
        self._strings = [
            _string(item)
            for part in package.related(package.workbook, "sharedStrings")[:1]
            for item in _streamed(package, part, "{*}si")
        ]
        settings = package.root(package.workbook).find("{*}workbookPr")
        is_1904 = settings is not None and is_on(settings.get("date1904"))
        self._epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
        self._formats: list[str] = []
        for styles in map(package.root, package.related(package.workbook, "styles")[:1]):
            codes, entries = number_formats(styles), listed_entries(styles, "cellXfs")
            self._formats = [codes.get(int(entry.get("numFmtId", 0)), "") for entry in entries]
        self._shown_as = cache(self._number_reader)
        self._read: dict[str, SheetCells] = {}

    def top(self, name: str, rows: int) -> list[Row]:
        with damage_explained(self._path):
            return filled_rows(self._path, islice(self._rows(name, SheetCells([], [], [])), rows))

    def sheet(self, name: str) -> SheetCells:
        if name not in self._read:
            found = SheetCells([], [], [])
            with damage_explained(self._path):
                found.rows.extend(filled_rows(self._path, self._rows(name, found)))
            self._read = {name: found}
        return self._read[name]

    def _rows(self, name: str, found: SheetCells) -> Iterator[Row]:
        """The merges and totals that it passes are added to `found`."""
        shared_totals = set[str]()
        number, part = 0, self._package.sheet(name)[1]
        for element in _streamed(self._package, part, "{*}row", "{*}mergeCell"):
            if element.tag.endswith("mergeCell"):
                area = Area.of(element)
                found.merges.append(Merge(area.top, area.bottom, area.left - 1))
            # The anchor of a form control has a "row" too.
            elif element.getparent().tag.endswith("sheetData"):
                number = int(float(element.get("r", number + 1)))
                cells, formulas = self._cells(element)
                for column, formula in formulas:
                    key = formula.get("si")
                    if key in shared_totals or _sums_up(formula.text, number, column):
                        found.totals.append((number, column - 1))
                        shared_totals.update(filter(None, [key]))
                if cells and number <= EXCEL_ROWS:
                    yield number, cells

    def _cells(self, row: Element) -> tuple[list[Any], list[tuple[int, Element]]]:
        """Return the values, and each formula with its column."""
        namespace = row.tag.removesuffix("row")
        stored, inline, formula = f"{namespace}v", f"{namespace}is", f"{namespace}f"
        cells, formulas, column = list[Any](), [], 0
        for cell in row.iterchildren(f"{namespace}c"):
            spot = cell.get("r")
            column = column_index_from_string(spot.rstrip("0123456789")) if spot else column + 1
            value = ""
            for child in cell:
                if (tag := child.tag) == stored and (text := child.text):
                    value = self._value(cell, text)
                elif tag == inline:
                    value = _string(child)
                elif tag == formula:
                    formulas.append((column, child))
            if value != "":
                cells += [""] * (column - len(cells))
                cells[column - 1] = value
        return cells, formulas

    def _value(self, cell: Element, stored: str) -> Any:
        kind = cell.get("t", "n")
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "n":
            number = int(stored) if stored.lstrip("-").isdecimal() else as_typed(float(stored))
            return self._shown_as(cell.get("s"))(number)
        if kind == "b":
            return is_on(stored)
        return _without_midnight(from_ISO8601(stored)) if kind == "d" else decoded(stored)

    def _number_reader(self, style: str | None) -> Callable[[Any], Any]:
        # Some programs refer to a style that they never wrote.
        index = int(style or 0)
        shown = self._formats[index] if index < len(self._formats) else ""
        if is_date_format(shown):
            return partial(_date, epoch=self._epoch, is_duration=is_timedelta_format(shown))
        if _ZERO_PADDED.fullmatch(shown):
            return lambda n: str(n).zfill(len(shown)) if isinstance(n, int) else n
        return Percentage if _PERCENT.fullmatch(shown) else lambda number: number


def open_xlsx(origin: Origin) -> XlsxBook:
    return _opened(origin.path, origin.file.read_bytes())


def encoded(text: str) -> str:
    """A text as a workbook stores it. Text that only looks like an escape is escaped too."""
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def decoded(stored: str) -> str:
    if "_x" not in stored:
        return stored
    # Some programs escape an emoji as its two UTF-16 halves.
    return unescape(stored).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


# The labelling page opens its table again and again, and parsing is slow.
@lru_cache(maxsize=1)
def _opened(path: Path, content: bytes) -> XlsxBook:
    with damage_explained(path):
        return XlsxBook(path, Package(zipfile.ZipFile(io.BytesIO(content))))


def _streamed(package: Package, part: str, *tags: str) -> Iterator[Element]:
    """Each element is discarded once the next is asked for."""
    with package.archive.open(part) as source:
        for _, element in etree.iterparse(source, tag=tags, **SAFE_PARSING):
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def _string(item: Element) -> str:
    """Plain text, or runs of formatted text. The phonetic guides of Japanese are left out."""
    if len(item) == 1 and str((only := item[0]).tag).endswith("}t"):
        return decoded(only.text or "")
    pieces = (piece.findtext("{*}t", "") for piece in (item, *item.iterfind("{*}r")))
    return decoded("".join(pieces))


def _sums_up(formula: str | None, row: int, column: int) -> bool:
    found = _TOTAL.match(formula or "")
    return bool(found and column_index_from_string(found[1]) == column and int(found[2]) < row)


def _date(number: float, epoch: datetime, is_duration: bool) -> Any:
    try:
        return _without_midnight(from_excel(number, epoch, timedelta=is_duration))
    except (OverflowError, ValueError):
        return number


def _without_midnight(value: Any) -> Any:
    return value.date() if isinstance(value, datetime) and value.time() == time() else value
