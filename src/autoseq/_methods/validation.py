"""What scores on rows that the model did not learn from say about it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import binomtest

from autoseq._core.errors import warn

CONFIDENCE = 0.9


def choose(scores: np.ndarray, labels: np.ndarray) -> tuple[int, np.ndarray]:
    """The best of the trials in [trials, rows, classes]: by accuracy, then by log-loss.

    Also whether each row is right under the trial that the other rows would choose, which is free
    of the optimism of choosing and scoring on the same row.
    """
    rows = np.arange(len(labels))
    right = scores.argmax(2) == labels
    losses = -log_softmax(scores.astype(np.float64), 2)[:, rows, labels]

    def best(correct: np.ndarray, loss: np.ndarray) -> int:
        return int(np.lexsort((loss, -correct))[0])

    correct, loss = right.sum(1), losses.sum(1)
    by_the_others = [best(correct - right[:, row], loss - losses[:, row]) for row in rows]
    return best(correct, loss), right[by_the_others, rows]


def calibrating_weight(scores: np.ndarray, labels: Sequence[int]) -> float:
    """The inverse temperature with the least log-loss."""
    if not len(labels):
        return 1.0
    # As in Platt scaling, a few rows that are all right do not justify certainty.
    doubt = 1 / (len(labels) + 2)
    targets = np.eye(scores.shape[1])[labels] * (1 - doubt) + doubt * _runners_up(scores, labels)

    def loss(weight: float) -> float:
        return float(-(targets * log_softmax(weight * scores, 1)).sum())

    return float(minimize_scalar(loss, bounds=(0.02, 2), method="bounded").x)


def _runners_up(scores: np.ndarray, labels: Sequence[int]) -> np.ndarray:
    identity = np.eye(scores.shape[1])
    return identity[np.where(identity[labels], -np.inf, scores).argmax(1)]


def estimate_accuracy(
    right: np.ndarray, judged: Sequence[int], population: Sequence[int]
) -> dict[str, float] | None:
    """Accuracy with a Wilson interval, for data with the class shares of `population`.

    Warns if it is no better than guessing. None if no row was `judged`.
    """
    if not len(right):
        return None
    sizes, judged_sizes = Counter(population), Counter(judged)
    weights = np.array([sizes[label] / judged_sizes[label] for label in judged])
    weights /= weights.sum()
    accuracy = min(1.0, float(weights @ right))
    rows = round(1 / (weights**2).sum())  # Kish's effective sample size
    interval = binomtest(round(accuracy * rows), rows).proportion_ci(CONFIDENCE, "wilson")
    low, high = min(accuracy, float(interval.low)), max(accuracy, float(interval.high))
    commonest = max(sizes.values()) / len(population)
    if low <= commonest:
        warn(
            f"The estimated accuracy, {accuracy:.0%} ({low:.0%} to {high:.0%}), may be no better "
            f"than always choosing the commonest class ({commonest:.0%}). "
            "Check the labels, or label more rows."
        )
    return {"accuracy": round(accuracy, 4), "low": round(low, 4), "high": round(high, 4)}
