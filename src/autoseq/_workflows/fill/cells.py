"""The cells that one label column gets: labels, review marks and tokens."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from autoseq._data.class_names import class_finder
from autoseq._data.examples import Selection
from autoseq._data.history import Status
from autoseq._data.history.tokens import AnswerForm, Kind, Token, answer_of, column_mark
from autoseq._tables.added_columns import (
    EARLIER,
    FILL_COLUMNS,
    NEEDS_REVIEW,
    OURS,
    REVIEW_REASON,
    fill_name,
    free_name,
)
from autoseq._tables.cells import folded
from autoseq._workflows.fill.checks import Draws
from autoseq._workflows.fill.class_columns import ClassColumns
from autoseq._workflows.fill.column import Assignment, LabelColumn, Supply
from autoseq._workflows.opinion.consulting import Consultation
from autoseq._workflows.other import as_code


class Guess(NamedTuple):
    """The model's answer to a text. With no prediction, the model could not read it."""

    prediction: Any = None
    confidence: float | None = None
    needs_review: bool | None = None
    # For a row with several labels, which of them are in doubt.
    reason: str | None = None


class RowCells(NamedTuple):
    added: list[Any]
    # New labels, by the index of the table's column.
    changed: dict[int, Any]
    is_marked: bool
    # The 0/1 cells, which follow `added` and are never coloured.
    by_class: Sequence[int | None] = ()


@dataclass(frozen=True)
class FilledCells:
    column: LabelColumn
    # Whether other label columns are filled in the same run.
    is_one_of_several: bool
    has_reasons: bool
    class_columns: ClassColumns
    # Its answers take one more column.
    consultation: Consultation | None = None

    @cached_property
    def names(self) -> dict[str, str]:
        """The names of the review columns in this table, by role."""
        labelling = self.column.labelling
        titles, found = labelling.table.columns, labelling.fill_columns.by_role
        taken = [name for place, name in enumerate(titles) if place not in found.values()]
        names = {}
        for role in FILL_COLUMNS:
            if role in found and not self._takes_new_name(titles[found[role]], role):
                names[role] = titles[found[role]]
            elif role != REVIEW_REASON or self.has_reasons or role in found:
                names[role] = free_name(self.usual_name(role), taken)
        return names

    @property
    def renamed(self) -> dict[int, str]:
        labelling = self.column.labelling
        places = labelling.fill_columns.by_role.items()
        titles = labelling.table.columns
        renamed = {c: self.names[role] for role, c in places if titles[c] != self.names[role]}
        return renamed | self.class_columns.renamed

    @property
    def added(self) -> list[str]:
        """The label columns come first, if the table has none yet."""
        labelling = self.column.labelling
        labels = [] if labelling.label_columns else labelling.label_names
        asked = [self.consultation.column] if self.consultation else []
        return [*labels, *self.names.values(), *asked, *self.class_columns.names]

    def usual_name(self, role: str) -> str:
        """`prediction`, or `Topic_prediction` where another label column has one too."""
        labelling = self.column.labelling
        found, titles = labelling.fill_columns, labelling.table.columns
        review = "" if found.needs_review is None else titles[found.needs_review]
        before, has_name, after = review.removeprefix(EARLIER).partition(NEEDS_REVIEW)
        if has_name and (before not in ("", OURS) or after):
            return before + role + after  # as a join has named the others
        if self.is_one_of_several or (found.others and not has_name):
            return f"{self.column.name}_{role}"
        return role

    def rows(
        self,
        assignments: Sequence[Assignment],
        guesses: Mapping[int, Guess],
        draws: Draws,
        run: str,
    ) -> Iterator[RowCells]:
        """`guesses` are by row number."""
        mark = column_mark(self.column.labelling.label_names)
        labels = [
            guesses.get(row.number, Guess()).prediction if supply is Supply.MODEL else label
            for row, supply, label, _ in assignments
        ]
        class_cells = self.class_columns.rows(labels)
        for (row, supply, _, selection), label in zip(assignments, labels, strict=True):
            guess = guesses.get(row.number, Guess())
            token = None
            if label is not None:
                token = Token(
                    _kind(supply, selection, guess, self._form),
                    self._form,
                    mark,
                    run,
                    row.text_key or 0,
                    answer_of(label, self._form),
                    draws.eligible_for[row.number],
                    draws.drawn.get(row.number),
                ).spelt()
            prediction = self._as_the_user_types(guess.prediction)
            review = [prediction, guess.confidence, guess.needs_review, token, guess.reason]
            # A guess whose text is gone is cleared, or it would pass for the user's label.
            is_written = supply is not Supply.KEPT and (
                label is not None or row.status is not Status.OPEN
            )
            asked = [self.consultation.answer(row.text)] if self.consultation else []
            cells = self._cells(label, is_written, [*review[: len(self.names)], *asked], guess)
            yield cells._replace(by_class=next(class_cells))

    def _cells(self, label: Any, is_written: bool, review: list[Any], guess: Guess) -> RowCells:
        labelling = self.column.labelling
        names, columns = labelling.label_names, labelling.label_columns
        if len(names) > 1 and is_written and label is not None:
            chosen = set(map(self._find_tick, label))
            cells: list[Any] = [int(index in chosen) for index in range(len(names))]
        else:
            cells = [self._as_the_user_types(label) if is_written else None] * len(names)
        changed = dict(zip(columns, cells, strict=False)) if is_written else {}
        return RowCells([*([] if columns else cells), *review], changed, bool(guess.needs_review))

    def _takes_new_name(self, name: str, role: str) -> bool:
        """`predict` puts a word before our names. A name that the user chose stays."""
        parts = fill_name(name)
        is_plain = name in (role, OURS + role)
        was_set_aside = folded(name).startswith(EARLIER) and parts is not None
        return was_set_aside or (is_plain and self.is_one_of_several)

    @cached_property
    def _form(self) -> AnswerForm:
        task = self.column.job.task
        if not task.has_classes:
            return AnswerForm.NUMBER
        return AnswerForm.SEVERAL if task.several_labels else AnswerForm.CLASS

    @cached_property
    def _find_tick(self) -> Any:
        return class_finder(self.column.labelling.label_names)

    def _as_the_user_types(self, label: Any) -> Any:
        """A workbook's codes are read as text, and go back as the numbers that they were."""
        numbers, has_words = self._numeric_labels
        if not numbers or label is None:
            return label
        return numbers.get(folded(label), label if has_words else as_code(label))

    @cached_property
    def _numeric_labels(self) -> tuple[dict[str, Any], bool]:
        """The user's labels that are numbers, by their spelling, and whether others are text."""
        if not self.column.job.task.one_label:
            return {}, False
        labels = [row.label for row in self.column.rows if row.is_users_label]
        labels += self.column.carry_over.rows.cells if self.column.carry_over else []
        numbers = {folded(label): label for label in labels if isinstance(label, int | float)}
        return numbers, any(isinstance(label, str) for label in labels)


def _kind(supply: Supply, selection: Selection | None, guess: Guess, form: AnswerForm) -> Kind:
    if supply is Supply.REPEATED:
        return Kind.REPEATED
    if supply is not Supply.MODEL:
        return Kind.GIVEN if selection is Selection.GIVEN else Kind.PICKED
    if guess.confidence is None and form is not AnswerForm.NUMBER:
        return Kind.OTHER_GUESS
    return Kind.MARKED_GUESS if guess.needs_review else Kind.GUESS
