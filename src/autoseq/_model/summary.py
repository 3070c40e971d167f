"""What a classifier remembers of its fit. None of it affects prediction."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autoseq._data.examples import Text

PART_NAMES = {
    "phrases": "the phrases",
    "encoder": "T5's encoder",
    "decoder": "T5's decoder",
    "sentence": "the sentence encoder",
}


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
    # `accuracy` (or `pearson`), `low` and `high`, or None where no row could be held out.
    estimate: dict[str, float] | None
    # Each kind of evidence's share in the prediction.
    parts: dict[str, float]
    # The class shares that the predictions and the estimate assume.
    class_shares: list[float]
    # For each class, the `phrase`, `score` (Eq. 2) and `contrastive` (Eq. 4) of what was searched.
    candidates: list[list[dict[str, Any]]] = field(default_factory=list)
    # Each checkpoint's licence, as its card on the hub states it.
    licences: dict[str, str | None] = field(default_factory=dict)

    def estimate_in_words(self) -> str:
        if (estimate := self.estimate) is None:
            return "There is no estimate: too few rows could be held out."
        if "pearson" in estimate:
            return (
                f"Estimated correlation: {estimate['pearson']:.2f} (90% interval "
                f"{estimate['low']:.2f} to {estimate['high']:.2f}), on data like the labelled rows."
            )
        return (
            f"Estimated accuracy: {estimate['accuracy']:.0%} (90% interval {estimate['low']:.0%} "
            f"to {estimate['high']:.0%}), on texts like the labelled ones, at the assumed shares."
        )


@dataclass(frozen=True)
class HeldOut:
    """Logits for labelled rows, from a model that had not learnt from them."""

    logits: np.ndarray  # [rows, classes]
    labels: np.ndarray  # [rows]: places in the classes
    rows: np.ndarray  # [rows]: places in the training rows, followed by any dev rows
    numbers: np.ndarray  # [rows]: row numbers in the user's table, or indices in their list


@dataclass(frozen=True)
class KeptRows:
    """The training rows, followed by any dev rows. The only part of a model that holds them."""

    texts: list[Text]
    labels: list[int]
    numbers: list[int]
