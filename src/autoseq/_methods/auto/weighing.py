"""How much each part counts: a prior, moved by the parts' scores on rows they had not seen."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

PRIOR = {"phrases": 0.3, "encoder": 0.6, "decoder": 1.0, "sentence": 1.0}
# Standard deviations of a part's log-weight, and of the log-temperature that they share.
OWN_SPREAD, SHARED_SPREAD = 0.7, 1.0


def weigh(
    parts: Mapping[str, np.ndarray], log_prior: np.ndarray, truth: np.ndarray
) -> tuple[dict[str, float], float]:
    """The most probable positive weights for logits [rows, classes], and their penalised loss."""
    stacked = np.stack(list(parts.values()), 2).astype(np.float64)
    prior = np.array([PRIOR[name] for name in parts])

    def weights(point: np.ndarray) -> np.ndarray:
        return prior * np.exp(SHARED_SPREAD * point[0] + OWN_SPREAD * point[1:])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = log_softmax(stacked @ weights(point) + log_prior, 1)
        errors = np.exp(scores) - truth
        slopes = np.einsum("rc,rcp->p", errors, stacked) * weights(point)
        gradient = np.array([SHARED_SPREAD * slopes.sum(), *(OWN_SPREAD * slopes)]) + point
        return float(point @ point / 2 - (truth * scores).sum()), gradient

    start = np.zeros(len(parts) + 1)
    best = minimize(loss, start, jac=True, bounds=[(-5, 5)] * len(start))
    return dict(zip(parts, weights(best.x).tolist(), strict=True)), float(best.fun)


def blended(
    parts: Mapping[str, np.ndarray], weights: Mapping[str, float], log_prior: np.ndarray
) -> np.ndarray:
    return log_prior + np.sum([weights[name] * logits for name, logits in parts.items()], 0)
