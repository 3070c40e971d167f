"""How well probabilities match the true classes."""

import numpy as np
from sklearn.metrics import f1_score

CALIBRATION_BINS = 10


def classification_metrics(probabilities: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    predicted = probabilities.argmax(1)
    correct = predicted == targets
    return {
        "accuracy": float(correct.mean()),
        "macro_f1": float(f1_score(targets, predicted, average="macro", zero_division=0)),
        "ece": calibration_error(probabilities.max(1), correct),
    }


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The gap between confidence and accuracy in equally wide bins, weighted by their rows."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - correct)).sum() / len(correct))
