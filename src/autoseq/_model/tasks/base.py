"""What every kind of task provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from autoseq._data.examples import Examples, Label


@dataclass(frozen=True)
class Task(ABC):
    """`targets`, `logits` and `probabilities` are all [rows, classes]."""

    kind: ClassVar[str]  # its name in a manifest
    noun: ClassVar[str]
    classes: list[Label]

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

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        """True for the classes in each row's answer."""
        return np.arange(probabilities.shape[1]) == probabilities.argmax(1)[:, None]

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray) -> Self:
        """The task with whatever its decision learns from held-out rows."""
        return self
