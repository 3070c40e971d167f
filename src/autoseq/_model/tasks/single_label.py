"""One class a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoseq._data.examples import Examples
from autoseq._model.basis import Basis, Estimate
from autoseq._model.estimates import blank_rows_share, rounded, row_weights
from autoseq._model.metrics import decision_metrics
from autoseq._model.summary import HeldOut
from autoseq._model.tasks.base import Task


@dataclass(frozen=True)
class SingleLabel(Task):
    kind = "single-label"
    noun = "classifier"
    one_label = True

    def targets(self, examples: Examples) -> np.ndarray:
        return np.eye(len(examples.classes), dtype=np.float32)[examples.labels]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def losses(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return cross_entropy(logits, targets)

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares)

    def answers(self, probabilities: np.ndarray) -> list[Any]:
        return [self.classes[index] for index in probabilities.argmax(1)]

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(1)

    def agree(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return probabilities.argmax(1) == targets.argmax(1)

    def metrics(
        self, probabilities: np.ndarray, chosen: np.ndarray, examples: Examples
    ) -> dict[str, float]:
        return decision_metrics(chosen, self.targets(examples) == 1, probabilities.max(1))

    def score(self, held: HeldOut, row_worth: float, basis: Basis, optimism: float) -> Estimate:
        hits = (1 - optimism) * self.agree(held.logits, held.targets)
        found = blank_rows_share(hits, np.ones(len(held)), held.weights, row_worth, basis)
        return rounded("accuracy", *found)

    def share_weights(
        self, held: HeldOut, shares: Sequence[float], votes: np.ndarray | None = None
    ) -> np.ndarray:
        return row_weights(held.labels, shares, votes)


def softmax(logits: np.ndarray) -> np.ndarray:
    """SciPy has one, but importing it would double an exported model's start-up time."""
    odds = np.exp(logits.astype(np.float64) - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def cross_entropy(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return np.log(np.exp(shifted).sum(1)) - (targets * shifted).sum(1)
