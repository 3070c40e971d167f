"""How much doubt a stage of a cascade may have, and still answer alone."""

import numpy as np

from autoseq._model.cascade import NEVER
from autoseq._model.tasks import Task

# A near tie always goes to the next stage.
MOST_DOUBT = 0.9


def doubt_limits(
    task: Task,
    stage: np.ndarray,
    full: np.ndarray,
    most_loss: float,
    may_answer: np.ndarray | None = None,
) -> np.ndarray:
    """[classes]: the most doubt at which a stage's answers of a class lose `most_loss`.

    `stage` and `full` are its logits and the full model's, for rows that it did not learn from. A
    changed answer costs what the full model's probabilities say it does, as a share of each class
    that it touches. So a near tie costs little, and a row of a rare class much. Rows outside
    `may_answer` never get the stage's answer, and count only towards the classes' sizes.
    """
    guessed, probabilities = task.probabilities(stage.astype(np.float64)), task.probabilities(full)
    wanted = task.decisions(probabilities)
    changes = wanted.astype(float) - task.decisions(guessed)
    regret = np.abs((changes * (probabilities - 0.5)).sum(1))
    losses = regret * (np.abs(changes) / (2 * (wanted.sum(0) + 1))).sum(1)
    doubt, likeliest = task.doubt(guessed), guessed.argmax(1)
    may_answer = np.ones(len(doubt), dtype=bool) if may_answer is None else may_answer
    limits = np.full(stage.shape[1], NEVER)
    for label in np.unique(likeliest):
        rows = np.flatnonzero((likeliest == label) & may_answer)
        rows = rows[np.argsort(doubt[rows])]
        kept = rows[np.cumsum(losses[rows]) <= most_loss]
        limits[label] = min(MOST_DOUBT, doubt[kept].max(initial=NEVER))
    return limits
