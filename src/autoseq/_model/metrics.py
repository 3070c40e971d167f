"""How well probabilities match the true classes."""

import numpy as np

CALIBRATION_BINS = 10


def classification_metrics(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    one_hot = np.eye(probabilities.shape[1], dtype=bool)
    return decision_metrics(one_hot[probabilities.argmax(1)], one_hot[labels], probabilities.max(1))


def decision_metrics(
    chosen: np.ndarray, truth: np.ndarray, confidence: np.ndarray
) -> dict[str, float]:
    """From [rows, classes] of booleans. Macro-F1 is over the classes that occur in either."""
    right, occurs = (chosen == truth).all(1), (chosen | truth).any(0)
    return {
        "accuracy": float(right.mean()),
        "macro_f1": float(f1_scores(chosen, truth)[occurs].sum() / max(1, occurs.sum())),
        "ece": calibration_error(confidence, right),
    }


def f1_scores(chosen: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Over the first axis. scikit-learn's would cost a prediction a second of imports."""
    return 2 * (chosen & truth).sum(0) / np.maximum(chosen.sum(0) + truth.sum(0), 1)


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
