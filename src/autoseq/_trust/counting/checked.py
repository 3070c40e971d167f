"""Shares corrected by a random sample of checked rows, whose intervals hold for any model."""

from dataclasses import dataclass

import numpy as np

from autoseq._model.estimates import effective_rows
from autoseq._trust.counting.shares import KnownRows, Totals, as_shares, divided

# A rare class's few rows say little about its slope, so it leans on that of all the classes.
# This is the weight of the shared slope, as a sum of squares.
SHARED_SLOPE_WEIGHT = 2
MOST_SLOPE = 3
# A sample with no mistake does not show that there are none, so it counts as having this many.
UNSEEN_MISTAKES = 1.5


@dataclass(frozen=True)
class Checks:
    """Rows that were drawn at random from a frame, for people to label."""

    rows: KnownRows
    # [rows, classes]: the model's answers.
    chosen: np.ndarray
    # Each row's survey weight, over its chance of being drawn.
    weights: np.ndarray
    # Each row's group, or -1.
    groups: np.ndarray
    # False for a row that was skipped, and so could be of any class.
    is_answered: np.ndarray
    # False if the model learnt from these rows, so that its answers to them flatter it.
    use_model: bool = True

    def __len__(self) -> int:
        return int(self.is_answered.sum())

    def __getitem__(self, rows: np.ndarray) -> "Checks":
        arrays = self.weights[rows], self.groups[rows], self.is_answered[rows]
        return Checks(self.rows[rows], self.chosen[rows], *arrays, self.use_model)


@dataclass(frozen=True)
class Corrected:
    """A frame's shares. They would be exact if all its rows were checked."""

    shares: np.ndarray  # [classes]
    # Independent sources of error, so that the covariance is `errors.T @ errors`.
    errors: np.ndarray  # [sources, classes]
    # The variance that the checks would leave with no model, over that of one row.
    plain_variance: float
    # [2, classes]: how far the skipped rows could move each share down, and up.
    slack: np.ndarray


def corrected_shares(frame: Totals, checks: Checks, one_label: bool) -> Corrected:
    """Prediction-powered inference with power tuning (Angelopoulos et al. 2023).

    In survey terms it is a regression estimator, with its variance by linearisation.
    """
    skipped, checks = checks[~checks.is_answered], checks[checks.is_answered]
    rows, weights = effective_rows(checks.weights), checks.weights / checks.weights.sum()
    truth, firmness = checks.rows.truth.astype(float), _firmness(checks, weights)
    probabilities = _between(checks.rows.probabilities, checks.chosen, firmness)
    centred = probabilities - weights @ probabilities
    products, squares = rows * weights @ (centred * truth), rows * weights @ centred**2
    shared = products.sum() / max(squares.sum(), 1e-12)
    slopes = (products + SHARED_SLOPE_WEIGHT * shared) / (squares + SHARED_SLOPE_WEIGHT)
    slopes = np.clip(slopes, 0, MOST_SLOPE if checks.use_model else 0)

    residuals = truth - slopes * probabilities
    correction = weights @ residuals
    residuals -= correction
    errors = weights[:, None] * residuals
    # A few heavy rows may all happen to be right, so their errors count as no less than usual.
    spread = np.hypot(weights @ residuals**2, UNSEEN_MISTAKES / rows)
    unseen = np.sqrt(np.maximum(spread / rows - (errors**2).sum(0), 0))
    unchecked = max(0.0, 1 - len(checks) / frame.rows)
    of_skipped = _between(skipped.rows.probabilities, skipped.chosen, firmness)
    expected = np.clip(slopes * of_skipped + correction, 0, 1)
    portions = skipped.weights / (skipped.weights.sum() + checks.weights.sum())
    return Corrected(
        as_shares(slopes * _between(frame.mean, frame.predicted, firmness) + correction, one_label),
        np.vstack([errors, np.diag(unseen)]) * np.sqrt(unchecked * rows / max(1, rows - 2)),
        unchecked / rows,
        np.array([portions @ expected, portions @ (1 - expected)]),
    )


def _firmness(checks: Checks, weights: np.ndarray) -> float:
    """From 0 to 1: how far to move the probabilities towards the answers, to best fit the checks.

    A model that is right more often than it claims would else be corrected for its doubts alone.
    """
    step = checks.chosen - checks.rows.probabilities
    missing = checks.rows.truth - checks.rows.probabilities
    return float(
        np.clip(divided(weights @ (step * missing).sum(1), weights @ (step**2).sum(1)), 0, 1)
    )


def _between(probabilities: np.ndarray, answers: np.ndarray, firmness: float) -> np.ndarray:
    return probabilities + firmness * (answers - probabilities)
