"""SPSS output: a list of variables, each with its values and its entry in the dictionary."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, cause_of, listing
from autoseq._tables.cells import as_text, is_blank, sheet_value
from autoseq._tables.formats.spss import variable_name

LONGEST_TEXT_BYTES = 32_767
_LONGEST_LABEL_BYTES = 255
# SPSS counts seconds from the start of the Gregorian calendar.
_EPOCH = datetime(1582, 10, 14)
# A number as it would be printed. 007 and long identifiers stay text.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


@dataclass
class Variable:
    name: str
    # Strings, or else numbers and None.
    values: list[Any]
    is_text: bool
    label: str | None = None
    value_labels: dict[Any, str] = field(default_factory=dict)
    missing: list[dict[str, Any]] = field(default_factory=list)
    # Such as F8.2 or DATE11, or A200 for a string.
    format: str | None = None
    measure: str = "unknown"
    display_width: int = 12


def new_variable(heading: str, cells: Sequence[Any], taken: Iterable[str]) -> Variable:
    """Where SPSS does not allow the `heading` as a name, it is kept as the variable label."""
    lowered, name, number = {name.lower() for name in taken}, variable_name(heading), 1
    while name.lower() in lowered:
        name = variable_name(f"{heading}_{(number := number + 1)}")
    label = heading.encode()[:_LONGEST_LABEL_BYTES].decode(errors="ignore")
    variable = Variable(name, [], False, None if name == heading else label, measure="nominal")
    filled = [cell for cell in cells if not is_blank(cell)]
    if filled and all(map(_is_number, filled)):
        variable.values = [None if is_blank(cell) else float(cell) for cell in cells]
        is_whole = all(float(cell).is_integer() for cell in filled)
        digits = max(len(f"{float(cell):.0f}") for cell in filled)
        variable.format = f"F{min(35, max(8, digits))}.0" if is_whole else "F12.4"
        variable.measure = "nominal" if set(variable.values) <= {0, 1, None} else "scale"
    elif filled and all(isinstance(cell, date) for cell in filled):
        variable.values = [None if is_blank(cell) else _seconds(cell) for cell in cells]
        has_times = any(isinstance(cell, datetime) for cell in filled)
        variable.format, variable.measure = "DATETIME20" if has_times else "DATE11", "scale"
    else:
        # True and false too, so that a reviewer can type ok in their place.
        variable.values, variable.is_text = [as_text(sheet_value(cell)) for cell in cells], True
    return variable


def write_spss(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table, variables = list(rows), list[Variable]()
    for place, heading in enumerate(columns):
        cells = [row[place] for row in table]
        variables.append(new_variable(heading, cells, (other.name for other in variables)))
    write_variables(path, variables)


def write_variables(
    path: Path, variables: Sequence[Variable], title: str | None = None, notes: Sequence[str] = ()
) -> None:
    import pandas
    import pyreadstat

    def series(variable: Variable) -> Any:
        if variable.is_text:
            return pandas.Series(_padded(variable), dtype=object)
        return pandas.Series(variable.values, dtype=float)

    frame = pandas.DataFrame({variable.name: series(variable) for variable in variables})
    is_zipped = path.suffix.lower() == ".zsav"
    try:
        pyreadstat.write_sav(
            frame,
            path,
            file_label=title or "",
            note=list(notes) or None,
            compress=is_zipped,
            row_compress=not is_zipped,
            column_labels=[v.label for v in variables],
            variable_value_labels={v.name: v.value_labels for v in variables if v.value_labels},
            missing_ranges={
                v.name: list(map(_as_given, v.missing)) for v in variables if v.missing
            },
            variable_format={v.name: v.format for v in variables if v.format and not v.is_text},
            variable_measure={v.name: v.measure for v in variables},
            variable_display_width={v.name: v.display_width for v in variables},
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise AutoSeqError(
            f"Cannot write {path.name} as an SPSS file ({cause_of(error)}). Write a .csv file."
        ) from error


def _padded(variable: Variable) -> list[str]:
    """pyreadstat makes a string as wide as its longest value, and SPSS ignores final spaces."""
    values = variable.values
    if max((len(value.encode()) for value in values), default=0) > LONGEST_TEXT_BYTES:
        raise AutoSeqError(
            f"{listing([variable.name])} has a text over SPSS's limit of {LONGEST_TEXT_BYTES:,} "
            "bytes. Write a .csv file."
        )
    declared = re.fullmatch(r"A(\d+)", variable.format or "")
    if not values or not declared:
        return values
    return [values[0] + " " * (int(declared[1]) - len(values[0].encode())), *values[1:]]


def _as_given(span: dict[str, Any]) -> Any:
    return span["lo"] if span["lo"] == span["hi"] else span


def _is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_PLAIN_NUMBER.fullmatch(cell))
    return isinstance(cell, float) or (type(cell) is int and abs(cell) < 10**15)


def _seconds(day: date) -> float:
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
