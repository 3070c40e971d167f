"""Which rows train and which judge."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autoseq._core.errors import listing, warn
from autoseq._data.examples import Examples

# More rows than this would slow the choice of a mapping without changing it.
DEV_ROWS = 256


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


def in_turns(rows: Sequence[int], labels: Sequence[int], seed: int) -> list[int]:
    """The rows shuffled so that every class gets one before any gets another."""
    seen: Counter[int] = Counter()
    turn = {}
    for row in random.Random(seed).sample(list(rows), len(rows)):
        turn[row] = seen[labels[row]]
        seen[labels[row]] += 1
    return sorted(turn, key=turn.__getitem__)


def warn_of_lone_rows(train: Examples, dev: Examples | None) -> None:
    judged = set(dev.labels) if dev else set()
    sizes = Counter(train.labels)
    if lone := [train.classes[c] for c, size in sizes.items() if size == 1 and c not in judged]:
        warn(
            f"Only one row for {listing(lone)}. It is trained on, but such a class could not be "
            "validated. Label a few more."
        )
