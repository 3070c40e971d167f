"""Label cells that a tool filled in to mean "not labelled yet": [], -1, or unticked boxes.

Each of these is also a real answer in other tables, and `fill` writes over a placeholder. So a cell
is taken for one only where the table has no blank label, and little else could be meant.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from autoseq._core.errors import counted, listing, row_numbers
from autoseq._data.examples import Label, Text
from autoseq._data.multi_label_cells import listed
from autoseq._tables.cells import folded, is_missing
from autoseq._tables.table import Table
from autoseq._tables.ticks import is_unticked_by_default

# A shorter run of equal cells at the foot of a table may be chance.
_SHORTEST_RUN = 5
_KINDS = _EMPTY_LIST, _UNTICKED, _MINUS_ONE = "[]", "no tick", "-1"


@dataclass(frozen=True)
class Placeholders:
    # The numbers of the rows whose label cell holds one.
    rows: frozenset[int] = frozenset()
    # A warning that says how such cells were read.
    notice: str | None = None
    # For a table with nothing to fill, whose cells may or may not be placeholders.
    question: str | None = None


class _Row(NamedTuple):
    number: int
    # One of the three placeholders above, or else the folded label.
    label: str
    has_text: bool


def find_placeholders(
    table: Table,
    label_columns: Sequence[int],
    text_of: Callable[[Sequence[Any]], Text | None],
    answered: Collection[int] = (),
    multi_label: bool = False,
    classes: Sequence[Label] = (),
) -> Placeholders:
    """`answered` are the rows that `fill` has written to, and `classes` any that are known."""
    rows, has_blanks = list[_Row](), False
    for number, cells in table.rows() if label_columns else ():
        values = [cells[column] for column in label_columns]
        if all(map(is_missing, values)):
            has_blanks = has_blanks or text_of(cells) is not None
            continue
        multi_label = multi_label or (isinstance(values[0], list) and len(values[0]) > 1)
        kind = _kind(values)
        rows.append(_Row(number, kind, kind not in _KINDS or text_of(cells) is not None))
    # With one label a row, an empty list is never an answer, so it needs no judgement.
    kinds = {_UNTICKED, *([_EMPTY_LIST] if multi_label else [])}
    if _MINUS_ONE not in map(folded, classes):
        kinds.add(_MINUS_ONE)
    # As where a column of checkboxes runs on below the last row.
    idle = frozenset(row.number for row in rows if not row.has_text and row.label in kinds)
    rows = [row for row in rows if row.has_text]

    if _is_doccanos(table):
        empty = {row.number for row in rows if row.label == _EMPTY_LIST}
        return Placeholders(idle | empty.difference(answered))
    last = next((row.label for row in reversed(rows) if row.label in kinds), None)
    if has_blanks or last is None:
        return Placeholders(idle)
    found = _judged(table, rows, last, is_one_box=len(label_columns) == 1 and last == _UNTICKED)
    # A filled table has no blanks left, whatever it had, and may show that the cell is an answer.
    is_an_answer = any(row.label == last and row.number in answered for row in rows)
    if answered and (is_an_answer or not found.rows):
        found = _read_as_answers(table, rows, last, answered)
    return replace(found, rows=found.rows | idle)


def _kind(values: Sequence[Any]) -> str:
    if len(values) > 1:
        return _UNTICKED if all(map(is_unticked_by_default, values)) else "ticks"
    if folded(values[0]) == "false":
        return _UNTICKED
    return _EMPTY_LIST if listed(values[0]) == [] else folded(values[0])


def _is_doccanos(table: Table) -> bool:
    """doccano gives each row a list of comments, and has no blank for a row that is still to do."""
    if "Comments" not in table.columns:
        return False
    column = table.columns.index("Comments")
    return isinstance(next((cells[column] for _, cells in table.rows()), None), list)


def _judged(table: Table, rows: list[_Row], kind: str, is_one_box: bool) -> Placeholders:
    others = {row.label for row in rows if row.label != kind}
    every = [row.number for row in rows if row.label == kind]
    # Hugging Face and scikit-learn number classes from 0. No scale runs from -1 to 2 or more.
    are_indices = all(map(str.isdecimal, others)) and "0" in others
    if kind == _MINUS_ONE and are_indices and others - {"0", "1"}:
        return _found(table, every, kind)
    # Someone has labelled the top of the table, and most of it is still to do.
    foot = _run_at_foot(rows, kind)
    top = rows[: len(rows) - len(foot)]
    is_long = len(foot) >= max(_SHORTEST_RUN, len(top))
    is_top_labelled = 2 * sum(row.label == kind for row in top) < len(top)
    # A table that is sorted by its two classes ends with a long run too.
    is_sorted = is_one_box or (kind == _MINUS_ONE and len(others) < 2)
    if is_long and is_top_labelled and not is_sorted:
        return _found(table, [row.number for row in foot], kind)
    return Placeholders(
        question=f"{table.path} has no blank label, so there is nothing to fill. Do the "
        f"{counted(len(every), 'row')} with {kind} ({row_numbers(every)}) still need a label? "
        "If so, clear the label cells of those that do (in JSON, make them null), and fill again."
    )


def _read_as_answers(
    table: Table, rows: list[_Row], kind: str, answered: Collection[int]
) -> Placeholders:
    """Rows that were added below a filled table get only a warning."""
    added = [r.number for r in _run_at_foot(rows, kind) if r.number not in answered]
    if len(added) < _SHORTEST_RUN:
        return Placeholders()
    return Placeholders(
        notice=f"{table.path} ends with {counted(len(added), 'row')} that have {kind} for a label "
        f"({row_numbers(added)}), which is read as your answer. If they are not labelled yet, "
        "clear those label cells."
    )


def _run_at_foot(rows: list[_Row], kind: str) -> list[_Row]:
    last = max((index for index, row in enumerate(rows) if row.label != kind), default=-1)
    return rows[last + 1 :]


def _found(table: Table, numbers: list[int], kind: str) -> Placeholders:
    cure = (
        "give that class a name" if kind == _MINUS_ONE else f"write {listing(['-'])} in its place"
    )
    return Placeholders(
        frozenset(numbers),
        f"{table.path}: {counted(len(numbers), 'row')} with {kind} for a label "
        f"({row_numbers(numbers)}) are read as not labelled yet. "
        f"Where that is your answer, {cure}.",
    )
