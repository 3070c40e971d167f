"""Finds the formulas whose saved results our changes make untrue, such as a count of the labels.

Excel recalculates when asked to, but LibreOffice and pandas show a saved result as long as there is
one. Those results are therefore removed. Dependence is traced by whole columns, which is quick, and
at worst removes a result that was still right.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from openpyxl.utils.cell import column_index_from_string

from autoseq._tables.editing.workbook.sheet import Sheet, cells_of
from autoseq._tables.formats.package import Area, Element, Package
from autoseq._tables.formats.xlsx import decoded
from autoseq._tables.table import MAX_COLUMNS

_TOKEN = re.compile(
    r"""
      "(?:[^"]|"")*+"
    | (?: ('(?:[^']|'')++' | (?:\[\d+\])?[\w.]++(?::[\w.]++)?) ! )?  # a sheet, or several
      (?: (\$?[A-Z]{1,3}) (?:\$?\d++|(?=:\$?[A-Z])) (?::(\$?[A-Z]{1,3})\$?\d*+)? (?![\w.(\[])
        | \$?\d+(:)\$?\d+                                            # whole rows
        | ((?:[^\W\d]|\\)[\w.]*+) (\[(?:[^\[\]']|'.|\[(?:[^\[\]']|'.)*+\])*+\])?  # Name, Table[...]
        | [\d.]++(?:E[+-]?\d+)?
      )
    """,
    re.VERBOSE,
)
_TABLE_COLUMN = re.compile(r"\[((?:[^\[\]'#]|'.)(?:[^\[\]']|'.)*)\]")
_FORMULA_TAG = re.compile(rb"[<:]f[ >]")
# Functions that work out what they refer to.
_REACH_ANYWHERE = {"indirect", "offset"}

Tokens = tuple[tuple[str, ...], ...]
# By row, the columns whose results are out of date.
Stale = dict[int, set[int]]


class _Columns(NamedTuple):
    # In lower case. None stands for any sheet.
    sheet: str | None
    left: int = 1
    right: int = MAX_COLUMNS


_ANYWHERE = _Columns(None)


class _Group(NamedTuple):
    """The formulas of one column that read the same columns."""

    sheet: Sheet
    column: int
    rows: list[int]
    reads: frozenset[_Columns]


def stale_results(
    edited: Sheet, changed: Collection[int], rows: Collection[int], inputs: Collection[int]
) -> dict[Sheet, Stale]:
    """`changed` are the columns of the `edited` sheet that get new values.

    In the table's own `rows`, the `inputs` keep their results: they are texts and labels, which the
    next run must be able to read.
    """
    names = _Names(edited.package)
    sheets = [edited, *_other_sheets_with_formulas(edited)]
    waiting = [group for sheet in sheets for group in _groups(sheet, names)]
    outdated: dict[str, set[int]] = defaultdict(set, {edited.name.lower(): set(changed)})
    stale: dict[Sheet, Stale] = defaultdict(lambda: defaultdict(set))
    while True:
        hit = [any(_overlaps(span, outdated) for span in group.reads) for group in waiting]
        if not changed or not any(hit):
            return dict(stale)
        for sheet, column, numbers, reads in (g for g, h in zip(waiting, hit, strict=True) if h):
            if sheet is edited and (column in inputs or _ANYWHERE in reads):
                numbers = [number for number in numbers if number not in rows]
            for area in _results(sheet, column, numbers):
                outdated[sheet.name.lower()].update(range(area.left, area.right + 1))
                for number in range(area.top, min(area.bottom, sheet.last_row) + 1):
                    stale[sheet][number].update(range(area.left, area.right + 1))
        waiting = [group for group, is_hit in zip(waiting, hit, strict=True) if not is_hit]


def without_results(rows: Iterable[tuple[int, Element]], stale: Stale) -> Iterator[Element]:
    for number, row in rows:
        for column, cell in cells_of(row) if number in stale else ():
            if column in stale[number]:
                for result in list(cell.iterchildren("{*}v", "{*}is")):
                    cell.remove(result)
                for attribute in ("t", "vm"):
                    cell.attrib.pop(attribute, None)
        yield row


def _results(sheet: Sheet, column: int, rows: list[int]) -> Iterator[Area]:
    arrays = {area.top: area for area in sheet.arrays if area.left == column}
    return (arrays.get(row) or Area(column, row, column, row) for row in rows)


def _overlaps(span: _Columns, outdated: dict[str, set[int]]) -> bool:
    sheets = outdated.values() if span.sheet is None else [outdated.get(span.sheet, set())]
    return any(span.left <= column <= span.right for columns in sheets for column in columns)


def _other_sheets_with_formulas(edited: Sheet) -> Iterator[Sheet]:
    package = edited.package
    for name in package.worksheets().keys() - {edited.name}:
        if _FORMULA_TAG.search(package.archive.read(package.sheet(name)[1])):
            # A damaged sheet that holds none of the user's rows is copied as it is.
            with suppress(ValueError, SyntaxError):
                yield Sheet(package, name, header=0)


def _groups(sheet: Sheet, names: "_Names") -> Iterator[_Group]:
    shared = {key: (_tokens(f.text), f.column) for key, f in sheet.shared_formulas.items()}
    rows: dict[tuple[int, Tokens, int], list[int]] = defaultdict(list)
    for row, column, text, key in sheet.formula_texts:
        tokens, written_for = shared.get(key) or (_tokens(text), column)
        rows[column, tokens, column - written_for].append(row)
    for (column, tokens, shift), numbers in rows.items():
        yield _Group(sheet, column, numbers, frozenset(names.reads(tokens, sheet.name, shift)))


def _tokens(formula: str) -> Tokens:
    """These hold no row numbers, so a formula that was filled down has the same in each row."""
    return tuple(_TOKEN.findall(formula))


class _Names:
    """What a workbook's defined names and Excel tables refer to."""

    def __init__(self, package: Package) -> None:
        self._defined: dict[str, Tokens] = defaultdict(tuple)
        for name in package.root(package.workbook).iterfind("{*}definedNames/{*}definedName"):
            self._defined[name.get("name", "").lower()] += _tokens(name.text or "")
        self._tables = {
            table.get("displayName", "").lower(): (sheet.lower(), table)
            for sheet in package.worksheets()
            for table in map(package.root, package.related(package.sheet(sheet)[1], "table"))
        }

    def reads(self, tokens: Tokens, home: str, shift: int) -> Iterator[_Columns]:
        """`shift` is how far right of the cell that stores it a shared formula stands."""
        waiting, seen = list(tokens), set[str]()
        while waiting:
            prefix, left, right, whole_rows, name, brackets = waiting.pop()
            sheet, name = _sheet_name(prefix or home), name.lower()
            if left:
                ends = [_column(letters, shift) for letters in (left, right or left)]
                yield _Columns(sheet, min(ends), max(ends))
            elif whole_rows:
                yield _Columns(sheet)
            elif name in self._tables:
                yield self._table_columns(name, brackets)
            elif name in _REACH_ANYWHERE:
                yield _ANYWHERE
            elif name in self._defined and name not in seen:
                seen.add(name)
                waiting += self._defined[name]

    def _table_columns(self, name: str, brackets: str) -> _Columns:
        sheet, table = self._tables[name]
        area, entries = Area.of(table), table.iterfind("{*}tableColumns/{*}tableColumn")
        places = {decoded(e.get("name", "")).lower(): n for n, e in enumerate(entries, area.left)}
        named = (re.sub("'(.)", r"\1", found).lower() for found in _TABLE_COLUMN.findall(brackets))
        ends = [places[heading] for heading in named if heading in places]
        return _Columns(sheet, min(ends, default=area.left), max(ends, default=area.right))


def _sheet_name(prefix: str) -> str | None:
    """None for a run of sheets, as in Jan:Dec!B2."""
    name = prefix[1:-1].replace("''", "'") if prefix.startswith("'") else prefix
    return None if ":" in name else name.lower()


def _column(letters: str, shift: int) -> int:
    return column_index_from_string(letters.lstrip("$")) + (0 if letters[0] == "$" else shift)
