"""A user's table written out again, with everything that we did not add as it was."""

import csv
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from autoseq._core.atomic import check_writable
from autoseq._core.errors import AutoSeqError, listing, warn
from autoseq._tables.cells import as_text, escaped, sheet_value
from autoseq._tables.editing.delimited import edit_delimited, rows_as_written
from autoseq._tables.editing.edits import EditPlan, RowEdit, plan_for
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.editing.records import edit_json, edit_json_lines
from autoseq._tables.editing.spss import edit_spss, spss_losses
from autoseq._tables.formats.delimited import DelimitedGrid
from autoseq._tables.formats.sheets import EXCEL_CHARACTERS, fits_in_a_cell
from autoseq._tables.formats.spss import SPSS_FILES
from autoseq._tables.formats.workbook import WORKBOOKS
from autoseq._tables.origin import format_suffix, is_compressed, open_text
from autoseq._tables.replacing import check_closed, replacing
from autoseq._tables.spss_writing import LONGEST_TEXT_BYTES
from autoseq._tables.table import MAX_COLUMNS, Table
from autoseq._tables.writing import check_output, separator_for, write_rows

__all__ = ["RowEdit", "check_write_back", "write_back"]


def check_write_back(
    table: Table,
    output: Path | None,
    rows: int,
    added: Sequence[str] = (),
    labels: Iterable[Any] = (),
    label_columns: Sequence[int] = (),
    renamed: Mapping[int, str] | None = None,
) -> None:
    """Give every refusal and warning of `write_back` now, before the long job.

    `labels` are those that may be written, and `label_columns` the table's columns that get them.
    """
    if output is None:
        return
    if lost := _check(table, output, rows, added):
        warn(f"{output} will lack what cannot be carried over from {table.path}: {lost}.")
    editor = _editor(table, output)
    if editor is _edit_workbook:
        from autoseq._tables.editing.workbook.editor import check_workbook

        plan = plan_for(table, added, (), True, renamed, _is_input(table, output))
        check_workbook(plan, label_columns)
    elif editor is edit_delimited:
        for text in map(as_text, [*added, *labels]):
            try:
                text.encode(table.origin.encoding)
            except UnicodeError as error:
                raise _unencodable(table, text) from error
    elif editor is None and format_suffix(output) == ".xlsx":
        for number, cells in table.rows():
            if not all(fits_in_a_cell(as_text(cell)) for cell in cells):
                raise AutoSeqError(
                    f"{table.path}, row {number}: a text is over Excel's limit of "
                    f"{EXCEL_CHARACTERS:,} characters. Write a .csv file."
                )
    elif editor is None and format_suffix(output) in SPSS_FILES:
        for number, cells in table.rows():
            if any(len(as_text(cell).encode()) > LONGEST_TEXT_BYTES for cell in cells):
                raise AutoSeqError(
                    f"{table.path}, row {number}: a text is over SPSS's limit of "
                    f"{LONGEST_TEXT_BYTES:,} bytes. Write a .csv file."
                )


def write_back(
    table: Table,
    output: Path | None,
    added: Sequence[str],
    edits: Iterable[RowEdit],
    replace: bool = False,
    renamed: Mapping[int, str] | None = None,
    label_columns: Sequence[int] = (),
) -> None:
    """Write `table` to `output` with the `added` columns, or print it as CSV with no `output`.

    `edits` has one item for each row. With `replace`, columns that have exactly the `added` names,
    once those in `renamed` have their new ones, are overwritten. No other column ever is.
    A workbook then loses an earlier run's colours: if `label_columns` are given, only in those
    and the added columns, so that another task's marks stay.
    """
    plan = plan_for(table, added, edits, replace, renamed, _is_input(table, output), label_columns)
    if output is None:
        _print(plan, sys.stdout, ",")
        return
    _check(table, output, 0, added)
    with replacing(output, table.origin.snapshot) as draft:
        if editor := _editor(table, output):
            try:
                editor(plan, draft)
            except UnicodeEncodeError as error:
                raise _unencodable(table, error.object[error.start : error.end]) from error
        elif separator := separator_for(output):
            with open_text(draft, "w", _csv_encoding(table)) as stream:
                _print(plan, stream, separator)
        else:
            in_sheet = format_suffix(output) == ".xlsx"
            write_rows(draft, plan.names, _rows(plan, sheet_value if in_sheet else _same, _same))


