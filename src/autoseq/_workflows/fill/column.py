"""One label column of a table that is being filled, and what goes into each of its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._data.carry_over import CarryOver
from autoseq._data.examples import Label, Selection
from autoseq._data.history import text_key
from autoseq._data.labelling import Labelling, LabellingRow
from autoseq._training.job import Job
from autoseq._workflows.opinion.consulting import Ask

MOST_CHECKS = 10_000

# Labels that the user gave outside the table, by row number. None takes a row's label away.
Relabelled = Mapping[int, Sequence[Label] | None]


@dataclass(frozen=True)
class FillOptions:
    # The share of the rows that are not marked for review that should be right.
    precision: float = 0.9
    # The answer for rows that fit no class.
    other: Label | None = None
    # A folder for the model, and whether it holds the labelled texts.
    save: Path | None = None
    keep_text: bool = False
    # How many filled rows to draw at random for the user to answer.
    check: int = 0
    # Whether to add a 0/1 column for each class.
    class_columns: bool = False
    # The chat model that gives a second opinion. With none, no text leaves the machine.
    ask: Ask | None = None

    def __post_init__(self) -> None:
        if type(self.check) is not int or not 0 <= self.check <= MOST_CHECKS:
            raise AutoSeqError(
                f"{option('check')} needs a whole number from 0 to {MOST_CHECKS:,}, as in 50, not "
                f"{listing([self.check])}."
            )


class Supply(Enum):
    """Where a row's label comes from."""

    # It is a person's, and stays in its cell.
    KEPT = auto()
    # A person gave it on the labelling page.
    RELABELLED = auto()
    CARRIED = auto()
    # A person gave it to the same text in another row.
    REPEATED = auto()
    MODEL = auto()
    NO_TEXT = auto()


class Assignment(NamedTuple):
    row: LabellingRow
    supply: Supply
    # For a person's label.
    label: Any = None
    selection: Selection | None = None


@dataclass(frozen=True)
class LabelColumn:
    job: Job
    labelling: Labelling
    carry_over: CarryOver | None = None

    @property
    def name(self) -> str:
        """Columns of ticks go by the first one's name."""
        return self.labelling.label_names[0]

    @cached_property
    def rows(self) -> list[LabellingRow]:
        return [row for row in self.labelling.rows() if row.number not in self.labelling.rejected]

    @cached_property
    def disputed(self) -> set[int]:
        """The numbers of the rows that have no person's label, because people disagree."""
        numbers = self.carry_over.disputed if self.carry_over else set()
        return {
            row.number
            for row in self.rows
            if not row.is_users_label
            and (row.number in numbers or len(self._examples_by_text.get(row.text_key, ())) > 1)
        }

    def assignments(self, relabelled: Relabelled) -> list[Assignment]:
        return [self._assignment(row, relabelled) for row in self.rows]

    def _assignment(self, row: LabellingRow, relabelled: Relabelled) -> Assignment:
        examples = self._examples_by_text.get(row.text_key, [])
        if (given := relabelled.get(row.number)) is not None:
            selection = self._selection(examples[0]) if examples else Selection.PICKED
            label = list(given) if self.job.task.several_labels else given[0]
            return Assignment(row, Supply.RELABELLED, label, selection)
        if row.number not in relabelled:
            if row.is_users_label:
                return Assignment(row, Supply.KEPT, row.label, row.selection)
            if self.carry_over and (example := self.carry_over.carried.get(row.number)) is not None:
                return Assignment(
                    row, Supply.CARRIED, self._label(example), self._selection(example)
                )
            if len(examples) == 1 and row.number not in self.disputed:
                return Assignment(row, Supply.REPEATED, self._label(examples[0]))
        return Assignment(row, Supply.MODEL if row.text else Supply.NO_TEXT)

    @cached_property
    def _examples_by_text(self) -> dict[int | None, list[int]]:
        """For each text that people have labelled, one example of each answer that they gave."""
        train, found = self.job.train, dict[int | None, dict[Any, int]]()
        for example, (text, target) in enumerate(zip(train.texts, train.targets, strict=True)):
            found.setdefault(text_key(text), {}).setdefault(target, example)
        return {key: list(examples.values()) for key, examples in found.items()}

    def _label(self, example: int) -> Any:
        train = self.job.train
        target = train.targets[example]
        if train.span:
            return int(target) if target.is_integer() else target
        if train.several_labels:
            return [train.classes[index] for index in target]
        return train.classes[target]

    def _selection(self, example: int) -> Selection:
        selections = self.job.train.selections
        return selections[example] if selections else Selection.GIVEN
