"""What a classifier remembers of its fit. None of it affects prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np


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
    # `accuracy`, `low` and `high`, or None where no row could be held out.
    estimate: dict[str, float] | None
    # Each kind of evidence's share in the prediction.
    parts: dict[str, float]


@dataclass(frozen=True)
class HeldOut:
    """Logits for labelled rows, from a model that had not learnt from them."""

    logits: np.ndarray  # [rows, classes]
    labels: np.ndarray  # [rows]: places in the classes
    rows: np.ndarray  # [rows]: places in the training rows, followed by any dev rows
