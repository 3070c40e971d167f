"""New cells, written as the table writes its own: its lists, its ticks and its decimals."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any

from autoseq._tables.cells import as_text, is_blank, sheet_value
from autoseq._tables.conventions import Ticks, has_decimal_commas, separator_among, tick_spellings
from autoseq._tables.editing.edits import EditPlan, RowEdit
from autoseq._tables.table import Table

_SAMPLED_CELLS = 200


class HouseStyle:
    """`is_text_file` says that numbers and lists have no type there, and become text."""

    def __init__(self, plan: EditPlan, is_text_file: bool = False) -> None:
        self._plan, self._table, self._is_text_file = plan, plan.table, is_text_file
        self._styles: dict[int, Callable[[Any], Any]] = {}
        self._ticks: dict[tuple[int, ...], dict[int, Ticks]] = {}
        self._list_columns: set[int] = set()

    def changes(self, edit: RowEdit) -> dict[int, Any]:
        """As `EditPlan.changes`, with each value in the table's own style."""
        values = self._plan.changes(edit)
        for column, value in edit.changed.items():
            if value is None or column >= len(self._table.columns):
                continue
            values[column] = styled = self._style(column)(value)
            if isinstance(value, list):
                self._list_columns.add(column)
                if isinstance(styled, str) and not self._table.typed and styled[:1] not in "[{":
                    # The prediction is read beside the label, so it is spelt alike.
                    values |= {c: styled for c in self._plan.targets if values[c] == value}
        if len(edit.changed) > 1:
            values |= self._as_ticks(edit)
        if self._is_text_file:
            for column, value in values.items():
                if isinstance(value, float) and not is_blank(value) and self._has_decimal_commas:
                    values[column] = as_text(value).replace(".", ",")
        return values

    def _style(self, column: int) -> Callable[[Any], Any]:
        if column not in self._styles:
            self._styles[column] = _style_of(self._table, column)
        return self._styles[column]

    def _as_ticks(self, edit: RowEdit) -> dict[int, Any]:
        flags = {c: v for c, v in edit.changed.items() if isinstance(v, int) and v in (0, 1)}
        if len(columns := tuple(c for c in flags if c < len(self._table.columns))) < 2:
            return {}
        if columns not in self._ticks:
            self._ticks[columns] = tick_spellings(self._table, columns)
        spellings = self._ticks[columns]
        cells = {c: ticks.on if flags[c] else ticks.off for c, ticks in spellings.items()}
        if cells and all(cell is None for cell in cells.values()):
            cells[min(cells)] = spellings[min(cells)].explicit_off
        return cells

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return has_decimal_commas(self._table, {*self._plan.targets, *self._list_columns})


def _style_of(table: Table, column: int) -> Callable[[Any], Any]:
    """Bare, as a list, in a tool's wrapper, or joined by a separator."""
    cells = [cells[column] for _, cells in table.rows() if not is_blank(cells[column])]
    sample = cells[:_SAMPLED_CELLS]
    if not sample:
        return _same
    if all(isinstance(cell, list) for cell in sample):
        return _as_list
    for cell in sample:
        if (key := _wrapper_key(cell)) is not None:
            return partial(_wrapped, key=key, is_text=isinstance(cell, str))
    texts = [cell for cell in cells if isinstance(cell, str)]
    if table.typed and len(texts) < len(cells):
        return _same
    if all(_is_written_list(cell) for cell in sample):
        is_python = any(cell.startswith("['") for cell in islice(texts, _SAMPLED_CELLS))
        return lambda value: (repr if is_python else as_text)(_as_list(value))
    return _Joiner(texts)


class _Joiner:
    def __init__(self, cells: Sequence[str]) -> None:
        self._cells = cells

    def __call__(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        if not value:
            return self._none
        names, mark = list(map(as_text, value)), self._separator.strip()
        if names == ["-"] or _holds(names, ";"):
            return sheet_value(value)
        if _holds(names, mark):
            # Only a semicolon shows that the mark is part of a name.
            return "; ".join(names) + (";" if len(names) == 1 else "")
        return self._separator.join(names)

    @cached_property
    def _separator(self) -> str:
        return separator_among(self._cells)

    @cached_property
    def _none(self) -> str:
        return "-" if any(cell.strip() == "-" for cell in self._cells) else "[]"


def _holds(names: Iterable[str], mark: str) -> bool:
    return any(mark in name for name in names)


def _same(value: Any) -> Any:
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_written_list(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith(("['", '["', "[]")) and cell.endswith("]")


def _wrapper_key(cell: Any) -> str | None:
    """Label Studio writes several labels as {"choices": [...]}, and a single one bare."""
    if isinstance(cell, str) and cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    return next(iter(cell)) if isinstance(cell, dict) and len(cell) == 1 else None


def _wrapped(value: Any, key: str, is_text: bool) -> Any:
    if len(labels := _as_list(value)) == 1:
        return labels[0]
    return as_text({key: labels}) if is_text else {key: labels}
