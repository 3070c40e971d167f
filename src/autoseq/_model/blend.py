"""How the kinds of evidence add up to each class's logit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Head:
    """A linear classifier on one view of a row, such as the decoder's first state."""

    weight: np.ndarray  # [classes, width]
    bias: np.ndarray  # [classes]

    def __call__(self, view: np.ndarray) -> np.ndarray:
        return unit_length(view) @ self.weight.T + self.bias


@dataclass(frozen=True)
class Blend:
    """logits = phrase_weight * (phrase scores - centres) + the heads' outputs + log_prior."""

    phrase_weight: float
    centres: np.ndarray  # [classes]: what a phrase scores whatever the text
    log_prior: np.ndarray  # [classes]
    heads: Mapping[str, Head] = field(default_factory=dict)
    # If set, phrases are scored only for this many classes: those that the heads rank highest.
    shortlist: int | None = None


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def softmax(logits: np.ndarray) -> np.ndarray:
    """SciPy has one, but importing it would double an exported model's start-up time."""
    odds = np.exp(logits.astype(np.float64) - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def shortlisted(logits: np.ndarray, count: int | None) -> np.ndarray:
    """[rows, classes], true for each row's `count` highest logits."""
    return (-logits).argsort(1).argsort(1) < (count or logits.shape[1])


def phrase_evidence(scores: np.ndarray, centres: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Centred scores. A class that is not listed gets the lowest of those that are."""
    centred = scores - centres
    return np.where(listed, centred, np.where(listed, centred, np.inf).min(1, keepdims=True))
