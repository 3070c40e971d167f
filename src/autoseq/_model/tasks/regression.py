"""A number a row, as a mixture of the two poles of its range (Gao et al. 2021)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autoseq._data.examples import Examples, Span
from autoseq._model.basis import Basis, Estimate
from autoseq._model.estimates import effective_rows, estimate_correlation
from autoseq._model.metrics import regression_metrics
from autoseq._model.summary import HeldOut
from autoseq._model.tasks.base import Task
from autoseq._model.tasks.single_label import cross_entropy, softmax

# Two values count as one answer within this share of the range.
SAME_VALUE = 0.05


@dataclass(frozen=True)
class Regression(Task):
    kind = "regression"
    noun = "regressor"
    has_classes = False
    low: float
    high: float

    @property
    def span(self) -> Span:
        return Span(self.low, self.high)

    def targets(self, examples: Examples) -> np.ndarray:
        high = np.array(examples.high_shares, dtype=np.float32)
        return np.stack([1 - high, high], 1)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def losses(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return cross_entropy(logits, targets)

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares)

    def answers(self, probabilities: np.ndarray) -> list[Any]:
        values = self.low + (self.high - self.low) * probabilities[:, 1]
        return np.clip(values, self.low, self.high).tolist()

    def confidence(self, probabilities: np.ndarray) -> None:
        return None

    def agree(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.abs(probabilities[:, 1] - targets[:, 1]) <= SAME_VALUE

    def metrics(
        self, probabilities: np.ndarray, chosen: np.ndarray, examples: Examples
    ) -> dict[str, float]:
        return regression_metrics(np.array(self.answers(probabilities)), np.array(examples.targets))

    def score(
        self, held: HeldOut, row_worth: float, basis: Basis, optimism: float
    ) -> Estimate | None:
        """Picked rows cannot be subtracted from a correlation, so they only widen its interval."""
        judged, stood_for = held.judged, np.maximum(held.weights, 0).sum()
        rows = effective_rows(judged.weights) / stood_for**2
        predicted = self.probabilities(judged.logits)[:, 1]
        return estimate_correlation(predicted, judged.targets[:, 1], judged.weights, rows)
