"""Heads that also learn from their own surest guesses about unlabelled rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from autoseq._learning.evidence import Evidence
from autoseq._learning.logistic import Linear
from autoseq._learning.stacking import Weights, combined
from autoseq._model.tasks import Task, softmax

ROUNDS = 2
# The share of each class's guesses that is learnt from, and what each counts beside a label.
SUREST, GUESS_WEIGHT = 0.8, 0.5


def self_trained(
    task: Task,
    evidence: Mapping[str, Evidence],
    targets: np.ndarray,
    rows: Sequence[int],
    heads: Mapping[str, Linear],
    weights: Weights,
    class_shares: np.ndarray,
) -> dict[str, Linear]:
    """`heads` have learnt from the labelled `rows` alone."""

    def trained(guesses: np.ndarray) -> dict[str, Linear]:
        return {name: own.fit(task, targets, rows, guesses) for name, own in evidence.items()}

    def pool_logits(heads: Mapping[str, Linear]) -> np.ndarray:
        return combined({name: head(evidence[name].pool) for name, head in heads.items()}, weights)

    logits = pool_logits(heads)
    guesses = surest_guesses(logits, class_shares)
    first_half = np.arange(len(logits)) % 2 == 0
    for _ in range(ROUNDS - 1):
        # A head that had learnt a row's guess would only repeat it.
        for half in (first_half, ~first_half):
            logits[~half] = pool_logits(trained(guesses * half[:, None]))[~half]
        guesses = surest_guesses(logits, class_shares)
    return trained(guesses)


def surest_guesses(logits: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
    """[rows, classes]: GUESS_WEIGHT at each guess that is kept.

    The classes are first shifted to get their shares, or one would grow with every round.
    """
    shift = np.log(class_shares)
    for _ in range(30):
        shift += np.log(class_shares / np.maximum(softmax(logits + shift).mean(0), 1e-12))
    probabilities, guesses = softmax(logits + shift), np.zeros(logits.shape)
    best = probabilities.argmax(1)
    for label in np.unique(best):
        own = np.flatnonzero(best == label)
        surest = own[np.argsort(-probabilities[own, label])[: round(SUREST * len(own))]]
        guesses[surest, label] = GUESS_WEIGHT
    return guesses
