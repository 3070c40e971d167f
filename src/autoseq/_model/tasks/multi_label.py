"""Any number of labels a row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from autoseq._data.examples import Examples
from autoseq._model.basis import Basis, Estimate
from autoseq._model.estimates import blank_rows_share, rounded
from autoseq._model.metrics import decision_metrics, f1_scores
from autoseq._model.summary import HeldOut
from autoseq._model.tasks.base import Task

THRESHOLDS = np.linspace(0.1, 0.7, 25)
# A label's own threshold counts as much as the shared one once it has this many examples.
EXAMPLES_FOR_HALF = 40
MULTI_LABEL_STRENGTH = 10.0


@dataclass(frozen=True)
class MultiLabel(Task):
    kind = "multi-label"
    noun = "multi-label classifier"
    several_labels = True
    thresholds: list[float]
    # Whether every training row had a label, so that every answer gets one.
    at_least_one: bool = False
    # Whether Python gave the labels as a 0/1 matrix, and so gets them back as one.
    as_matrix: bool = False

    def __post_init__(self) -> None:
        if len(self.thresholds) != len(self.classes):
            raise ValueError("each label needs a threshold")

    def targets(self, examples: Examples) -> np.ndarray:
        targets = np.zeros((len(examples), len(examples.classes)), dtype=np.float32)
        for row, labels in zip(targets, examples.targets, strict=True):
            row[list(labels)] = 1
        return targets

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(logits.astype(np.float64) / 2)) / 2

    def losses(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, logits) - targets * logits).sum(1)

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares / (1 - shares))

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        chosen = probabilities >= np.array(self.thresholds)
        if self.at_least_one:
            chosen |= super().decisions(probabilities) & ~chosen.any(1, keepdims=True)
        return chosen

    def answers(self, probabilities: np.ndarray) -> list[Any]:
        chosen = self.decisions(probabilities)
        return [[self.classes[index] for index in row.nonzero()[0]] for row in chosen]

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """That every label is right at once, if they err independently."""
        return np.where(self.decisions(probabilities), probabilities, 1 - probabilities).prod(1)

    def agree(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        is_truth = np.isin(targets, (0, 1)).all()
        wanted = targets == 1 if is_truth else self.decisions(targets)
        return (self.decisions(probabilities) == wanted).all(1)

    def metrics(
        self, probabilities: np.ndarray, chosen: np.ndarray, examples: Examples
    ) -> dict[str, float]:
        truth = self.targets(examples) == 1
        micro_f1 = float(f1_scores(chosen.ravel(), truth.ravel()))
        return {"micro_f1": micro_f1} | decision_metrics(
            chosen, truth, self.confidence(probabilities)
        )

    def score(self, held: HeldOut, row_worth: float, basis: Basis, optimism: float) -> Estimate:
        """Micro-F1 rises with the Jaccard index, which is a plain proportion."""
        chosen, truth = self.decisions(self.probabilities(held.logits)), held.targets == 1
        hits, tries = (chosen & truth).sum(1), (chosen | truth).sum(1)
        jaccard = blank_rows_share(hits, tries, held.weights, row_worth, basis)
        return rounded("micro_f1", *(2 * index / (1 + index) for index in jaccard))

    def labelled_shares(self, targets: np.ndarray) -> np.ndarray:
        return (targets.sum(0, dtype=float) + 1 / max(2, targets.shape[1])) / (len(targets) + 1)

    def balanced(
        self, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        offsets = self.prior_logits((weights @ targets + 0.5) / (weights.sum() + 1))
        return targets, MULTI_LABEL_STRENGTH * weights, offsets

    def doubt(self, probabilities: np.ndarray) -> np.ndarray:
        """The chance that any label is wrong."""
        return 1 - self.confidence(probabilities)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        return logits - self.prior_logits(np.array(self.thresholds))

    @property
    def answers_with_matrix(self) -> bool:
        return self.as_matrix

    def answering_with_matrix(self, wanted: bool) -> Self:
        return replace(self, as_matrix=wanted)

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray) -> Self:
        """Calibrated probabilities give the best F1 at half that F1 (Lipton et al. 2014).

        That varies far less with a few rows than the threshold that happens to score best on them.
        """
        if not len(targets):
            return self
        truth = targets == 1
        trials = probabilities[:, :, None] >= THRESHOLDS
        shared = max(f1_scores(trial.ravel(), truth.ravel()) for trial in trials.transpose(2, 0, 1))
        by_label = f1_scores(trials, truth[:, :, None]).max(1)
        trust = truth.sum(0) / (truth.sum(0) + EXAMPLES_FOR_HALF)
        thresholds = np.clip((trust * by_label + (1 - trust) * shared) / 2, THRESHOLDS[0], 0.5)
        return replace(
            self, thresholds=thresholds.round(4).tolist(), at_least_one=bool(truth.any(1).all())
        )
