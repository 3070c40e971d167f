"""How much doubt a cascade's first stage may have, and still answer alone."""

import numpy as np

from autoseq._model.cascade import HANDOVER
from autoseq._model.tasks import Task

# A near tie always goes to the full model.
MOST_DOUBT = 0.9


def doubt_limits(task: Task, first: np.ndarray, full: np.ndarray, most_loss: float) -> np.ndarray:
    """[classes]: the most doubt at which the first stage's answers of a class lose `most_loss`.

    `first` and `full` are both stages' logits, for rows that the first did not learn from. A
    changed answer costs what the full model's probabilities say it does, as a share of each class
    that it touches. So a near tie costs little, and a row of a rare class much.
    """
    guessed, probabilities = task.probabilities(first), task.probabilities(full)
    wanted = task.decisions(probabilities)
    changes = wanted.astype(float) - task.decisions(guessed)
    regret = np.abs((changes * (probabilities - 0.5)).sum(1))
    losses = regret * (np.abs(changes) / (2 * (wanted.sum(0) + 1))).sum(1)
    doubt, likeliest = task.doubt(guessed), guessed.argmax(1)
    limits = np.full(first.shape[1], -HANDOVER)
    for label in np.unique(likeliest):
        rows = np.flatnonzero(likeliest == label)
        rows = rows[np.argsort(doubt[rows])]
        kept = rows[np.cumsum(losses[rows]) <= most_loss]
        limits[label] = min(MOST_DOUBT, doubt[kept].max(initial=-HANDOVER))
    return limits
