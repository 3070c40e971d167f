"""Which rows a head learns from, and which then judge it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

FOLDS = 5


@dataclass(frozen=True)
class Folds:
    train: list[int]
    judged: list[int]
    fold_of_judged: np.ndarray

    @property
    def has_dev_rows(self) -> bool:
        return set(self.train).isdisjoint(self.judged)

    def splits(self) -> Iterator[tuple[list[int], np.ndarray]]:
        """The rows to learn from, and which of the judged rows they leave out."""
        for fold in np.unique(self.fold_of_judged):
            left_out = self.fold_of_judged == fold
            yield sorted(set(self.train) - set(np.array(self.judged)[left_out].tolist())), left_out


def make_folds(train: Sequence[int], dev: Sequence[int], labels: Sequence[int]) -> Folds:
    """Dev rows judge if there are any, and otherwise every row whose class has another."""
    sizes, turns = Counter(labels[row] for row in train), Counter[int]()
    judged = list(dev) or [row for row in train if sizes[labels[row]] > 1]
    folds = []
    for row in judged:
        folds.append(turns[labels[row]] % FOLDS)
        turns[labels[row]] += 1
    return Folds(list(train), judged, np.array(folds, dtype=int))
