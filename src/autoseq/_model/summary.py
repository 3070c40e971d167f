"""What a model remembers of its fit. None of it affects prediction."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autoseq._data.examples import Text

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
    # `accuracy`, `micro_f1` or `pearson`, with `low` and `high`. None if no row was held out.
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

    @property
    def prior_shares(self) -> list[float]:
        """What to take out of the probabilities to leave the evidence of the text alone."""
        return self.lifted_shares or self.class_shares

    def estimate_in_words(self) -> str:
        if (estimate := self.estimate) is None:
            if not self.training_rows:
                return "There is no estimate of its accuracy, since no row is labelled."
            return "There is no estimate: too few rows could be held out."
        low, high = estimate["low"], estimate["high"]
        if "pearson" in estimate:
            return (
                f"Estimated correlation: {estimate['pearson']:.2f} (90% interval {low:.2f} to "
                f"{high:.2f}), on data like the labelled rows."
            )
        interval = f"(90% interval {low:.0%} to {high:.0%}), if the labelled rows are typical"
        if "micro_f1" in estimate:
            return f"Estimated micro-F1: {estimate['micro_f1']:.0%} {interval}."
        return f"Estimated accuracy: {estimate['accuracy']:.0%} {interval}."


@dataclass(frozen=True)
class HeldOut:
    """Logits for labelled rows, from a model that had not learnt from them."""

    logits: np.ndarray  # [rows, classes]
    targets: np.ndarray  # [rows, classes]
    rows: np.ndarray  # [rows]: indices in the training rows, followed by any dev rows
    numbers: np.ndarray  # [rows]: row numbers in the user's table, or indices in their list

    def __len__(self) -> int:
        return len(self.rows)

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
