"""Real data seldom has the class shares of a training table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autoseq._model.classifier import Classifier
from autoseq._trust.estimate import estimate_accuracy

# A few-shot model is only roughly calibrated, so the assumed shares count as this part of the pool.
CAUTION = 0.1
ROUNDS = 200


def estimate_shares(probabilities: np.ndarray, assumed: Sequence[float]) -> np.ndarray:
    """The shares under which unlabelled rows are likeliest (Saerens et al. 2002)."""
    prior = shares = np.array(assumed)
    caution = max(CAUTION, len(prior) / (len(prior) + len(probabilities)))
    for _ in range(ROUNDS):
        adjusted = probabilities * shares / prior
        seen = (adjusted / adjusted.sum(1, keepdims=True)).mean(0)
        shares = (1 - caution) * seen + caution * prior
    return shares


def with_shares(model: Classifier, shares: np.ndarray) -> Classifier:
    """The model for data with these class shares: its predictions and its estimate."""
    shift = np.log(shares / model.summary.class_shares).astype(np.float32)
    held_out = replace(model.held_out, logits=model.held_out.logits + shift)
    right = held_out.logits.argmax(1) == held_out.labels
    estimate = estimate_accuracy(right, held_out.labels, shares)
    return replace(
        model,
        blend=replace(model.blend, log_prior=model.blend.log_prior + shift),
        held_out=held_out,
        summary=replace(model.summary, estimate=estimate, class_shares=shares.tolist()),
    )
