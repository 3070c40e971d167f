"""The ways in which people label a table, each as the rows that end up labelled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from autoseq._data.examples import Check, Examples, Selection
from autoseq._learning.recipe import RECIPE, Recipe
from autoseq._model.backbone import unit_length
from autoseq._model.predictions import Predictions
from autoseq._training.auto.lesson import Lesson
from autoseq._trust import picking
from stored_features import StoredTask

TABLE_ROWS, FIRST_LABELS, CHECKS = 600, 32, 50


@dataclass(frozen=True)
class Labelled:
    """Rows of the task, by how they came to be labelled. Labels are always the true ones."""

    given: list[int]
    picked: list[int] = field(default_factory=list)
    # One draw of random checks in its order, those of them that were answered, and from how many.
    drawn: list[int] = field(default_factory=list)
    answered: list[int] = field(default_factory=list)
    population: int = 0

    @property
    def rows(self) -> list[int]:
        return self.given + self.picked + self.answered


@dataclass(frozen=True)
class Fill:
    rows: list[int]
    examples: Examples
    lesson: Lesson
    blank: list[int]
    predictions: Predictions
    right: np.ndarray


@dataclass(frozen=True)
class Sheet:
    """A random table of a task's rows, and a person who labels it."""

    task: StoredTask
    seed: int
    recipe: Recipe = RECIPE
    fixed_rows: list[int] | None = None

    @cached_property
    def rows(self) -> list[int]:
        return self.fixed_rows or self.dice().permutation(self.task.size)[:TABLE_ROWS].tolist()

    def dice(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def fill(self, labelled: Labelled, quick: bool = False) -> Fill:
        task, rows = self.task, labelled.rows
        blank = [row for row in self.rows if row not in rows]
        selections = [Selection.GIVEN] * len(labelled.given)
        selections += [Selection.PICKED] * len(labelled.picked)
        selections += [Selection.RANDOM] * len(labelled.answered)
        chance = len(labelled.drawn) / max(1, labelled.population)
        checks = [
            Check(task.texts[row], "draw", order, chance, rows.index(row) if row in rows else None)
            for order, row in enumerate(labelled.drawn)
        ]
        examples = replace(task.examples(rows), selections=selections, checks=checks)
        lesson = task.learn(examples, rows, blank, self.recipe, quick)
        predictions = lesson.predict(task.read(blank))
        answers = zip(predictions.answers(), blank, strict=True)
        right = np.array([_same(answer, task.labels[row]) for answer, row in answers])
        return Fill(rows, examples, lesson, blank, predictions, right)

    @cached_property
    def start(self) -> list[int]:
        return self._top(self.rows, FIRST_LABELS)

    @cached_property
    def first_fill(self) -> Fill:
        return self.fill(Labelled(self.start))

    def random(self) -> Labelled:
        return Labelled(self._top(self.rows, 64))

    def some_of_each(self) -> Labelled:
        groups = self._by_class()
        each = 16 if len(groups) < 8 else 8
        return Labelled([row for rows in groups for row in rows[: min(each, len(rows) // 2 + 1)]])

    def filled_down(self) -> Labelled:
        return Labelled(self.start + self.dice().choice(self.task.no_answers, 100).tolist())

    def near_copies(self) -> Labelled:
        return Labelled(self.start + list(self.task.near_copies))

    def sorted_by_text(self) -> Labelled:
        rows = sorted(self.rows, key=lambda row: self.task.texts[row], reverse=self.seed % 2 == 1)
        return Labelled(self._top(rows, 50))

    def sorted_by_length(self) -> Labelled:
        sign = (-1) ** self.seed
        rows = sorted(self.rows, key=lambda row: sign * len(self.task.texts[row][0]))
        return Labelled(self._top(rows, 50))

    def sorted_by_topic(self) -> Labelled:
        """As by a column of products: the rows that are nearest to a random one come first."""
        order = np.argsort(-self._directions @ self._directions[0])
        return Labelled(self._top([self.rows[place] for place in order], 50))

    def other_shares(self) -> Labelled:
        """Half of the table, with some classes up to six times as likely to be labelled."""
        groups, rng = self._by_class(), self.dice()
        odds = rng.permutation(np.geomspace(1, 6, len(groups)))
        chances = np.repeat(odds, [len(rows) for rows in groups])
        rows = rng.choice(
            np.concatenate(groups), len(self.rows) // 2, False, chances / chances.sum()
        )
        return Labelled(rows.tolist())

    def ok_only(self) -> Labelled:
        """Reads the top half of the filled rows, and types ok beside the right ones."""
        fill = self.first_fill
        half = len(fill.blank) // 2
        return Labelled(self.start, np.compress(fill.right[:half], fill.blank).tolist())

    def least_sure(self, count: int = 50) -> Labelled:
        order = np.argsort(self.first_fill.predictions.confidence)[:count]
        return Labelled(self.start, [self.first_fill.blank[place] for place in order])

    def least_sure_half(self) -> Labelled:
        return self.least_sure(len(self.first_fill.blank) // 2)

    def page(self) -> Labelled:
        """80 labels, of which a third are for random rows."""
        drawn = self._top(self.rows, 27)
        labelled = Labelled([], [], drawn, drawn, len(self.rows))
        for _ in range(3):
            fill = self.fill(labelled, quick=True)
            doubts = fill.predictions.task.doubt(fill.predictions.probabilities)
            points = self._directions_of(fill.blank), self._directions_of(labelled.rows)
            picks = [fill.blank[place] for place in picking.pick(doubts, *points, 18)]
            labelled = replace(labelled, picked=labelled.picked + picks)
        return labelled

    def checks(self, given: list[int] | None = None) -> Labelled:
        given = given or self.sorted_by_text().given
        blank = [row for row in self.rows if row not in given]
        drawn = self.dice().choice(blank, CHECKS, replace=False).tolist()
        return Labelled(given, [], drawn, drawn, len(blank))

    def checks_and_least_sure(self) -> Labelled:
        labelled = self.checks(self.start)
        picked = [row for row in self.least_sure(100).picked if row not in labelled.drawn]
        return replace(labelled, picked=picked)

    def top_half_of_checks(self) -> Labelled:
        """In a sheet that is sorted by confidence, the surest first."""
        labelled, fill = self.checks(self.start), self.first_fill
        confidence = dict(zip(fill.blank, fill.predictions.confidence, strict=True))
        return replace(labelled, answered=sorted(labelled.drawn, key=confidence.get)[CHECKS // 2 :])

    def right_checks_only(self) -> Labelled:
        labelled, fill = self.checks(self.start), self.first_fill
        right = set(np.compress(fill.right, fill.blank).tolist())
        return replace(labelled, answered=[row for row in labelled.drawn if row in right])

    def _top(self, rows: Sequence[int], count: int) -> list[int]:
        """Goes on until two classes have two rows each, since a fit needs them."""
        while sum(len(group) > 1 for group in self._by_class(rows[:count])) < 2:
            count += 1
        return list(rows[:count])

    def _by_class(self, rows: Sequence[int] | None = None) -> list[list[int]]:
        groups: dict[str, list[int]] = {}
        for row in self.rows if rows is None else rows:
            groups.setdefault(str(self.task.labels[row]), []).append(row)
        return list(groups.values())

    @cached_property
    def _directions(self) -> np.ndarray:
        vectors = self._directions_of(self.rows)
        return unit_length(vectors - vectors.mean(0))

    def _directions_of(self, rows: list[int]) -> np.ndarray:
        return next(found for key, found in self.task.features.items() if key[1] == "sentence")[
            rows
        ]


def _same(answer: str | list[str], label: str | list[str]) -> bool:
    return set(answer) == set(label) if isinstance(label, list) else answer == label


HABITS: dict[str, Callable[[Sheet], Labelled]] = {
    "64 random labels": Sheet.random,
    "16 labels a class": Sheet.some_of_each,
    "N/A filled down": Sheet.filled_down,
    "Near copies filled down": Sheet.near_copies,
    "Top of a sheet sorted by text": Sheet.sorted_by_text,
    "Top of a sheet sorted by length": Sheet.sorted_by_length,
    "Top of a sheet sorted by topic": Sheet.sorted_by_topic,
    "300 labels with other shares": Sheet.other_shares,
    "`ok` beside only the right guesses": Sheet.ok_only,
    "The 50 least sure reviewed": Sheet.least_sure,
    "The less sure half reviewed": Sheet.least_sure_half,
    "The page's picks": Sheet.page,
    "50 checks, after a sorted sheet's top": Sheet.checks,
    "50 checks, and the least sure reviewed": Sheet.checks_and_least_sure,
    "Only the top half of the checks": Sheet.top_half_of_checks,
    "Only the right checks": Sheet.right_checks_only,
}
