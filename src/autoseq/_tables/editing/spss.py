"""Edits an SPSS file. A class goes back as its code, and the dictionary stays as it is."""

from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._tables.cells import as_text, folded, is_blank, sheet_value
from autoseq._tables.editing.edits import EditPlan
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.formats.spss import is_user_missing, read_variables, value_names
from autoseq._tables.numbers import number_in
from autoseq._tables.spss_writing import Variable, new_variable, write_variables
from autoseq._tables.table import Table

_CODES_TRIED = 1000


def spss_losses(table: Table) -> list[str]:
    """What pyreadstat reads of the file, and cannot write."""
    meta = read_variables(table.origin, metadataonly=True)[1]
    return ["its multiple response sets (define them again in SPSS)"] if meta.mr_sets else []


def edit_spss(plan: EditPlan, draft: Path) -> None:
    stored, meta = read_variables(plan.table.origin, disable_datetime_conversion=True)
    variables = [_variable(name, values, meta) for name, values in stored.items()]
    edits, style = list(plan.edits), HouseStyle(plan)
    changes: dict[int, dict[int, Any]] = {column: {} for column in plan.targets}
    for row, edit in enumerate(edits):
        for column, value in style.changes(edit).items():
            changes.setdefault(column, {})[row] = value

    for column in sorted({*changes, *plan.header_changes}):
        others = [variable.name for n, variable in enumerate(variables) if n != column]
        cells = changes.get(column, {})
        if column >= len(variables):
            variables.append(new_variable(plan.names[column], list(cells.values()), others))
            continue
        variable = variables[column]
        if not variable.value_labels and _takes_any_type(variable, len(cells) == len(edits)):
            column_cells = [cells.get(row, value) for row, value in enumerate(variable.values)]
            fresh = new_variable(variable.name, column_cells, others)
            variable.values, variable.is_text = fresh.values, fresh.is_text
            variable.format = fresh.format
        else:
            _put(variable, cells, value_names(variable.name, meta))
        if column in plan.header_changes:
            renamed = new_variable(plan.names[column], [], others)
            variable.name, variable.label = renamed.name, renamed.label or variable.label
    for variable in variables:
        variable.values = [v for v, edit in zip(variable.values, edits, strict=True) if edit.keep]
    write_variables(draft, variables, meta.file_label, meta.notes)


def _variable(name: str, values: Any, meta: Any) -> Variable:
    is_text = meta.readstat_variable_types[name] == "string"
    return Variable(
        name,
        [value or "" for value in values] if is_text else list(values),
        is_text,
        meta.column_names_to_labels.get(name),
        dict(meta.variable_value_labels.get(name, {})),
        meta.missing_ranges.get(name, []),
        meta.original_variable_types.get(name),
        meta.variable_measure.get(name, "unknown"),
        meta.variable_display_width.get(name, 8),
    )


def _takes_any_type(variable: Variable, is_all_rewritten: bool) -> bool:
    return not variable.missing and (is_all_rewritten or all(map(is_blank, variable.values)))


def _put(variable: Variable, cells: dict[int, Any], names: dict[Any, str]) -> None:
    codes = {folded(name): code for code, name in names.items()}
    replaced = 0
    for row, cell in cells.items():
        was_missing = is_user_missing(variable.values[row], variable.missing)
        if is_blank(cell := sheet_value(cell)):
            if not was_missing:
                variable.values[row] = "" if variable.is_text else None
            continue
        replaced += was_missing
        if isinstance(cell, str) and folded(cell) in codes:
            variable.values[row] = codes[folded(cell)]
        elif variable.is_text:
            variable.values[row] = as_text(cell)
        elif (number := float(cell) if isinstance(cell, bool) else number_in(cell)) is not None:
            variable.values[row] = number
            if number % 1 and (variable.format or "").endswith(".0"):
                variable.format = "F8.2"
        else:
            variable.values[row] = codes[folded(cell)] = _new_code(variable, as_text(cell))
    if replaced:
        warn(
            f"{listing([variable.name])} had a user-missing code in {counted(replaced, 'row')} "
            "with a text, which now hold an answer. To keep such a code, make it a valid value."
        )


def _new_code(variable: Variable, name: str) -> int:
    """For a class that the variable lacks, such as the answer for rows that fit none."""
    used = {value for value in (*variable.values, *variable.value_labels) if not is_blank(value)}
    valid = (int(value) for value in used if not is_user_missing(value, variable.missing))
    first = max(valid, default=0) + 1
    # A range of missing values may have no upper end, so lower codes are tried too.
    for code in (*range(first, first + _CODES_TRIED), *range(first, first - _CODES_TRIED, -1)):
        if code not in used and not is_user_missing(code, variable.missing):
            variable.value_labels[code] = name
            return code
    raise AutoSeqError(
        f"{listing([variable.name])} has no free code for the class {listing([name])}. "
        "Add a value label of that name to the variable."
    )
