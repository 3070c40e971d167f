"""Choices made by scores on rows that the model did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from autoseq._data.examples import Examples


@dataclass(frozen=True)
class Marks:
    scores: np.ndarray  # [rows, classes]
    right: np.ndarray  # [rows]
    losses: np.ndarray  # [rows]


def true_distribution(examples: Examples, rows: Sequence[int]) -> np.ndarray:
    """[rows, classes]: all on the row's class or, in regression, shared between the poles."""
    if shares := examples.high_shares:
        return np.array([[1 - shares[row], shares[row]] for row in rows]).reshape(-1, 2)
    return np.eye(len(examples.classes), dtype=np.float32)[[examples.labels[row] for row in rows]]


def choose(trials: Sequence[Marks]) -> tuple[int, np.ndarray]:
    """The best trial: by accuracy, then by loss.

    Also whether each row is right under the trial that the other rows would choose, which is free
    of the optimism of choosing and scoring on the same row.
    """
    right, losses = np.stack([t.right for t in trials]), np.stack([t.losses for t in trials])
    rows = np.arange(right.shape[1])

    def best(correct: np.ndarray, loss: np.ndarray) -> int:
        return int(np.lexsort((loss, -correct))[0])

    correct, loss = right.sum(1), losses.sum(1)
    by_the_others = [best(correct - right[:, row], loss - losses[:, row]) for row in rows]
    return best(correct, loss), right[by_the_others, rows]


def calibrating_weight(scores: np.ndarray, truth: np.ndarray) -> float:
    """The inverse temperature with the least log-loss."""
    if not len(truth):
        return 1.0
    # As in Platt scaling, a few rows that are all right do not justify certainty.
    doubt = 1 / (len(truth) + 2)
    runners_up = np.where(truth == truth.max(1, keepdims=True), -np.inf, scores).argmax(1)
    targets = truth * (1 - doubt) + doubt * np.eye(scores.shape[1])[runners_up]

    def loss(weight: float) -> float:
        return float(-(targets * log_softmax(weight * scores, 1)).sum())

    return float(minimize_scalar(loss, bounds=(0.02, 2), method="bounded").x)
