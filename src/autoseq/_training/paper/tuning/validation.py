"""Which rows validate, and the rules that choose a trial by its results on them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._learning.folds import DEV_ROWS, round_robin_by_class
from autoseq._training.job import Job
from autoseq._training.paper.presets import PRESETS
from autoseq._training.paper.tuning.calibration import Calibration

# By how many standard errors a loss must be lower to overturn the standing choice.
CLEAR_LEAD = 2.0

# From which rows are right and their losses, both [trials, rows], to the index of a trial.
Rule = Callable[[np.ndarray, np.ndarray], int]


@dataclass(frozen=True)
class Partition:
    """Indices among the training rows, which are followed by any dev rows that were given."""

    train: list[int]
    validation: list[int]
    # What the final model learns from: `train`, and the validation rows if they were taken from it.
    final: list[int]

    @property
    def learns_validation_rows(self) -> bool:
        return self.final != self.train


def partition_of(job: Job) -> Partition:
    every_dev_row = PRESETS[job.settings.preset].follows_paper
    return partition_rows(
        job.rows.labels, training_rows=len(job.train), seed=job.seed, every_dev_row=every_dev_row
    )


def partition_rows(
    labels: Sequence[int], *, training_rows: int, seed: int, every_dev_row: bool
) -> Partition:
    """The dev rows validate or, where there are none, a quarter of each class."""
    everything = list(range(training_rows))
    if given := list(range(training_rows, len(labels))):
        if not every_dev_row and len(given) > DEV_ROWS:
            given = round_robin_by_class(given, labels, seed)[:DEV_ROWS]
        return Partition(train=everything, validation=given, final=everything)
    sizes = Counter(labels)
    quota = {label: max(size // 4, 1) if size > 1 else 0 for label, size in sizes.items()}
    validation: list[int] = []
    for row in round_robin_by_class(everything, labels, seed):
        if quota[labels[row]] and len(validation) < max(DEV_ROWS, len(sizes)):
            quota[labels[row]] -= 1
            validation.append(row)
    train = sorted(set(everything) - set(validation))
    return Partition(train=train, validation=validation, final=everything)


@dataclass(frozen=True)
class ValidationResult:
    right: np.ndarray  # [rows]
    losses: np.ndarray  # [rows]
    # Only where there are classes. The logits are [rows, classes], and out of fold.
    logits: np.ndarray | None = None
    calibration: Calibration | None = None


def most_accurate(right: np.ndarray, losses: np.ndarray) -> int:
    """The paper's rule, with ties going to the lower loss."""
    return int(np.lexsort((losses.sum(1), -right.sum(1)))[0])


def first_unless_beaten(right: np.ndarray, losses: np.ndarray) -> int:
    """The first trial, unless another's loss is clearly lower. A small lead is mostly noise."""
    rows = losses.shape[1]
    if rows < 2:
        return 0
    gains = losses[0] - losses
    lead = gains.mean(1) - CLEAR_LEAD * gains.std(1, ddof=1) / np.sqrt(rows)
    return int(lead.argmax())


def first_unless_less_accurate(right: np.ndarray, losses: np.ndarray) -> int:
    """The first trial, unless another gets clearly more rows right."""
    return first_unless_beaten(right, 1.0 - right)


def readable_unless_beaten(
    more_readable: Mapping[int, int], right: np.ndarray, losses: np.ndarray
) -> int:
    """`first_unless_beaten`, whose winner must also clearly beat a mapping that reads better."""
    winner = first_unless_beaten(right, losses)
    pair = [more_readable.get(winner, winner), winner]
    return pair[first_unless_beaten(right[pair], losses[pair])]


def choose(trials: Sequence[ValidationResult], rule: Rule) -> int:
    return rule(np.stack([t.right for t in trials]), np.stack([t.losses for t in trials]))


def right_out_of_sample(trials: Sequence[ValidationResult], rule: Rule) -> np.ndarray:
    """Whether each row is right under the trial that the other rows would choose.

    That is free of the optimism of choosing and scoring on the same row.
    """
    right, losses = np.stack([t.right for t in trials]), np.stack([t.losses for t in trials])
    rows = np.arange(right.shape[1])
    chosen = [rule(np.delete(right, row, 1), np.delete(losses, row, 1)) for row in rows]
    return right[chosen, rows]
