"""What a model remembers of its fit. None of it affects prediction."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.basis import Basis, in_words

PART_NAMES = {
    "phrases": "the phrases",
    "names": "similarity to the class names",
    "encoder": "T5's encoder",
    "decoder": "T5's decoder",
    "sentence": "the sentence encoder",
    "subject": "the encoder for subjects",
    "multilingual": "the multilingual encoder",
    "cosine": "how similar the two texts are",
    "difference": "how the two texts differ",
    "tuned": "the tuned encoder",
    "middle": "its middle layer",
}


def reranked(candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A class's candidates as the search ranked them. Older models stored only Eq. 4 to rank by."""
    with_merits = [{"merit": candidate["contrastive"]} | candidate for candidate in candidates]
    return sorted(with_merits, key=lambda candidate: -candidate["merit"])


@dataclass(frozen=True)
class Summary:
    method: str
    preset: str
    seed: int
    base_model: str
    base_revision: str | None
    # The other settings that were given, so that a loaded estimator refits alike.
    options: dict[str, Any]
    training_rows: int
    # `accuracy`, `micro_f1` or `pearson`, with `low` and `high`. None if nothing supports one.
    estimate: dict[str, float] | None
    # Each head's share in the prediction.
    parts: dict[str, float]
    # How common each class is taken to be, by the predictions and by the estimate.
    class_shares: list[float]
    # What each class is called in front of the networks.
    phrases: list[str]
    # How much of a row is read, in words for the user.
    length_limit: str
    # For each class, each candidate's `phrase`, `score` (Eq. 2), `contrastive` (Eq. 4), `merit`.
    candidates: list[list[dict[str, Any]]] = field(default_factory=list)
    # Each checkpoint's licence, as its card on the hub states it.
    licences: dict[str, str | None] = field(default_factory=dict)
    # Choices that the fit made for the user, a sentence each.
    notes: list[str] = field(default_factory=list)
    # The unlabelled rows that it learnt from.
    pool_rows: int = 0
    # Whether its texts called for the multilingual encoder.
    multilingual: bool = False
    # If the prior favours rare classes, the shares that it amounts to.
    lifted_shares: list[float] | None = None
    # What the estimate rests on. Folders before version 5 do not say.
    basis: Basis | None = None
    # The share of the right held-out answers that are so only because those rows chose the mapping.
    optimism: float = 0.0
    # The training rows of each class, and by how they came to be labelled.
    class_labels: list[int] = field(default_factory=list)
    selections: dict[str, int] = field(default_factory=dict)
    # Of autoseq, and then of the libraries that did the arithmetic.
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def prior_shares(self) -> list[float]:
        """What to take out of the probabilities to leave the evidence of the text alone."""
        return self.lifted_shares or self.class_shares

    def estimate_in_words(self) -> str:
        basis = self.basis or Basis("labels" if self.training_rows else "unlabelled")
        return in_words(self.estimate, basis)


@dataclass(frozen=True)
class HeldOut:
    """Logits for labelled rows, from a model that had not learnt from them."""

    logits: np.ndarray  # [rows, classes]
    targets: np.ndarray  # [rows, classes]
    rows: np.ndarray  # [rows]: indices in the training rows, followed by any dev rows
    numbers: np.ndarray  # [rows]: row numbers in the user's table, or indices in their list
    # [rows]: a mean under these weights estimates the mean over the blank rows. They are positive
    # for rows that stand for the rest, and negative for picked rows, which those stand for too but
    # which are no longer blank. Empty until the rows are judged, and in folders before version 5.
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "HeldOut":
        weights = self.weights[rows] if len(self.weights) else self.weights
        return HeldOut(
            self.logits[rows], self.targets[rows], self.rows[rows], self.numbers[rows], weights
        )

    @property
    def judged(self) -> "HeldOut":
        """The rows that stand for the rest. Any weights sum to one."""
        if not len(self.weights):
            return self
        standing = self[self.weights > 0]
        return replace(standing, weights=standing.weights / standing.weights.sum())

    @property
    def labels(self) -> np.ndarray:
        """[rows]: indices in the classes, where a row has one."""
        return self.targets.argmax(1)


@dataclass(frozen=True)
class KeptRows:
    """The training rows, followed by any dev rows. No other part of a model holds their texts."""

    # A text is the empty tuple if the table that gave the texts back lacks it.
    texts: list[Text]
    # For each row, the indices of its classes.
    label_sets: list[list[int]]
    numbers: list[int]
    # The rows that have another label in the table that gave the texts back.
    relabelled: list[int] = field(default_factory=list)
