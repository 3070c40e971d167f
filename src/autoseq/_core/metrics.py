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
    gaps = np.bincount(confidence_bins(confidence), weights=confidence - correct)
    return float(np.abs(gaps).sum() / len(correct))


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)


def regression_metrics(predicted: np.ndarray, values: np.ndarray) -> dict[str, float]:
    """A constant correlates with nothing, and gets 0."""
    varies = np.ptp(predicted) > 0 and np.ptp(values) > 0
    return {
        "pearson": float(np.corrcoef(predicted, values)[0, 1]) if varies else 0.0,
        "mae": float(np.abs(predicted - values).mean()),
    }
