"""Finds the columns that an earlier `fill` added, even after they were renamed or moved."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from autoseq._core.errors import AutoSeqError, listing
from autoseq._data.history.marks import are_mostly_flags
from autoseq._data.history.tokens import AnswerForm, Token, answer_of, is_later_token, parse_token
from autoseq._tables.added_columns import (
    CONFIDENCE,
    EARLIER,
    FILL_COLUMNS,
    HISTORY,
    NEEDS_REVIEW,
    OURS,
    PREDICTION,
    REVIEW_REASON,
    FillName,
    fill_name,
)
from autoseq._tables.cells import folded, is_blank
from autoseq._tables.numbers import number_in
from autoseq._tables.table import Table

_SAMPLED_ROWS, _SAMPLED_OPEN_ROWS = 2000, 200
_BEFORE_HISTORY = (NEEDS_REVIEW, CONFIDENCE, PREDICTION)

Cells = list[Any]
# The columns that one run added for one label column: their indices, by role.
Group = dict[str, int]


@dataclass(frozen=True)
class Sample:
    """Rows that show what each column holds."""

    table: Table
    # The text and label columns. Predictions that are named as labels are labels.
    used: Collection[int]
    rows: list[Cells]
    # Each row's label, as its cell or its ticked columns give it. None if it has none.
    labels: list[Any]

    @classmethod
    def of(cls, table: Table, used: Collection[int], label_of: Callable[[Cells], Any]) -> "Sample":
        sample = cls(table, used, [], [])
        for place, (_, cells) in enumerate(table.rows()):
            if (label := label_of(cells)) is not None or place < _SAMPLED_OPEN_ROWS:
                sample.rows.append(cells)
                sample.labels.append(label)
            if len(sample.rows) == _SAMPLED_ROWS:
                break
        return sample

    @cached_property
    def names(self) -> dict[int, FillName]:
        parsed = ((column, fill_name(self.table.columns[column])) for column in self.others)
        return {column: name for column, name in parsed if name}

    @cached_property
    def others(self) -> list[int]:
        return [column for column in range(len(self.table.columns)) if column not in self.used]

    def filled(self, column: int) -> list[Any]:
        return [cells[column] for cells in self.rows if not is_blank(cells[column])]

    def tokens(self, column: int) -> list[Token | None]:
        return [parse_token(cells[column]) for cells in self.rows]

    def affixes(self, column: int) -> tuple[str, str]:
        return self.names[column].affixes if column in self.names else ("", "")

    def named(self, role: str, affixes: tuple[str, str]) -> list[int]:
        return [c for c, name in self.names.items() if (name.role, name.affixes) == (role, affixes)]


def confidence_in(cell: Any) -> float | None:
    """Read a share from 0 to 1, which a spreadsheet may have saved as a percentage."""
    if isinstance(cell, float):
        value: float | None = cell
    elif isinstance(cell, str) and cell.strip().endswith("%"):
        percent = number_in(cell.strip()[:-1])
        value = None if percent is None else percent / 100
    else:
        value = number_in(cell)
    return value if value is not None and 0 <= value <= 1 else None


def find_groups(sample: Sample) -> list[Group]:
    """Return the added columns of every label column that has been filled."""
    groups = [{HISTORY: column} for column in sample.others if _holds_tokens(sample, column)]
    # Columns that kept their name or place are taken first, so that no group takes another's.
    for by_content_alone in (False, True):
        for group in groups:
            _complete(sample, group, _taken(groups), by_content_alone)
    groups += _untracked_by_name(sample, _taken(groups))
    return groups or _untracked_by_content(sample)


def could_be_missing_column(sample: Sample, group: Group, groups: Sequence[Group]) -> list[int]:
    """The free columns that hold what one of a group's missing columns would."""
    taken = _taken(groups)
    return [
        column
        for role in {PREDICTION, NEEDS_REVIEW} - set(group)
        for column in sample.others
        if column not in taken and _holds(sample, group, role, column)
    ]


def _taken(groups: Sequence[Group]) -> set[int]:
    return {column for group in groups for column in group.values()}


def _holds_tokens(sample: Sample, column: int) -> bool:
    cells = sample.filled(column)
    is_named = column in sample.names and sample.names[column].role == HISTORY
    if is_named and any(map(is_later_token, cells)):
        raise AutoSeqError(
            f"{sample.table.path} was filled by a later release of autoseq, as its column "
            f"{listing([sample.table.columns[column]])} shows. Upgrade autoseq."
        )
    return is_named or any(map(parse_token, cells))


def _complete(sample: Sample, group: Group, taken: set[int], by_content_alone: bool) -> None:
    """Add the columns that go with a group's tokens. Ours are empty on people's rows."""
    history, tokens = group[HISTORY], sample.tokens(group[HISTORY])
    guesses = sum(token.is_guess for token in tokens if token)
    if not any(tokens):  # they were cleared, so the names must do
        guesses = len(sample.rows)
    most = (guesses + len(sample.rows)) / 2
    place = history - 1
    for role in _BEFORE_HISTORY:
        named = sample.named(role, sample.affixes(history))
        free = (c for c in sample.others if c not in taken and role not in group)
        for column in sorted(free, key=lambda c: (c not in named, c > history, abs(c - history))):
            size, is_named, is_in_place = (
                len(sample.filled(column)),
                column in named,
                column == place,
            )
            if is_named and is_in_place:
                is_ours = role == NEEDS_REVIEW or not size or _holds(sample, group, role, column)
            elif is_named or is_in_place or (by_content_alone and 2 * size >= guesses):
                is_ours = size <= most and _holds(sample, group, role, column)
                is_ours |= is_named and not size
            else:
                is_ours = False
            if is_ours:
                group[role] = column
                taken.add(column)
                break
        place -= group.get(role) == place
    for column in sample.named(REVIEW_REASON, sample.affixes(history)):
        if column > history or folded(sample.table.columns[column]).startswith(OURS):
            group.setdefault(REVIEW_REASON, column)


