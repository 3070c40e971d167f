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
    """Places in `rows`, which holds the training rows and then any dev rows that were given."""

    rows: Examples
    train: list[int]
    dev: list[int]
    # What the final model learns from: `train`, and the dev rows if they were taken from it.
    final: list[int]


def hold_out(train: Examples, dev: Examples | None, seed: int, every_dev_row: bool) -> Holdout:
    everything = list(range(len(train)))
    if dev is not None:
        rows = joined(train, dev)
        given = list(range(len(train), len(rows)))
        if not every_dev_row and len(given) > DEV_ROWS:
            given = in_turns(given, rows.labels, seed)[:DEV_ROWS]
        return Holdout(rows, everything, given, everything)
    sizes = Counter(train.labels)
    quota = {label: max(size // 4, int(size > 1)) for label, size in sizes.items()}
    held: list[int] = []
    for row in in_turns(everything, train.labels, seed):
        if quota[train.labels[row]] and len(held) < max(DEV_ROWS, len(sizes)):
            quota[train.labels[row]] -= 1
            held.append(row)
    return Holdout(train, sorted(set(everything) - set(held)), held, everything)


def joined(train: Examples, dev: Examples | None) -> Examples:
    if dev is None:
        return train
    return Examples(train.fields, train.texts + dev.texts, train.classes, train.labels + dev.labels)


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
