"""Edits a CSV or TSV file, and copies every other character of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autoseq._tables.cells import escaped, sheet_value
from autoseq._tables.editing.edits import EditPlan, RowEdit
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.formats.delimited import NO_SEPARATOR, DelimitedGrid
from autoseq._tables.origin import open_text
from autoseq._tables.table import picked


def edit_delimited(plan: EditPlan, draft: Path) -> None:
    grid, origin = plan.table.grid, plan.table.origin
    assert isinstance(grid, DelimitedGrid)
    dialect, separator, quoted = grid.dialect, grid.dialect.separator, grid.dialect.quoted
    if separator == NO_SEPARATOR:
        separator, quoted = "," if origin.suffix == ".csv" else "\t", True
    first = max(len(grid.header[1]), grid.places[-1] + 1)
    places = [*grid.places, *range(first, first + len(plan.names) - len(grid.places))]

    style = HouseStyle(plan, is_text_file=True)

    def written(text: str) -> str:
        if not quoted:
            return re.sub(r"[\t\r\n]", " ", text)
        if text.startswith(" ") or any(mark in text for mark in (separator, '"', "\r", "\n")):
            return '"' + text.replace('"', '""') + '"'
        return text

    def edited(record: str, changes: dict[int, Any], width: int) -> str:
        fields = dialect.fields(record)
        if dialect.separator == NO_SEPARATOR and not (dialect.quoted and _is_quoted(fields[0])):
            fields = [written(fields[0])]
        fields += [""] * (width - len(fields))
        for place, value in changes.items():
            fields[place] = written(escaped(sheet_value(value)))
        return separator.join(fields) + record[len(record.rstrip("\r\n")) :]

    with open_text(draft, "w", origin.encoding) as stream:
        for (number, _, record), edit in plan.matched(dialect.records()):
            if number == grid.header[0]:
                shift = 1 if grid.row_names else 0
                names = {places[c] - shift: name for c, name in plan.header_changes.items()}
                stream.write(edited(record, names, places[-1] + 1 - shift))
            elif edit is None:
                stream.write(edited(record, {}, 0))
            elif edit.keep:
                values = style.changes(edit)
                changes = {places[column]: value for column, value in values.items()}
                stream.write(edited(record, changes, places[-1] + 1))


def rows_as_written(plan: EditPlan) -> Iterator[tuple[list[Any], RowEdit]]:
    """The table's rows with the leading spaces and apostrophes that reading drops."""
    grid = plan.table.grid
    assert isinstance(grid, DelimitedGrid)
    for (_, cells, record), edit in plan.matched(grid.dialect.records()):
        if edit:
            pairs = zip(cells, grid.dialect.fields(record), strict=False)
            kept = [c if grid.dialect.quoted and _is_quoted(field) else field for c, field in pairs]
            yield picked(kept, grid.places), edit


def _is_quoted(field: str) -> bool:
    return field.lstrip(" ").startswith('"')
