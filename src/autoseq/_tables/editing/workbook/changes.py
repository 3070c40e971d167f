"""A plan's edits as changes to the cells of a sheet."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._tables.cells import as_text, is_blank, sheet_value
from autoseq._tables.editing.edits import EditPlan, RowEdit
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.editing.workbook.excel_tables import header_of
from autoseq._tables.editing.workbook.layout import Layout
from autoseq._tables.editing.workbook.sheet import Sheet
from autoseq._tables.formats.package import Area, address
from autoseq._tables.formats.sheets import EXCEL_CHARACTERS, fits_in_a_cell


@dataclass(slots=True)
class RowChange:
    # By the sheet's column. A cell that already holds its value is not listed.
    values: dict[int, Any] = field(default_factory=dict)
    highlighted: Collection[int] = ()
    # Deleting a row would break the formulas that refer to the rows below it.
    hidden: bool = False


@dataclass(frozen=True)
class MergedValue:
    """The value that a merged cell showed, which is stored in the merge's first row."""

    row: int


Changes = dict[int, RowChange]


def cell_changes(
    plan: EditPlan,
    edits: Iterable[RowEdit],
    sheet: Sheet,
    layout: Layout,
    table_headers: Mapping[tuple[int, int], str],
) -> Changes:
    """By row number. Merges that the changes fall in are removed from `sheet`."""
    changes = _row_changes(plan, edits, layout)
    # By column, the rows that change, in order.
    edited: dict[int, list[int]] = defaultdict(list)
    for number, change in changes.items():
        for column in change.values:
            edited[column].append(number)
    check_overwritable(sheet, layout, edited, plan.in_place)
    _unmerge(sheet, [number for number, _ in plan.table.rows()], edited, changes)

    headers = {(layout.header, layout.columns[c]): name for c, name in plan.header_changes.items()}
    for (number, column), name in {**headers, **table_headers}.items():
        changes.setdefault(number, RowChange()).values[column] = name
    return changes


def check_overwritable(
    sheet: Sheet, layout: Layout, edited: Mapping[int, list[int]], in_place: bool
) -> None:
    """`edited` has, by column, the rows that are to change, in order."""
    path = layout.table.path
    for area in sheet.arrays:
        if _cells_within(area, edited):
            raise AutoSeqError(
                f"{path}: the cells {area} hold one array formula, so they cannot be filled one "
                "by one. Copy them and paste them as values, or write a .csv file."
            )
    for column, rows in edited.items():
        if unknown := sheet.uncalculated[column].intersection(rows):
            raise AutoSeqError(
                f"{path}: the formula in {address(min(unknown), column)} was saved without its "
                "result, which may be a label. Open the workbook in a spreadsheet and save it."
            )
        # LibreOffice saves the true and false in our own columns as formulas.
        formulas = sheet.formulas[column].intersection(rows)
        if in_place and formulas and column not in layout.added:
            raise AutoSeqError(
                f"{path}: labels would take the place of formulas, starting at "
                f"{address(min(formulas), column)}. Write to another file, to keep them."
            )
    for header in filter(None, map(header_of, sheet.tables.values())):
        if _cells_within(header, edited):
            raise AutoSeqError(
                f"{path}: row {header.top} is the header of an Excel table, but it was read as a "
                f"row under the header in row {layout.header}. Give that table a sheet of its "
                "own, or write a .csv file."
            )


def _row_changes(plan: EditPlan, edits: Iterable[RowEdit], layout: Layout) -> Changes:
    changes: Changes = {}
    typed: dict[int, dict[str, Any]] = {}
    style = HouseStyle(plan)
    for (number, cells), edit in zip(plan.table.rows(), edits, strict=True):
        if not edit.keep:
            changes[number] = RowChange(hidden=True)
            continue
        wanted, values = style.changes(edit), {}
        for column, value in wanted.items():
            if column in edit.changed and isinstance(value, str):
                if column not in typed:
                    typed[column] = _typed_values(plan, column)
                value = typed[column].get(value, value)
            value = sheet_value(value)
            if isinstance(value, str) and not fits_in_a_cell(value):
                raise AutoSeqError(
                    f"{plan.table.path}, row {number}: an answer is over Excel's limit of "
                    f"{EXCEL_CHARACTERS:,} characters. Write a .csv file."
                )
            if not _is_same(cells[column] if column < len(cells) else None, value):
                values[layout.columns[column]] = value
        highlighted = [layout.columns[column] for column in plan.highlighted(edit)]
        if values or highlighted:
            changes[number] = RowChange(values, highlighted)
    return changes


def _is_same(old: Any, new: Any) -> bool:
    return (type(old) is type(new) and old == new) or (is_blank(old) and is_blank(new))


def _typed_values(plan: EditPlan, column: int) -> dict[str, Any]:
    """Labels are read as text, but a code goes back as the number that the user would type."""
    cells = (cells[column] for _, cells in plan.table.rows())
    return {as_text(cell): cell for cell in cells if type(cell) in (int, float, bool)}


def _unmerge(
    sheet: Sheet, numbers: list[int], edited: Mapping[int, list[int]], changes: Changes
) -> None:
    """The rows that shared a merged label each keep it, unless they get another."""
    for area, element in sheet.merges.items():
        cells = _cells_within(area, edited)
        if not cells or (cells == [(area.top, area.left)] and area.top == area.bottom):
            continue
        below = numbers[bisect_right(numbers, area.top) : bisect_right(numbers, area.bottom)]
        for number in below:
            values = changes.setdefault(number, RowChange()).values
            values.setdefault(area.left, MergedValue(area.top))
        group = element.getparent()
        group.remove(element)
        # Both the count and an empty list are optional, but Excel refuses a wrong one.
        group.attrib.pop("count", None)
        if next(group.iterchildren("*"), None) is None:
            sheet.root.remove(group)


def _cells_within(area: Area, edited: Mapping[int, list[int]]) -> list[tuple[int, int]]:
    return [
        (row, column)
        for column, rows in edited.items()
        if area.left <= column <= area.right
        for row in rows[bisect_left(rows, area.top) : bisect_right(rows, area.bottom)]
    ]
