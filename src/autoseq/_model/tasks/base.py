"""What every kind of task provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from autoseq._data.examples import Examples, Label, Span
from autoseq._model.basis import Basis, Estimate
from autoseq._model.estimates import HELD_OUT_ROW_WORTH, ROW_WORTH_FOR_BLANKS
from autoseq._model.summary import HeldOut


@dataclass(frozen=True)
class Task(ABC):
    """`targets`, `logits` and `probabilities` are all [rows, classes]."""

    kind: ClassVar[str]  # its name in a manifest
    noun: ClassVar[str]
    # Whether an answer names classes, and if so whether it names exactly one or any number.
    has_classes: ClassVar[bool] = True
    one_label: ClassVar[bool] = False
    several_labels: ClassVar[bool] = False
    classes: list[Label]

    @property
    def span(self) -> Span | None:
        """The range of the answers, where they are numbers."""
        return None

    @abstractmethod
    def targets(self, examples: Examples) -> np.ndarray:
        """The probabilities that a perfect model would give."""

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def losses(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """[rows]: cross-entropy, whose gradient is the probabilities less the targets."""

    @abstractmethod
    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        """[classes]: the logits of a model that knows only how common each class is."""

    @abstractmethod
    def answers(self, probabilities: np.ndarray) -> list[Any]:
        """Each row's prediction, as users get it."""

    @abstractmethod
    def confidence(self, probabilities: np.ndarray) -> np.ndarray | None:
        """[rows]: the chance that the answer is right."""

    @abstractmethod
    def agree(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """[rows]: whether both give the same answer."""

    @abstractmethod
    def metrics(
        self, probabilities: np.ndarray, chosen: np.ndarray, examples: Examples
    ) -> dict[str, float]:
        """`chosen` is `decisions`, less any answers that were withheld."""

    @abstractmethod
    def score(
        self, held: HeldOut, row_worth: float, basis: Basis, optimism: float
    ) -> Estimate | None:
        """The task's own score under the rows' weights. None if the rows are too few."""

    def estimate(
        self,
        held: HeldOut,
        shares: Sequence[float],
        training_rows: int,
        basis: Basis | None = None,
        optimism: float = 0.0,
    ) -> Estimate | None:
        """The score on the blank rows. `_trust.judging` decides which rows stand for them."""
        if not len(held.judged):
            return None
        row_worth = ROW_WORTH_FOR_BLANKS if basis and basis.blank_rows else HELD_OUT_ROW_WORTH
        row_worth = 1 if held.rows.min() >= training_rows else row_worth
        held = replace(held, weights=self.row_weights(held, shares))
        return self.score(held, row_worth, basis or Basis("labels"), optimism)

    def row_weights(self, held: HeldOut, shares: Sequence[float]) -> np.ndarray:
        """The rows' own weights. Rows that were never judged go by these class shares."""
        return held.weights if len(held.weights) else self.share_weights(held, shares)

    def share_weights(
        self, held: HeldOut, shares: Sequence[float], votes: np.ndarray | None = None
    ) -> np.ndarray:
        """Weights that sum to one, under which the rows have these shares, if each has a class."""
        votes = np.ones(len(held)) if votes is None else votes
        return votes / votes.sum()

    def labelled_shares(self, targets: np.ndarray) -> np.ndarray:
        """[classes]: how common each class is among these rows. No share is zero."""
        counts = targets.sum(0, dtype=float)
        if counts.all():
            return counts / len(targets)
        # A class with no rows yet is not one that never occurs.
        counts = np.where(counts > 0, counts, counts.sum() / max(1, np.count_nonzero(counts))) + 1
        return counts / counts.sum()

    def balanced(
        self, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Targets, row weights and logit offsets that keep the class shares out of a head."""
        # Classes weigh alike whatever their size, and more of them need wider logits.
        scaled = targets / (weights @ targets)
        row_totals, offsets = scaled.sum(1), np.zeros(targets.shape[1])
        return scaled / row_totals[:, None], weights.sum() * weights * row_totals, offsets

    def doubt(self, probabilities: np.ndarray) -> np.ndarray:
        """[rows], from 0 to 1: how close the best two classes are."""
        ranked = np.sort(probabilities, 1)
        return 1 - (ranked[:, -1] - ranked[:, -2])

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        """True for the classes in each row's answer."""
        return np.arange(probabilities.shape[1]) == probabilities.argmax(1)[:, None]

    def margins(self, logits: np.ndarray) -> np.ndarray:
        """The logits as scikit-learn's `decision_function` gives them."""
        return logits[:, 1] - logits[:, 0] if len(self.classes) == 2 else logits

    @property
    def answers_with_matrix(self) -> bool:
        """Whether Python callers get their answers as a 0/1 matrix."""
        return False

    def answering_with_matrix(self, wanted: bool) -> Self:
        return self

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray) -> Self:
        """The task with whatever its decision learns from held-out rows."""
        return self
