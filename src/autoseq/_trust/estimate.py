"""How good a model is, from rows that it did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest, pearsonr

from autoseq._core.errors import warn
from autoseq._model.metrics import f1_scores
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import MultiLabel, Regression, Task

CONFIDENCE = 0.9
RESAMPLES = 1000
# Held-out rows that train each other's models err together (Bates et al. 2023).
HELD_OUT_ROW_WORTH = 2 / 3

Estimate = dict[str, float]


def estimate_of(
    task: Task,
    held: HeldOut,
    shares: Sequence[float],
    training_rows: int,
    right: np.ndarray | None = None,
) -> Estimate | None:
    """In the task's own measure. `right` overrules the logits' verdict on each row."""
    if not len(held):
        return None
    probabilities = task.probabilities(held.logits)
    if isinstance(task, Regression):
        return estimate_correlation(probabilities[:, 1], held.targets[:, 1])
    if isinstance(task, MultiLabel):
        return estimate_micro_f1(task.decisions(probabilities), held.targets == 1)
    right = task.agree(probabilities, held.targets) if right is None else right
    are_dev_rows = held.rows.min() >= training_rows
    return estimate_accuracy(right, held.labels, shares, 1 if are_dev_rows else HELD_OUT_ROW_WORTH)


def held_out_weights(task: Task, held: HeldOut, shares: Sequence[float]) -> np.ndarray:
    """Rows with several labels have no one class, and so stand for themselves."""
    if isinstance(task, MultiLabel):
        return np.full(len(held), 1 / len(held))
    return row_weights(held.labels, shares)


def wilson_interval(hits: int, rows: int) -> tuple[float, float]:
    if not rows:
        return 0.0, 1.0
    interval = binomtest(hits, rows).proportion_ci(CONFIDENCE, "wilson")
    return float(interval.low), float(interval.high)


def row_weights(labels: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """Weights that sum to one, under which these rows stand for data with those class shares."""
    weights = np.asarray(shares, dtype=float)[labels] / np.bincount(labels)[labels]
    return weights / weights.sum()


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight would be as informative (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def estimate_accuracy(
    right: np.ndarray,
    labels: np.ndarray,
    shares: Sequence[float] | np.ndarray,
    row_worth: float = 1,
) -> Estimate | None:
    """Accuracy with a Wilson interval, for data with these class shares."""
    if not len(right):
        return None
    weights = row_weights(labels, shares)
    accuracy, rows = min(1.0, float(weights @ right)), round(row_worth * effective_rows(weights))
    low, high = wilson_interval(round(accuracy * rows), rows)
    low, high = min(accuracy, low), max(accuracy, high)
    return {"accuracy": round(accuracy, 4), "low": round(low, 4), "high": round(high, 4)}


def estimate_micro_f1(chosen: np.ndarray, truth: np.ndarray) -> Estimate:
    """With a bootstrap interval over the rows, widened to Wilson's where mistakes are few."""
    hits, sizes = (chosen & truth).sum(1), chosen.sum(1) + truth.sum(1)
    rng, rows = np.random.default_rng(0), len(truth)
    draws = (rng.integers(rows, size=rows) for _ in range(RESAMPLES))
    resampled = [2 * hits[draw].sum() / max(1, sizes[draw].sum()) for draw in draws]
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    least, most = f1_interval(chosen, truth)
    score = float(f1_scores(chosen.ravel(), truth.ravel()))
    ends = [score, min(float(low), least), max(float(high), most)]
    return dict(zip(("micro_f1", "low", "high"), np.round(ends, 4).tolist(), strict=True))


def f1_interval(chosen: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """F1 rises with the Jaccard index, which is a plain proportion."""
    low, high = wilson_interval(int((chosen & truth).sum()), int((chosen | truth).sum()))
    return 2 * low / (1 + low), 2 * high / (1 + high)


def estimate_correlation(predicted: np.ndarray, truth: np.ndarray) -> Estimate | None:
    """Pearson's correlation with Fisher's interval, which needs four rows."""
    if len(truth) < 4 or not np.ptp(truth) or not np.ptp(predicted):
        return None
    result = pearsonr(predicted, truth.astype(float))
    ends = np.round([result.statistic, *result.confidence_interval(CONFIDENCE)], 4).tolist()
    return dict(zip(("pearson", "low", "high"), ends, strict=True))


def warn_if_guessing(estimate: Estimate | None, shares: Sequence[float]) -> None:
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
