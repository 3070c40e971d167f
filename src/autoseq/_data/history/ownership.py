"""Which added columns go with which label column, in a table that has several of either."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

from autoseq._core.errors import AutoSeqError, listing
from autoseq._data.history.columns import Cells, Group, Sample, could_be_missing_column, find_groups
from autoseq._data.history.tokens import Answer, AnswerForm, answer_of, column_mark
from autoseq._data.source import earlier_option
from autoseq._tables.added_columns import (
    FILL_COLUMNS,
    HISTORY,
    NEEDS_REVIEW,
    PREDICTION,
    plain_name,
)
from autoseq._tables.cells import is_blank
from autoseq._tables.table import Table

# A column that repeats under this share of a group's answers is not the one that it filled.
_LEAST_AGREEMENT = 0.2
# A column that the user has not named must repeat clearly more of them than the one named.
_RIVALS_LEAD = 1.25


@dataclass(frozen=True)
class FillColumns:
    """The columns that were added for one label column."""

    # In the order of FILL_COLUMNS.
    prediction: int | None = None
    confidence: int | None = None
    needs_review: int | None = None
    history: int | None = None
    review_reason: int | None = None
    # Those that were added for other label columns.
    others: frozenset[int] = frozenset()

    @cached_property
    def by_role(self) -> Group:
        places = zip(FILL_COLUMNS, astuple(self), strict=False)
        return {role: place for role, place in places if place is not None}

    @property
    def present(self) -> list[int]:
        return list(self.by_role.values())

    @property
    def confirms_all(self) -> bool:
        """Deleting either of these columns is the way to confirm every guess."""
        return self.prediction is None or self.needs_review is None


def find_fill_columns(
    table: Table,
    text_columns: Sequence[int],
    label_columns: Sequence[int],
    label_of: Callable[[Cells], Any],
) -> FillColumns:
    used = {*text_columns, *label_columns}
    if len(table.columns) == len(used):
        return FillColumns()
    sample = Sample.of(table, used, label_of)
    groups = find_groups(sample)
    added = frozenset(column for group in groups for column in group.values())
    rivals = [column for column in sample.others if column not in added | set(sample.names)]
    mine = [g for g in groups if label_columns and _goes_with(sample, g, label_columns, rivals)]
    if not mine:
        return FillColumns(others=added)
    # Of copies that were joined side by side, the nearest on the right is the likeliest.
    mine.sort(key=lambda g: (min(g.values()) < label_columns[0], min(g.values())))
    group = max(mine, key=lambda g: _agreement(*_answers(sample, g), sample.labels))
    _refuse_stacked_copies(sample, group, mine)
    if HISTORY in group and (unclear := could_be_missing_column(sample, group, groups)):
        raise AutoSeqError(
            f"{table.path} seems to lack the column prediction or needs_review, which would "
            f"confirm every guess. If {listing(table.columns[c] for c in unclear)} is that column, "
            "give it its name back and put it where it was. To confirm every guess, delete the "
            f"column {listing([table.columns[group[HISTORY]]])} too."
        )
    prediction, confidence, review, history, reason = map(group.get, FILL_COLUMNS)
    return FillColumns(prediction, confidence, review, history, reason, added - {*group.values()})


def _goes_with(sample: Sample, group: Group, labels: Sequence[int], rivals: list[int]) -> bool:
    if named := _named_owners(sample, group, [*labels, *rivals]):
        return not set(named).isdisjoint(labels)
    # The label column was renamed, so it is the one that holds the group's answers.
    answers, form = _answers(sample, group)
    ours = _agreement(answers, form, sample.labels)
    theirs = max(
        (_agreement(answers, form, [cells[c] for cells in sample.rows]) for c in rivals), default=0
    )
    if max(ours, theirs) >= _LEAST_AGREEMENT:
        return _RIVALS_LEAD * ours >= theirs
    # Its classes were renamed too, or its ratings rounded. A fill leaves no blank in its column.
    labelled = [sample.labels[row] is not None for row in answers]
    return 2 * sum(labelled) > len(labelled)


def _named_owners(sample: Sample, group: Group, columns: Sequence[int]) -> list[int]:
    """The columns that a group names, by the digest in its tokens or by its own names."""
    prefix, suffix = sample.affixes(group.get(HISTORY, group.get(NEEDS_REVIEW, -1)))
    names = {column: plain_name(sample.table.columns[column]) for column in columns}
    alike = [
        c for c, name in names.items() if f"{name}_".startswith(prefix) and name.endswith(suffix)
    ]
    tokens = sample.tokens(group[HISTORY]) if HISTORY in group else []
    marks = Counter(token.column for token in tokens if token)
    if not marks:
        exact = [column for column in alike if f"{names[column].removesuffix(suffix)}_" == prefix]
        return exact or (alike if (prefix or suffix) and len(alike) == 1 else [])
    mark = marks.most_common(1)[0][0]
    # A join adds the same word to the name of the label column and to those of its group.
    stems = [
        {c: names[c].removesuffix(suffix).removeprefix(p) for c in alike} for p in ("", prefix)
    ]
    for candidates in (*stems, names):
        if owners := [c for c, name in candidates.items() if column_mark([name]) == mark]:
            return owners
    return []


def _answers(sample: Sample, group: Group) -> tuple[dict[int, Answer], AnswerForm]:
    """What the group says was in its label column, by the sample's row."""
    tokens = sample.tokens(group[HISTORY]) if HISTORY in group else []
    if found := {row: token for row, token in enumerate(tokens) if token}:
        return {row: token.answer for row, token in found.items()}, next(iter(found.values())).form
    form, column = AnswerForm.SEVERAL, group.get(PREDICTION)
    cells = {} if column is None else dict(enumerate(cells[column] for cells in sample.rows))
    return {row: answer_of(cell, form) for row, cell in cells.items() if not is_blank(cell)}, form


def _agreement(answers: dict[int, Answer], form: AnswerForm, cells: Sequence[Any]) -> float:
    same = sum(
        not is_blank(cells[row]) and answer_of(cells[row], form) == answer
        for row, answer in answers.items()
    )
    return same / max(1, len(answers))


def _refuse_stacked_copies(sample: Sample, group: Group, mine: Sequence[Group]) -> None:
    """Tables whose added columns had other names each bring their own, for their own rows."""
    covered = _answers(sample, group)[0].keys()
    for other in mine:
        if (rows := _answers(sample, other)[0].keys()) and covered.isdisjoint(rows):
            names = [sample.table.columns[min(columns.values())] for columns in (group, other)]
            raise AutoSeqError(
                f"{sample.table.path} has two sets of added columns for one label column, "
                f"starting at {listing(names)}. If you stacked two filled tables, give their "
                f"added columns the same names first, or pass one of them with {earlier_option()}."
            )
