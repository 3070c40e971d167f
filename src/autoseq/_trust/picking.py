"""Which unlabelled rows would teach a model the most."""

from collections.abc import Callable

import numpy as np

from autoseq._model.tasks import MultiLabel, Task

# The picks are spread over this many times as many of the most doubtful rows.
SHORTLIST = 5


def doubt(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """[rows], from 0 to 1: how close the best two classes are, or the chance of any wrong label."""
    if isinstance(task, MultiLabel):
        return 1 - task.confidence(probabilities)
    ranked = np.sort(probabilities, 1)
    return 1 - (ranked[:, -1] - ranked[:, -2])


def pick(
    doubts: np.ndarray, directions: Callable[[np.ndarray], np.ndarray], count: int
) -> list[int]:
    """Doubtful rows that are unlike each other, the most doubtful first.

    `directions` gives unit vectors for the rows that it is asked about.
    """
    if not len(doubts):
        return []
    shortlist = np.argsort(-doubts, kind="stable")[: SHORTLIST * count]
    picks = spread_over(directions(shortlist), doubts[shortlist], count)
    return shortlist[sorted(picks)].tolist()


def spread_over(points: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """Each pick in turn is the one that best stands for the rows that earlier picks do not."""
    likeness, covered = points @ points.T, np.full(len(points), -1.0, dtype=points.dtype)
    weights, picks = weights.astype(points.dtype), list[int]()
    for _ in range(min(count, len(points))):
        gains = np.maximum(likeness - covered, 0) @ weights
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[picks[-1]])
    return picks
