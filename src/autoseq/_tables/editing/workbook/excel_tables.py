"""Excel's tables (Insert > Table), which list their columns in a part of their own.

Excel calls a workbook damaged if that list differs from the header cells, or if two of the names
differ only in letter case.
"""

from itertools import count
from xml.sax.saxutils import escape

from openpyxl.utils.cell import get_column_letter

from autoseq._core.errors import AutoSeqError, listing
from autoseq._tables.cells import as_text, is_blank
from autoseq._tables.editing.workbook.filters import widen_sorts, widened
from autoseq._tables.editing.workbook.layout import Layout
from autoseq._tables.editing.workbook.sheet import Sheet
from autoseq._tables.formats.package import Area, Element, add_child
from autoseq._tables.formats.xlsx import decoded, encoded

_KIND = "Excel table"
_LONGEST_NAME = 255


def update_tables(sheet: Sheet, layout: Layout) -> dict[tuple[int, int], str]:
    """Rename and widen the tables. Returns the text that header cells need, by row and column."""
    headers: dict[tuple[int, int], str] = {}
    renamed = {
        column: new
        for column, old, new in zip(
            layout.columns, layout.table.columns, layout.names, strict=False
        )
        if old != new
    }
    for part, table in sheet.tables.items():
        area, header = Area.of(table), header_of(table)
        entries = table.findall("{*}tableColumns/{*}tableColumn")
        if header and header.top == layout.header:
            for column, entry in enumerate(entries, area.left):
                if column in renamed:
                    _check_unused(sheet, layout, decoded(entry.get("name", "")), renamed[column])
                    entry.set("name", _attribute(renamed[column]))
        if wider := widened(sheet, layout, _KIND, area):
            names = _names_taken_in(sheet, layout, table, wider)
            entries = _widen(sheet, part, wider, list(names.values()))
            if int(table.get("totalsRowCount", 0)):
                _note_totals(sheet, layout, wider.bottom, dict(zip(names, entries, strict=True)))
            if header:
                headers |= {(header.top, column): name for column, name in names.items()}
        if wider or renamed:
            _check_distinct(layout, table)
    return {(r, c): name for (r, c), name in headers.items() if not layout.is_headed(r, c, name)}


def header_of(table: Element) -> Area | None:
    area = Area.of(table)
    return area._replace(bottom=area.top) if int(table.get("headerRowCount", 1)) else None


def _names_taken_in(sheet: Sheet, layout: Layout, table: Element, wider: Area) -> dict[int, str]:
    area, header = Area.of(table), header_of(table)
    gained = wider._replace(left=area.right + 1)
    for other in (*sheet.merges, *sheet.arrays, *map(Area.of, sheet.filters)):
        if other.overlaps(gained):
            raise layout.refusal(_KIND, area, f"the cells {other} are in the way")
    names = {column: layout.name_of(column) for column in range(gained.left, gained.right + 1)}
    for column, name in names.items():
        # Our header row is the only one of which we know the cells.
        is_known = column in layout.added or not header or header.top == layout.header
        is_formula = layout.header in sheet.formulas[column]
        if not is_known or not 0 < len(name) <= _LONGEST_NAME or is_formula:
            letter = get_column_letter(column)
            raise layout.refusal(_KIND, area, f"column {letter} is in the way and has no header")
    return names


def _widen(sheet: Sheet, part: str, wider: Area, names: list[str]) -> list[Element]:
    """Returns the table's entries for its new columns."""
    table = sheet.tables[part]
    table.set("ref", str(wider))
    widen_sorts(table, wider)
    for element in table.iterfind("{*}autoFilter[@ref]"):
        element.set("ref", str(Area.of(element)._replace(right=wider.right)))
        widen_sorts(element, wider)
    columns, entries = table.findall("{*}tableColumns")[0], []
    for key, name in enumerate(names, _next_id(columns)):
        entries.append(entry := add_child(columns, "tableColumn", id=key))
        entry.set("name", _attribute(name))
        # ECMA-376, 18.5.1.3: every column of a table that is mapped to XML has one.
        if table.get("tableType") == "xml":
            entry.set("uniqueName", _unique_name(columns, key))
    columns.set("count", str(len(columns.findall("{*}tableColumn"))))
    for query in map(sheet.package.root, sheet.package.related(part, "queryTable")):
        for refresh in query.iterfind("{*}queryTableRefresh"):
            _add_unbound_fields(refresh, entries)
            widen_sorts(refresh, wider)
    return entries


def _unique_name(columns: Element, key: int) -> str:
    taken = {entry.get("uniqueName") for entry in columns.iterchildren("*")}
    return next(name for number in count(key) if (name := str(number)) not in taken)


def _note_totals(sheet: Sheet, layout: Layout, row: int, entries: dict[int, Element]) -> None:
    """A cell that the totals row takes in must be declared by its column (ECMA-376, 18.5.1.6)."""
    cells = next((cells for number, cells in layout.table.rows() if number == row), [])
    values = dict(zip(layout.columns, cells, strict=False))
    for column, entry in entries.items():
        if formula := sheet.formula_at(row, column):
            entry.set("totalsRowFunction", "custom")
            add_child(entry, "totalsRowFormula").text = formula
        elif not is_blank(values.get(column)):
            entry.set("totalsRowLabel", _attribute(as_text(values[column])))


def _add_unbound_fields(refresh: Element, entries: list[Element]) -> None:
    """A table that a query fills also lists the columns that the query leaves alone."""
    fields = refresh.findall("{*}queryTableFields")[0]
    first = max(_next_id(fields), int(refresh.get("nextId", 1)))
    for key, entry in enumerate(entries, first):
        add_child(fields, "queryTableField", id=key, dataBound=0, tableColumnId=entry.get("id"))
        entry.attrib.update({"uniqueName": entry.get("id"), "queryTableFieldId": str(key)})
    fields.set("count", str(len(fields.findall("{*}queryTableField"))))
    unbound = int(refresh.get("unboundColumnsRight", 0)) + len(entries)
    refresh.attrib.update(
        {"nextId": str(first + len(entries)), "unboundColumnsRight": str(unbound)}
    )


def _check_unused(sheet: Sheet, layout: Layout, name: str, new: str) -> None:
    """Formulas refer to a table's column by name, as in Table1[name], so that name must remain."""
    if name.lower() in (other.lower() for other in layout.names):
        return
    archive, reference = sheet.package.archive, escape(f"[{name}]").encode().lower()
    parts = (part for part in archive.namelist() if part.lower().endswith(".xml"))
    if any(reference in archive.read(part).lower() for part in parts):
        raise AutoSeqError(
            f"{layout.table.path}: the column {name!r} has to be renamed {new!r}, but formulas "
            "refer to it. Rename it in a spreadsheet, which will update them."
        )


def _check_distinct(layout: Layout, table: Element) -> None:
    seen: dict[str, str] = {}
    for entry in table.iterfind("{*}tableColumns/{*}tableColumn"):
        name = decoded(entry.get("name", ""))
        if name.lower() in seen:
            raise AutoSeqError(
                f"{layout.table.path}: an Excel table cannot have both of the headers "
                f"{listing([seen[name.lower()], name])}, since Excel ignores letter case. Rename "
                "your column, or write a .csv file."
            )
        seen[name.lower()] = name


def _next_id(parent: Element) -> int:
    return max((int(child.get("id", 0)) for child in parent.iterchildren("*")), default=0) + 1


def _attribute(name: str) -> str:
    return encoded(name).replace("\n", "_x000a_").replace("\t", "_x0009_")