def _holds(sample: Sample, group: Group, role: str, column: int) -> bool:
    """Whether a column's cells are of the kind that we write in this role."""
    if not (cells := sample.filled(column)):
        return False
    if role == NEEDS_REVIEW:
        return are_mostly_flags(cells)
    if role == CONFIDENCE:
        return all(confidence_in(cell) is not None for cell in cells)
    tokens = list(filter(None, sample.tokens(group[HISTORY])))
    form = tokens[0].form if tokens else AnswerForm.CLASS
    if form is AnswerForm.NUMBER:
        return 2 * sum(number_in(cell) is not None for cell in cells) > len(cells)
    known = {token.answer for token in tokens}
    known |= {answer_of(label, form) for label in sample.labels if label is not None}
    is_named = column in sample.names and sample.names[column].role == PREDICTION
    matches = sum(answer_of(cell, form) in known for cell in cells)
    return matches > 0 if is_named else 2 * matches > len(cells)


def _untracked_by_name(sample: Sample, taken: set[int]) -> Iterator[Group]:
    """The three columns of a table with no tokens."""
    titles = [folded(name) for name in sample.table.columns]
    for affixes in {name.affixes for name in sample.names.values()}:
        predictions, confidences, reviews = (
            [column for column in sample.named(role, affixes) if column not in taken]
            for role in FILL_COLUMNS[:3]
        )
        if not reviews or not predictions:
            continue
        review = max(reviews, key=lambda column: titles[column].count(OURS))
        ours = [column for column in predictions if titles[column].startswith(OURS)]
        prediction = (ours or [c for c in predictions if c < review] or predictions)[-1]
        # Release 0.4.0 wrote into the columns of a `predict` that ran between two fills.
        if titles[prediction].startswith(EARLIER) and _was_filled_since(
            sample, prediction, predictions[-1], review
        ):
            prediction = predictions[-1]
        is_side_by_side = review == prediction + 2 and prediction + 1 in confidences
        if not is_side_by_side and _is_another_tools(sample, prediction):
            continue
        group = {PREDICTION: prediction, NEEDS_REVIEW: review}
        prefixed = [column for column in confidences if titles[column].startswith(OURS)]
        for column in [*prefixed, *[c for c in confidences if c > prediction][:1]]:
            if _are_confidences(sample, column, prediction):
                group.setdefault(CONFIDENCE, column)
        yield group


def _untracked_by_content(sample: Sample) -> list[Group]:
    """Find a column of flags just after one that mostly repeats the labels."""
    for review in sample.others:
        marked = [row for row, cells in enumerate(sample.rows) if not is_blank(cells[review])]
        if not marked or not are_mostly_flags(sample.filled(review)):
            continue
        for prediction in (c for c in (review - 2, review - 1) if c in sample.others):
            roles = {sample.names[c].role for c in (prediction, review) if c in sample.names}
            between = (confidence_in(cell) or 0 for cell in sample.filled(review - 1))
            has_confidence = prediction == review - 2 and any(0 < share < 1 for share in between)
            has_answers = not any(is_blank(sample.rows[row][prediction]) for row in marked)
            is_likely = (roles or has_confidence) and has_answers
            if is_likely and _agreement(sample, marked, prediction) > 0.5:
                group = {PREDICTION: prediction, NEEDS_REVIEW: review}
                if has_confidence and _are_confidences(sample, review - 1, prediction):
                    group[CONFIDENCE] = review - 1
                return [group]
    return []


def _was_filled_since(sample: Sample, old: int, new: int, review: int) -> bool:
    """`predict` answers every row, where `fill` leaves the user's own rows empty."""
    rows = [row for row, label in enumerate(sample.labels) if label is not None]
    unfilled = [r for r in rows if all(is_blank(sample.rows[r][c]) for c in (old, review))]
    if unfilled:
        return all(is_blank(sample.rows[row][new]) for row in unfilled)
    return _agreement(sample, rows, new) > _agreement(sample, rows, old)


def _agreement(sample: Sample, rows: Sequence[int], column: int) -> float:
    form = AnswerForm.SEVERAL
    same = (
        answer_of(sample.labels[row], form) == answer_of(sample.rows[row][column], form)
        for row in rows
    )
    return sum(same) / max(1, len(rows))


def _is_another_tools(sample: Sample, prediction: int) -> bool:
    """Our predictions stand on no row that came labelled, and are copied to the label column."""
    pairs = zip(sample.labels, sample.rows, strict=True)
    kinds = {(label is None, is_blank(cells[prediction])) for label, cells in pairs}
    return (True, False) in kinds and (False, True) not in kinds


def _are_confidences(sample: Sample, column: int, prediction: int) -> bool:
    return all(
        not is_blank(cells[prediction]) and confidence_in(cells[column]) is not None
        for cells in sample.rows
        if not is_blank(cells[column])
    )
