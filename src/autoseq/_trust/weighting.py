"""Weights under which held-out rows have the blank rows' mix of predicted class and confidence."""

import numpy as np

from autoseq._model.tasks import Task

# The prior's standard deviation for each trait's effect on a row's log-weight.
TILT_SPREAD = 0.7
NEWTON_STEPS = 20


def matched(task: Task, held: np.ndarray, weights: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Tilt the `weights` of the `held` probabilities towards the `blank` ones.

    This is entropy balancing (Hainmueller 2012) under a prior, which leaves small gaps alone:
    closing a gap that is only noise would waste rows.
    """
    weights = weights / weights.sum()
    traits = _traits(task, np.vstack([held, blank]))
    traits = (traits - traits[len(held) :].mean(0))[: len(held)]
    penalty = (weights @ weights + 1 / len(blank)) / TILT_SPREAD**2
    effects, tilted = np.zeros(traits.shape[1]), weights
    for _ in range(NEWTON_STEPS):
        gaps = tilted @ traits
        curvature = (traits.T * tilted) @ traits - np.outer(gaps, gaps)
        step = np.linalg.solve(curvature + penalty * np.eye(len(gaps)), gaps + penalty * effects)
        effects -= step / max(1, np.abs(traits @ step).max())
        tilted = weights * np.exp(traits @ effects)
        tilted /= tilted.sum()
    return tilted


def _traits(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """[rows, traits], each on a scale of about 1."""
    if (confidence := task.confidence(probabilities)) is None:
        values = probabilities[:, 1]
        return np.column_stack([_standardised(values), _standardised(abs(values - values.mean()))])
    return np.column_stack([task.decisions(probabilities), _standardised(confidence)])


def _standardised(values: np.ndarray) -> np.ndarray:
    # The floor keeps differences that mean nothing, as between 99.8% and 99.9%, small.
    return (values - values.mean()) / max(float(values.std()), 0.05)
