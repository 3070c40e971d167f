"""What counting starts from, and what it gives."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np


@dataclass(frozen=True)
class Totals:
    """The answers in some rows, in memory that does not grow with them. Means are weighted."""

    rows: int
    # The sums of the rows' weights, and of their squares.
    weight: float
    squared_weight: float
    # The share of the weight that is given each class.
    predicted: np.ndarray  # [classes]
    # Of each class's probability.
    mean: np.ndarray  # [classes]
    variance: np.ndarray  # [classes]
    # The probabilities summed with no weights, and with squared weights.
    plain_sum: np.ndarray  # [classes]
    heavy_sum: np.ndarray  # [classes]
    # A random sample of the rows.
    sample: np.ndarray  # [sampled rows, classes]
    sample_weights: np.ndarray  # [sampled rows]

    @property
    def sample_mean(self) -> np.ndarray:
        return self.sample_weights @ self.sample / self.sample_weights.sum()

    def of_classes(self, classes: np.ndarray) -> "Totals":
        """With `predicted`, `mean` and `sample` for these classes alone."""
        predicted, mean, sample = (
            a[..., classes] for a in (self.predicted, self.mean, self.sample)
        )
        return replace(self, predicted=predicted, mean=mean, sample=sample)

    def of_label(self, label: int) -> "Totals":
        """With `predicted`, `mean` and `sample` for one label against its absence."""
        arrays = (self.predicted, self.mean, self.sample)
        predicted, mean, sample = (against_absence(array, label) for array in arrays)
        return replace(self, predicted=predicted, mean=mean, sample=sample)


@dataclass(frozen=True)
class KnownRows:
    """A model's probabilities beside the true classes. Both are [rows, classes]."""

    probabilities: np.ndarray
    truth: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: np.ndarray) -> "KnownRows":
        return KnownRows(self.probabilities[rows], self.truth[rows])

    def of_classes(self, classes: np.ndarray) -> "KnownRows":
        """Only the rows that are of one of these classes."""
        rows = self[np.flatnonzero(self.truth[:, classes].any(1))]
        return KnownRows(rows.probabilities[:, classes], rows.truth[:, classes])

    def of_label(self, label: int) -> "KnownRows":
        return KnownRows(*(against_absence(a, label) for a in (self.probabilities, self.truth)))


@dataclass(frozen=True)
class Estimates:
    """A share, or a difference of shares, for each class, with its interval."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of_sample(cls, shares: np.ndarray, rows: np.ndarray | float, level: float) -> "Estimates":
        """Wilson's intervals, as if that many rows had been labelled without a mistake."""
        z = normal_quantile(level)
        centre = (shares * rows + z**2 / 2) / (rows + z**2)
        half = z * np.sqrt(shares * (1 - shares) * rows + z**2 / 4) / (rows + z**2)
        return cls(shares, np.clip(centre - half, 0, shares), np.clip(centre + half, shares, 1))

    def covering(self, low: np.ndarray, high: np.ndarray) -> "Estimates":
        return Estimates(self.value, np.minimum(self.low, low), np.maximum(self.high, high))

    def __sub__(self, other: "Estimates") -> "Estimates":
        """For independent estimates (Newcombe 1998)."""
        value = self.value - other.value
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        return Estimates(value, value - below, value + above)


def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    return NormalDist().inv_cdf((1 + level) / 2)


def central(draws: np.ndarray, level: float) -> np.ndarray:
    """The two ends of the interval that holds this share of the draws."""
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)


def as_shares(values: np.ndarray, one_label: bool) -> np.ndarray:
    """Clip to between 0 and 1 and, if a row has one label, make them add up to 1."""
    values = np.clip(values, 0, 1)
    return divided(values, values.sum(-1, keepdims=True)) if one_label else values


def divided(top: np.ndarray | float, bottom: np.ndarray | float) -> np.ndarray:
    """Zero where there is nothing to divide by."""
    return np.where(np.greater(bottom, 1e-12), top / np.maximum(bottom, 1e-12), 0)


def against_absence(values: np.ndarray, label: int) -> np.ndarray:
    """One of a row's several labels as two classes: absent, and present."""
    present = values[..., label].astype(float)
    return np.stack([1 - present, present], -1)
