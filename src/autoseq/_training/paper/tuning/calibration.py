"""From phrase scores to logits: one temperature, and each class's bias taken out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from autoseq._learning.folds import make_folds

# The weight is the inverse of the temperature. A few rows say little about it or the biases, so its
# logarithm and the biases have normal priors. Few-shot scores are overconfident, hence the 0.5.
USUAL_WEIGHT, WEIGHT_SPREAD = 0.5, 0.35
BIAS_SPREAD = 1.0
LEAST_WEIGHT, MOST_WEIGHT = 0.02, 2.0
# How much surer the scores grow when a run goes on at its full rate after they were calibrated.
LATER_CONFIDENCE_GROWTH = 1.6


@dataclass(frozen=True)
class Calibration:
    weight: float
    centres: np.ndarray  # [classes]: what a phrase scores whatever the text

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.weight * (scores - self.centres)


def calibrate(scores: np.ndarray, truth: np.ndarray, *, removes_bias: bool) -> Calibration:
    """Minimise the log-loss, as if classes were equally common. Both arrays are [rows, classes]."""
    rows, classes = scores.shape
    if not rows:
        return Calibration(USUAL_WEIGHT, np.zeros(classes))
    scores, labels = scores.astype(np.float64), truth.argmax(1)
    sizes = np.bincount(labels, minlength=classes)
    row_weights = rows / np.count_nonzero(sizes) / sizes[labels, None]
    targets = _smoothed(truth, scores)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weight, bias = np.exp(point[0]), point[1:]
        log_probabilities = log_softmax(weight * scores + bias, 1)
        errors = row_weights * (np.exp(log_probabilities) - targets)
        pull = (point - usual) / spreads**2
        value = -(row_weights * targets * log_probabilities).sum() + pull @ (point - usual) / 2
        return value, np.append(weight * (errors * scores).sum(), errors.sum(0)) + pull

    usual = np.append(np.log(USUAL_WEIGHT), np.zeros(classes))
    spreads = np.append(WEIGHT_SPREAD, np.full(classes, BIAS_SPREAD))
    # A class with no row here would only be pushed down.
    bounds = [(None, None) if removes_bias and sizes.all() else (0, 0)] * classes
    limits = np.log([LEAST_WEIGHT, MOST_WEIGHT]).tolist()
    point = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=[limits, *bounds]).x
    weight = float(np.exp(point[0]))
    return Calibration(weight, -point[1:] / weight)


def out_of_fold_logits(scores: np.ndarray, truth: np.ndarray, *, removes_bias: bool) -> np.ndarray:
    """Each row's logits, under a calibration that was fitted without that row."""
    rows, logits = range(len(scores)), np.zeros(scores.shape)
    for others, left_out in make_folds(rows, rows, truth.argmax(1).tolist()).splits():
        fitted = calibrate(scores[others], truth[others], removes_bias=removes_bias)
        logits[left_out] = fitted(scores[left_out])
    return logits


def _smoothed(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """As in Platt scaling, a few rows that are all right do not justify certainty."""
    doubt = 1 / (len(truth) + 2)
    runners_up = np.where(truth == truth.max(1, keepdims=True), -np.inf, scores).argmax(1)
    return truth * (1 - doubt) + doubt * np.eye(scores.shape[1])[runners_up]
