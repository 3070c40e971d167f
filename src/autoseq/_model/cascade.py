"""A ladder of cheap stages. Each answers the rows that it is sure of, and passes on the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.heads import LinearHead
from autoseq._model.tasks import Task

# Past its limit, a stage hands over to the next across this share of that limit. A sudden switch
# would let float32's rounding, which varies with the processor and the runtime, move an answer.
HANDOVER = 0.05
# The limit of a class that a stage never answers.
NEVER = -1.0


@dataclass(frozen=True)
class Stage:
    # Like a model's own heads, they hold no prior.
    heads: Mapping[str, LinearHead]
    # [classes]: the most doubt at which the stage answers alone, by its likeliest class.
    limits: np.ndarray
    # [classes]: the further doubt across which it hands over.
    bands: np.ndarray
    # The share of the rows that reached it while fitting.
    reached: float = 1.0
    # An early stage answers before the sentence encoder can tell whether a row is novel. So it also
    # passes on the rows for which any of these outputs is under zero, as they may be.
    gate: LinearHead | None = None

    def escalation(self, task: Task, logits: np.ndarray, gate: np.ndarray | None) -> np.ndarray:
        """[rows]: the later stages' weight in each answer. At 0, they need not read the row."""
        probabilities = task.probabilities(logits.astype(np.float64))
        likeliest = probabilities.argmax(1)
        excess = (task.doubt(probabilities) - self.limits[likeliest]) / self.bands[likeliest]
        if gate is not None:
            excess = np.maximum(excess, -gate.min(1) / HANDOVER)
        return np.clip(excess, 0, 1)


@dataclass(frozen=True)
class FullAnswer:
    evidence: np.ndarray  # [classes]: the full model's logits, less the prior
    novelty_margin: float


@dataclass(frozen=True)
class Cascade:
    # The cheapest first. Those with a gate come before any that has none.
    stages: tuple[Stage, ...]
    # The share of the rows that passed them all while fitting, and so reached the full model.
    escalated: float
    # The unlabelled texts that the fit put to the full model. They keep its answers, which cost
    # nothing more. This is never saved, as it holds texts.
    answered: Mapping[Text, FullAnswer] = field(default_factory=dict, compare=False, repr=False)


def handover_bands(limits: np.ndarray) -> np.ndarray:
    """A sure model's doubts are tiny, so a band of fixed width would hold most of its rows."""
    return np.maximum(HANDOVER * np.abs(limits), 1e-12, dtype=np.float32)


class Blend:
    """Rows' logits on their way up the stages."""

    def __init__(self, rows: int, classes: int) -> None:
        self.logits = np.zeros((rows, classes))
        # Each row's weight that no stage has taken yet.
        self.open = np.ones(rows)

    def add(self, rows: np.ndarray, logits: np.ndarray, passed_on: np.ndarray | float = 0) -> None:
        self.logits[rows] += (self.open[rows] * (1 - passed_on))[:, None] * logits
        self.open[rows] *= passed_on

    def waiting(self, among: np.ndarray | None = None) -> np.ndarray:
        return np.flatnonzero(self.open) if among is None else among[self.open[among] > 0]
