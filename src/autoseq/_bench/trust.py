"""Whether a model's account of itself holds on the test rows."""

from typing import Any

import numpy as np

from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._trust.acceptance import PRECISIONS, acceptance_rule


def trust_measures(model: Model, predictions: Predictions, targets: np.ndarray) -> dict[str, Any]:
    right, outcomes = predictions.logits.argmax(1) == targets, {}
    for precision in PRECISIONS:
        rule = acceptance_rule(model, precision)
        accepted = predictions.accepted(rule.threshold)
        outcomes[str(precision)] = {
            "coverage": float(accepted.mean()),
            "precision": float(right[accepted].mean()) if accepted.any() else None,
            "proven": rule.proven,
        }
    return {"accepted": outcomes}
