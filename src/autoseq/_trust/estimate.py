"""How good a model is, from rows that it did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest, norm

from autoseq._core.errors import warn

CONFIDENCE = 0.9


def row_weights(labels: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """Weights that sum to one, under which these rows stand for data with those class shares."""
    weights = np.asarray(shares, dtype=float)[labels] / np.bincount(labels)[labels]
    return weights / weights.sum()


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight would be as informative (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def estimate_accuracy(
    right: np.ndarray, labels: np.ndarray, shares: Sequence[float] | np.ndarray
) -> dict[str, float] | None:
    """Accuracy with a Wilson interval, for data with these class shares."""
    if not len(right):
        return None
    weights = row_weights(labels, shares)
    accuracy, rows = min(1.0, float(weights @ right)), round(effective_rows(weights))
    interval = binomtest(round(accuracy * rows), rows).proportion_ci(CONFIDENCE, "wilson")
    low, high = min(accuracy, float(interval.low)), max(accuracy, float(interval.high))
    return {"accuracy": round(accuracy, 4), "low": round(low, 4), "high": round(high, 4)}


def estimate_correlation(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float] | None:
    """Pearson's correlation with Fisher's interval, which needs four rows."""
    if len(truth) < 4 or not np.ptp(truth) or not np.ptp(predicted):
        return None
    centre = np.arctanh(np.clip(np.corrcoef(predicted, truth)[0, 1], -0.999999, 0.999999))
    reach = norm.ppf((1 + CONFIDENCE) / 2) / np.sqrt(len(truth) - 3)
    ends = np.tanh([centre, centre - reach, centre + reach]).round(4).tolist()
    return dict(zip(("pearson", "low", "high"), ends, strict=True))


def warn_if_guessing(estimate: dict[str, float] | None, shares: Sequence[float]) -> None:
    if estimate is None:
        return
    low, high, cure = estimate["low"], estimate["high"], "Check the labels, or label more rows."
    if "pearson" in estimate and low <= 0:
        warn(
            f"The estimated correlation, {estimate['pearson']:.2f} ({low:.2f} to {high:.2f}), "
            f"may be no better than always giving the mean. {cure}"
        )
    elif "accuracy" in estimate and low <= max(shares):
        warn(
            f"The estimated accuracy, {estimate['accuracy']:.0%} ({low:.0%} to {high:.0%}), may be "
            f"no better than always choosing the commonest class ({max(shares):.0%}). {cure}"
        )
