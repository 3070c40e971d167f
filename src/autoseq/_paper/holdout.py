"""Which rows train and which judge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autoseq._learning.folds import DEV_ROWS, in_turns


@dataclass(frozen=True)
class Holdout:
    """Places among the training rows, which are followed by any dev rows that were given."""

    train: list[int]
    dev: list[int]
    # What the final model learns from: `train`, and the dev rows if they were taken from it.
    final: list[int]


def hold_out(labels: Sequence[int], training_rows: int, seed: int, every_dev_row: bool) -> Holdout:
    everything = list(range(training_rows))
    if given := list(range(training_rows, len(labels))):
        if not every_dev_row and len(given) > DEV_ROWS:
            given = in_turns(given, labels, seed)[:DEV_ROWS]
        return Holdout(everything, given, everything)
    sizes = Counter(labels)
    quota = {label: max(size // 4, int(size > 1)) for label, size in sizes.items()}
    held: list[int] = []
    for row in in_turns(everything, labels, seed):
        if quota[labels[row]] and len(held) < max(DEV_ROWS, len(sizes)):
            quota[labels[row]] -= 1
            held.append(row)
    return Holdout(sorted(set(everything) - set(held)), held, everything)
