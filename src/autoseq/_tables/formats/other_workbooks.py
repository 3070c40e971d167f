"""The workbooks that are not Open XML: .xls and .ods."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from autoseq._core.errors import AutoSeqError
from autoseq._tables.formats.sheets import (
    Merge,
    SheetCells,
    as_typed,
    filled_rows,
    is_zip,
    unreadable,
)
from autoseq._tables.origin import Origin
from autoseq._tables.table import MAX_WHOLE_BYTES, Row, check_size

# calamine lays out every cell up to the farthest, and aborts the process if memory runs out.
_BYTES_PER_CELL = 32
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class OtherBook:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        # By sheet, for OpenDocument, whose merged cells calamine does not list.
        self._merges: dict[str, list[Merge]] | None = None
        with self._explained():
            if is_zip(origin.file):
                self._survey_opendocument()
            with origin.file.open("rb") as stream:
                self._book = CalamineWorkbook.from_filelike(stream)
        self.visibility = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }

    def top(self, name: str, rows: int) -> list[Row]:
        return self.sheet(name).rows[:rows]

    def sheet(self, name: str) -> SheetCells:
        with self._explained():
            sheet = self._book.get_sheet_by_name(name)
            cells = sheet.to_python(skip_empty_area=False)
        rows = ((number, list(map(as_typed, row))) for number, row in enumerate(cells, 1))
        if self._merges is None:
            merges = [
                Merge(top + 1, bottom + 1, left)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ()
            ]
        else:
            merges = self._merges.get(name, [])
        return SheetCells(filled_rows(self._origin.path, rows), merges, [])

    def _survey_opendocument(self) -> None:
        """Refuse a sheet that calamine has no room for, and note the merged cells."""
        self._merges = {}
        with zipfile.ZipFile(self._origin.file) as archive:
            if "content.xml" not in archive.namelist():
                raise ValueError("it is a zip archive, but holds no workbook that autoseq reads")
            with archive.open("content.xml") as content:
                for name, rows, columns, characters, merges in _ods_sheets(content):
                    self._merges[name] = merges
                    check_size(self._origin.path, characters)
                    if rows * columns * _BYTES_PER_CELL > MAX_WHOLE_BYTES:
                        raise AutoSeqError(
                            f"{self._origin.path} has cells as far out as row {rows:,} and column "
                            f"{columns:,}, which is too large a sheet for this format. Delete any "
                            "stray cell, or save the table as CSV."
                        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AutoSeqError:
            raise
        except PasswordError as error:
            raise AutoSeqError(
                f"{self._origin.path} is protected by a password. Open it in a spreadsheet, and "
                "save a copy that has none."
            ) from error
        except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, ValueError) as error:
            raise unreadable(self._origin.path, error) from error


def _ods_sheets(content: IO[bytes]) -> Iterator[tuple[str, int, int, int, list[Merge]]]:
    """Each sheet's name, last row, last column, characters so far, and merged cells."""
    row = rows = columns = characters = 0
    merges: list[Merge] = []
    for _, element in ElementTree.iterparse(content):
        if element.tag == f"{_TABLE}table":
            yield element.get(f"{_TABLE}name", ""), rows, columns, characters, merges
            row = rows = columns = 0
            merges = []
        elif element.tag == f"{_TABLE}table-row":
            height, column = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            row += height
            for cell in element:
                width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if (spanned := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    merges.append(Merge(row, row + spanned - 1, column))
                column += width
                if len(cell) or any(key.endswith("}value-type") for key in cell.attrib):
                    rows, columns = row, max(columns, column)
                    characters += height * width * sum(map(len, cell.itertext()))
            element.clear()
