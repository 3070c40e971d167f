"""Writes a plan's edits into one sheet, and copies the rest of the workbook."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from openpyxl.utils.cell import get_column_letter

from autoseq._core.errors import AutoSeqError, counted, warn
from autoseq._tables.cells import is_missing
from autoseq._tables.editing.edits import EditPlan, RowEdit
from autoseq._tables.editing.workbook import saving
from autoseq._tables.editing.workbook.changes import Changes, cell_changes, check_overwritable
from autoseq._tables.editing.workbook.columns import show_columns
from autoseq._tables.editing.workbook.excel_tables import update_tables
from autoseq._tables.editing.workbook.filters import tie_to_rows, widen_filters
from autoseq._tables.editing.workbook.formulas import Stale, stale_results, without_results
from autoseq._tables.editing.workbook.layout import Layout, lay_out
from autoseq._tables.editing.workbook.rows import RowEditor
from autoseq._tables.editing.workbook.sheet import Sheet
from autoseq._tables.editing.workbook.styles import Styles
from autoseq._tables.formats.package import Area, Package, address, open_package
from autoseq._tables.formats.sheets import SheetGrid
from autoseq._tables.table import Table


def workbook_losses(table: Table, output: Path) -> list[str]:
    """What `output` cannot have of the table's workbook."""
    lost = []
    with open_package(table.origin) as package:
        if _leaves_macros(table, output):
            if package.related(package.workbook, "xlMacrosheet"):
                raise AutoSeqError(
                    f"{table.path} has macro sheets, which an .xlsx file cannot hold. "
                    "Write an .xlsm file."
                )
            if saving.macro_parts(package):
                lost.append("its macros (write an .xlsm file to keep them)")
        if package.related("", "digital-signature/origin"):
            lost.append("its digital signatures, which no changed workbook can keep")
    return lost


def check_workbook(plan: EditPlan, label_columns: Sequence[int] = ()) -> None:
    """Refuse now what `edit_workbook` would refuse after a long job. `plan.edits` is not read.

    `label_columns` are the indexes of the table's columns whose blanks will be filled.
    """
    with open_package(plan.table.origin) as package:
        if damaged := package.archive.testzip():
            raise ValueError(f"its part {damaged} is damaged")
        sheet, layout, _ = _prepared(plan, package)
        Styles(package)
        blanks = {
            layout.columns[c]: [number for number, row in plan.table.rows() if is_missing(row[c])]
            for c in label_columns
        }
        check_overwritable(sheet, layout, blanks, plan.in_place)


def edit_workbook(plan: EditPlan, draft: Path) -> None:
    # Making the edits may run a model, whose errors must not pass for damage to the file.
    edits = list(plan.edits)
    with open_package(plan.table.origin) as package, ExitStack() as files:
        sheet, layout, table_headers = _prepared(plan, package)
        is_tied = tie_to_rows(sheet, layout)
        changes = cell_changes(plan, edits, sheet, layout, table_headers)
        show_columns(sheet, layout.new)
        _grow_dimension(sheet, changes)
        answered = _answered_columns(plan, edits, layout) if plan.replace else set()
        stale = _stale_results(plan, sheet, layout, changes)
        rows = {other: other.rows() for other in stale}
        rows[sheet] = RowEditor(sheet, layout, changes, answered).rows()
        parts = {}
        for each, numbered in rows.items():
            # Beside the output, since the temporary folder may be small.
            parts[each.part] = xml = files.enter_context(tempfile.TemporaryFile(dir=draft.parent))
            each.write(xml, without_results(numbered, stale.get(each, {})))
        cells = ((row, column) for row, change in changes.items() for column in change.values)
        formulas = [(row, column) for row, column in cells if row in sheet.formulas[column]]

        saving.recalculate_on_load(package)
        dropped = saving.drop_signatures(package)
        if formulas:
            dropped |= saving.drop_calculation_chain(package)
        if _leaves_macros(plan.table, draft):
            dropped |= saving.drop_macros(package)
        saving.save(package, draft, parts, dropped)

    if replaced := [cell for cell in formulas if cell[1] not in layout.added]:
        warn(
            f"{draft.name}: answers took the place of {counted(len(replaced), 'formula')}, "
            f"starting at {address(*min(replaced))}. They are still in {plan.table.path}."
        )
    if not is_tied:
        first, last = (get_column_letter(edge(layout.columns)) for edge in (min, max))
        warn(
            f"{draft.name}: an empty column separates the added columns from the texts. Select "
            f"columns {first} to {last} before you sort, so that the answers stay with their rows."
        )


def _prepared(plan: EditPlan, package: Package) -> tuple[Sheet, Layout, dict[tuple[int, int], str]]:
    """The sheet with its filters and tables widened, and the header cells that those need."""
    table = plan.table
    assert table.grid
    assert table.origin.sheet is not None
    sheet = Sheet(package, table.origin.sheet, table.grid.header[0])
    layout = lay_out(table, plan.names, plan.targets, sheet)
    widen_filters(sheet, layout)
    return sheet, layout, update_tables(sheet, layout)


def _answered_columns(plan: EditPlan, edits: Sequence[RowEdit], layout: Layout) -> set[int]:
    if not plan.label_columns:
        return set(layout.columns)
    changed = {column for edit in edits for column in edit.changed}
    return {layout.columns[c] for c in (*plan.targets, *plan.label_columns, *changed)}


def _stale_results(
    plan: EditPlan, sheet: Sheet, layout: Layout, changes: Changes
) -> dict[Sheet, Stale]:
    assert isinstance(plan.table.grid, SheetGrid)
    changed = {column for change in changes.values() for column in change.values}
    read = (layout.columns[c] for c in (*plan.table.grid.expected, *plan.label_columns))
    rows = {layout.header, *(number for number, _ in plan.table.rows())}
    stale = stale_results(sheet, changed, rows, {layout.body.left, *changed, *layout.added, *read})
    # What we write in place of a formula is no result of it.
    for number, columns in stale.get(sheet, {}).items():
        columns.difference_update(changes[number].values if number in changes else ())
    return stale


def _grow_dimension(sheet: Sheet, changes: Changes) -> None:
    """Some readers stop at the size that a sheet declares."""
    right = max((column for change in changes.values() for column in change.values), default=1)
    for dimension in sheet.root.iterfind("{*}dimension[@ref]"):
        area = Area.of(dimension)
        right = max(area.right, right, *sheet.last_rows)
        bottom = max(area.bottom, *changes, *sheet.last_rows.values())
        dimension.set("ref", str(area._replace(right=right, bottom=bottom)))


def _leaves_macros(table: Table, output: Path) -> bool:
    return table.origin.suffix == ".xlsm" and output.suffix.lower() != ".xlsm"