def _check(table: Table, output: Path, rows: int, added: Sequence[str]) -> str:
    """Refuse an output that cannot be written, and return what a workbook's copy will lack."""
    editor = _editor(table, output)
    if editor and not output.is_dir():
        check_closed(output)
        check_writable(output)
    else:
        check_output(output, rows)
    if format_suffix(output) in WORKBOOKS and len(table.columns) + len(added) > MAX_COLUMNS:
        raise AutoSeqError(f"Excel holds {MAX_COLUMNS:,} columns, too few. Write a .csv file.")
    lost = ""
    if editor is _edit_workbook:
        from autoseq._tables.editing.workbook.editor import workbook_losses

        lost = " and ".join(workbook_losses(table, output))
    elif editor is edit_spss:
        lost = " and ".join(spss_losses(table))
    elif table.origin.suffix in WORKBOOKS and format_suffix(output) == ".xlsx":
        lost = "its other sheets, titles, formulas and formats (save it as .xlsx to keep them)"
    if lost and _is_input(table, output):
        raise AutoSeqError(f"-o would replace {table.path} and lose {lost}. Name another file.")
    return lost


def _is_input(table: Table, output: Path | None) -> bool:
    return bool(output and table.origin.snapshot and table.origin.snapshot.is_of(output))


def _editor(table: Table, output: Path) -> Callable[[EditPlan, Path], None] | None:
    """Return the function that edits the table's own format, or None for a conversion."""
    before, after = table.origin.suffix, format_suffix(output)
    if isinstance(table.grid, DelimitedGrid):
        return edit_delimited if after == before else None
    if {before, after} <= {".jsonl", ".ndjson"}:
        return edit_json_lines
    if before == after == ".json":
        return edit_json
    if is_compressed(output):
        return None
    if before == after == ".parquet":
        return _edit_parquet
    if {before, after} <= set(SPSS_FILES):
        return edit_spss
    if before in (".xlsx", ".xlsm") and after in (before, ".xlsx"):
        from autoseq._tables.formats.package import is_package

        return _edit_workbook if is_package(table.origin) else None
    return None


def _edit_workbook(plan: EditPlan, draft: Path) -> None:
    from autoseq._tables.editing.workbook.editor import edit_workbook

    edit_workbook(plan, draft)


def _edit_parquet(plan: EditPlan, draft: Path) -> None:
    from autoseq._tables.editing.parquet import edit_parquet

    edit_parquet(plan, draft)


def _print(plan: EditPlan, stream: TextIO, separator: str) -> None:
    # A cell that was already in a CSV file is no more of a formula than it was there.
    theirs = _same if isinstance(plan.table.grid, DelimitedGrid) else escaped
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(map(theirs, plan.names))
    writer.writerows(_rows(plan, lambda value: escaped(sheet_value(value)), theirs))


def _rows(
    plan: EditPlan, ours: Callable[[Any], Any], theirs: Callable[[Any], Any]
) -> Iterator[Any]:
    rows: Iterable[tuple[list[Any], RowEdit]]
    if isinstance(plan.table.grid, DelimitedGrid):
        rows = rows_as_written(plan)
    else:
        rows = zip((cells for _, cells in plan.table.rows()), plan.edits, strict=True)
    style = HouseStyle(plan)
    for cells, edit in rows:
        if edit.keep:
            row = [*map(theirs, cells), *[None] * (len(plan.names) - len(cells))]
            for column, value in style.changes(edit).items():
                row[column] = ours(value)
            yield row


def _same(value: Any) -> Any:
    return value


def _csv_encoding(table: Table) -> str:
    """Excel garbles UTF-8 that has no byte order mark, so tables that came from it get one."""
    if table.origin.suffix in WORKBOOKS:
        cells = (cell for _, cells in table.rows() for cell in cells)
        is_plain = (
            all(as_text(cell).isascii() for cell in cells) and "".join(table.columns).isascii()
        )
        return "utf-8" if is_plain else "utf-8-sig"
    return "utf-8-sig" if table.origin.encoding in ("utf-8-sig", "utf-16") else "utf-8"


def _unencodable(table: Table, text: str) -> AutoSeqError:
    return AutoSeqError(
        f"{table.path} is in {table.origin.encoding}, which cannot hold {listing([text])}. "
        "Save the table as UTF-8, or write an .xlsx file."
    )
