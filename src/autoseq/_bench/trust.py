"""Whether a model's account of itself holds on the test rows."""

from typing import Any

import numpy as np

from autoseq._core.metrics import classification_metrics
from autoseq._model.blend import softmax
from autoseq._model.classifier import Classifier
from autoseq._trust.acceptance import PRECISIONS, acceptance_rule
from autoseq._trust.shares import estimate_shares, with_shares


def trust_measures(model: Classifier, logits: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    """As fitted and, under `with_pool`, with class shares estimated from the test texts."""
    assumed = model.summary.class_shares
    shares = estimate_shares(softmax(logits), assumed)
    shifted, probabilities = with_shares(model, shares), softmax(logits + np.log(shares / assumed))
    return {
        "accepted": _accepted(model, softmax(logits), targets),
        "with_pool": {
            **classification_metrics(probabilities, targets),
            "estimate": shifted.summary.estimate,
            "accepted": _accepted(shifted, probabilities, targets),
        },
    }


def _accepted(model: Classifier, probabilities: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    right, outcomes = probabilities.argmax(1) == targets, {}
    for precision in PRECISIONS:
        rule = acceptance_rule(model, precision)
        accepted = probabilities.max(1) >= rule.threshold
        outcomes[str(precision)] = {
            "coverage": float(accepted.mean()),
            "precision": float(right[accepted].mean()) if accepted.any() else None,
            "proven": rule.more_labels is None,
        }
    return outcomes
