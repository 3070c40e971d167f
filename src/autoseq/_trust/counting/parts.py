"""A table's rows, summed by group and by who answered them.

Every array of classes here ends in one more column, for the rows that are left out of the base.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoseq._trust.counting.shares import Totals, divided

# Rows whose probabilities are kept: of the whole table, and of all the groups together.
SAMPLE_ROWS, GROUP_SAMPLE_ROWS = 5000, 30_000
CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Rows:
    """One entry in each array for each row of the table."""

    # Positive, with a mean of 1.
    weights: np.ndarray
    # From 0, or -1 for a row in no group.
    groups: np.ndarray
    is_labelled: np.ndarray
    # The rows that the random checks were drawn from. None is, if there are no checks.
    in_frame: np.ndarray
    # The rows that fit no class.
    is_apart: np.ndarray

    @cached_property
    def is_guessed(self) -> np.ndarray:
        """The rows whose classes are estimated from the model's answers.

        The checks stand for their whole frame, and not for what is left of it once people have
        reviewed the rows of their choice. So a label in the frame only bounds the estimate.
        """
        return self.in_frame | ~(self.is_labelled | self.is_apart)


@dataclass(frozen=True)
class Parts:
    """The whole table, or one group. `settled`, `guessed` and `apart` share out its rows."""

    # People's labels: all of them, and those outside the frame.
    labelled: Totals
    settled: Totals
    # The model's answers.
    guessed: Totals
    frame: Totals
    apart: Totals

    @property
    def rows(self) -> int:
        return self.settled.rows + self.guessed.rows + self.apart.rows

    @property
    def weight(self) -> float:
        return self.settled.weight + self.guessed.weight + self.apart.weight

    @property
    def effective_rows(self) -> float:
        """How many rows of equal weight would be as informative (Kish)."""
        parts = self.settled, self.guessed, self.apart
        return self.weight**2 / sum(part.squared_weight for part in parts)

    @property
    def open_rows(self) -> int:
        return self.rows - self.labelled.rows

    def share_of(self, part: Totals) -> float:
        return part.weight / self.weight

    @cached_property
    def class_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """[classes]: the mean weight of each class's rows, and that mean weighted by itself."""
        parts = (self.settled, self.guessed) if self.open_rows else (self.labelled,)
        weighted = np.sum([part.weight * part.mean for part in parts], 0)
        plain = divided(weighted, np.sum([part.plain_sum for part in parts], 0))
        heavy = divided(np.sum([part.heavy_sum for part in parts], 0), weighted)
        return (
            np.where(plain > 0, plain, self.weight / self.rows),
            np.where(heavy > 0, heavy, self.weight / self.effective_rows),
        )


@dataclass(frozen=True)
class Answers:
    """Each array is [rows, classes], and may be mapped from a file."""

    probabilities: np.ndarray
    chosen: np.ndarray
    # People's labels.
    truth: np.ndarray


def sum_parts(rows: Rows, answers: Answers) -> list[Parts]:
    """The whole table's, followed by each group's."""
    labels, guesses = (answers.truth, answers.truth), (answers.probabilities, answers.chosen)
    parts = (
        _totals(rows, rows.is_labelled, *labels),
        _totals(rows, rows.is_labelled & ~rows.in_frame, *labels),
        _totals(rows, rows.is_guessed, *guesses, is_sampled=True),
        _totals(rows, rows.in_frame, *guesses),
        _totals(rows, rows.is_apart, *guesses),
    )
    return list(map(Parts, *parts))


def _totals(
    rows: Rows,
    is_member: np.ndarray,
    probabilities: np.ndarray,
    chosen: np.ndarray,
    is_sampled: bool = False,
) -> list[Totals]:
    members, groups = np.flatnonzero(is_member), int(rows.groups.max()) + 1
    # The last cell is for the rows in no group.
    cells = rows.groups % (groups + 1)
    sums = np.zeros((groups + 1, 5, probabilities.shape[1]))
    for start in range(0, len(members), CHUNK_ROWS):
        chunk = members[start : start + CHUNK_ROWS]
        weights, found = rows.weights[chunk, None], probabilities[chunk].astype(float)
        terms = weights * chosen[chunk], weights * found, weights * found**2, found
        np.add.at(sums, cells[chunk], np.stack([*terms, weights**2 * found], 1))
    powers = (rows.weights[members] ** power for power in range(3))
    sizes = np.column_stack([np.bincount(cells[members], power, groups + 1) for power in powers])
    order = np.random.default_rng(0).permutation(members) if is_sampled else members[:0]
    samples = [order[cells[order] == g][: GROUP_SAMPLE_ROWS // groups] for g in range(groups)]

    def totals(size: np.ndarray, summed: np.ndarray, sample: np.ndarray) -> Totals:
        count, weight, squared_weight = size.tolist()
        predicted, mean, squares = divided(summed[:3], weight)
        return Totals(
            round(count),
            weight,
            squared_weight,
            predicted,
            mean,
            variance=np.maximum(squares - mean**2, 0),
            plain_sum=summed[3],
            heavy_sum=summed[4],
            sample=np.array(probabilities[sample], float),
            sample_weights=rows.weights[sample],
        )

    whole = totals(sizes.sum(0), sums.sum(0), order[:SAMPLE_ROWS])
    return [whole, *map(totals, sizes, sums, samples)]
