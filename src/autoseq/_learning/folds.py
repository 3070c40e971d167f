"""Which rows a head learns from, and which then validate it."""

import random
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

FOLDS = 5
# More dev rows than this would slow a fit without changing its choices.
DEV_ROWS = 256


@dataclass(frozen=True)
class Folds:
    train: list[int]
    validation: list[int]
    fold_of_row: np.ndarray  # [validation rows]
    # Rows with an earlier row's text and label. A label filled down a column teaches only once.
    repeats: frozenset[int] = frozenset()

    @property
    def distinct_train(self) -> list[int]:
        return [row for row in self.train if row not in self.repeats]

    @property
    def is_distinct(self) -> np.ndarray:
        """[validation rows]: false for the repeats."""
        return np.array([row not in self.repeats for row in self.validation], dtype=bool)

    @property
    def has_dev_rows(self) -> bool:
        return set(self.train).isdisjoint(self.validation)

    def splits(self) -> Iterator[tuple[list[int], np.ndarray]]:
        """The rows to learn from, and which of the validation rows they leave out."""
        for fold in np.unique(self.fold_of_row):
            left_out = self.fold_of_row == fold
            rows = set(self.distinct_train) - set(np.array(self.validation)[left_out].tolist())
            yield sorted(rows), left_out


def make_folds(
    train: Sequence[int],
    dev: Sequence[int],
    labels: Sequence[int],
    least_rows: int = 2,
    texts: Sequence[Hashable] | None = None,
    repeats: frozenset[int] = frozenset(),
) -> Folds:
    """Dev rows validate if there are any, and otherwise the rows of classes with `least_rows`.

    Rows with equal `texts` share a fold and count once, so that no row validates its own copy.
    """
    keys = range(len(labels)) if texts is None else texts
    sizes = Counter(label for label, _ in {(labels[row], keys[row]) for row in train})
    validation = list(dev) or [row for row in train if sizes[labels[row]] >= least_rows]
    turns, fold_of_text = Counter[int](), dict[Hashable, int]()
    for row in validation:
        if keys[row] not in fold_of_text:
            fold_of_text[keys[row]] = turns[labels[row]] % FOLDS
            turns[labels[row]] += 1
    folds = [fold_of_text[keys[row]] for row in validation]
    return Folds(list(train), validation, np.array(folds, dtype=int), repeats)


def round_robin_by_class(rows: Sequence[int], labels: Sequence[int], seed: int) -> list[int]:
    """The rows shuffled so that every class gets one before any gets another."""
    seen: Counter[int] = Counter()
    turn = {}
    for row in random.Random(seed).sample(list(rows), len(rows)):
        turn[row] = seen[labels[row]]
        seen[labels[row]] += 1
    return sorted(turn, key=turn.__getitem__)
