"""Which answered checks are still a random sample, given that people leave some unanswered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._data.examples import Check, Examples, Selection, Text

# People skip the hard rows, or all but the right ones. A few can be bounded both ways. With more,
# the answered rows are the user's choice, and no longer ours.
MOST_SKIPPED = 0.15


@dataclass(frozen=True)
class RandomSample:
    """It stands for the rows that were open when it was drawn, those reviewed since included."""

    rows: np.ndarray  # indices in the examples
    # [rows], with a mean of 1: the inverse of each row's chance within its draw.
    weights: np.ndarray
    # The unanswered rows that belong to the sample.
    skipped: list[Text]
    # Every check with no answer, in the sample or not.
    unanswered: int
    # The mean number of rows that these were drawn from. None if that was not recorded.
    population: float | None

    def __len__(self) -> int:
        return len(self.rows)


def random_sample(examples: Examples) -> RandomSample:
    """Pool the draws. Each counts up to its last answer, in the order in which it was drawn."""
    rows, weights, skipped, populations = list[int](), list[float](), list[Text](), list[float]()
    for draw in _draws(examples.checks):
        last = max((at for at, check in enumerate(draw) if check.example is not None), default=-1)
        left = [check.text for check in draw[: last + 1] if check.example is None]
        if last < 0 or len(left) > MOST_SKIPPED * (last + 1):
            continue
        inverses = np.array([1 / check.chance for check in draw if check.example is not None])
        rows += [check.example for check in draw if check.example is not None]
        weights += (inverses / inverses.mean()).tolist()
        populations += [inverses.mean() * len(draw)] * len(inverses)
        skipped += left
    if not examples.checks:
        selections = enumerate(examples.selections or ())
        rows = [row for row, selection in selections if selection is Selection.RANDOM]
        weights = [1.0] * len(rows)
    # A row that two draws took is one observation.
    distinct, first = np.unique(np.array(rows, dtype=int), return_index=True)
    return RandomSample(
        distinct,
        np.array(weights)[first],
        skipped,
        unanswered=len({check.text for check in examples.checks if check.example is None}),
        population=float(np.mean(populations)) if populations else None,
    )


def given_rows(examples: Examples) -> np.ndarray:
    """[examples]: true for those that were labelled before any model had answered them."""
    is_given = np.ones(len(examples), dtype=bool)
    # Dev rows follow the training rows, and have no selection.
    selections = examples.selections or []
    is_given[: len(selections)] = [selection is Selection.GIVEN for selection in selections]
    return is_given


def _draws(checks: Sequence[Check]) -> Iterator[list[Check]]:
    draws: dict[str, list[Check]] = {}
    for check in checks:
        draws.setdefault(check.draw, []).append(check)
    return (sorted(draw, key=lambda check: check.order) for draw in draws.values())
