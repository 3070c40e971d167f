"""Heads that also learn from their own guesses about unlabelled rows."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg

from autoseq._learning.evidence import Evidence, Heads, Teacher, pool_logits
from autoseq._learning.logistic import standardisation
from autoseq._learning.recipe import Recipe
from autoseq._learning.shares import shift_to_shares
from autoseq._learning.stacking import Weights
from autoseq._model.heads import Linear
from autoseq._model.tasks import softmax


class SelfTraining:
    """Regresses each feature on the labels and on the heads' joint guesses, and mixes that in.

    Each feature thus learns what the others know. Every fold regresses on the same rows, so one
    solve serves them all.
    """

    def __init__(
        self,
        evidence: Mapping[str, Evidence],
        targets: np.ndarray,
        train: Sequence[int],
        recipe: Recipe,
        teacher: Teacher | None = None,
    ) -> None:
        self._train, self._targets, self._recipe = list(train), targets[list(train)], recipe
        self._teacher = teacher
        self._features = {
            name: np.vstack([kind.features[self._train], kind.pool], dtype=np.float32)
            for name, kind in evidence.items()
        }
        self._ridges = {
            name: _FixedRidge(self._features[name], recipe.guess_penalty)
            for name, kind in evidence.items()
            if kind.fixed is None
        }

    def heads(
        self,
        start: Heads,
        weights: Weights,
        labelled: Sequence[int],
        shares: np.ndarray,
        trust: float,
    ) -> Heads:
        """`start` are calibrated heads, which have learnt from the `labelled` rows alone.

        The other training rows join the pool unlabelled, and so are judged as blank rows are.
        Guesses improve the direction of a boundary, but would make a head surer and its common
        classes commoner. So the new heads keep the old ones' spread and class shares.
        """
        recipe, before, log_prior = self._recipe, self._logits(start), np.log(shares)
        known = np.flatnonzero(np.isin(self._train, labelled))
        guessed = np.setdiff1d(np.arange(len(before)), known)
        spread, wanted = _spread(before[guessed]), softmax(before[guessed] + log_prior).mean(0)
        part = trust * recipe.guess_weight * len(guessed) / len(before)

        def at_spread(heads: Heads) -> Heads:
            scale = spread / max(_spread(self._logits(heads)[guessed]), 1e-9)
            return {name: head.scaled(scale) for name, head in heads.items()}

        hinted = np.zeros(before.shape)
        if self._teacher:
            hinted[len(self._train) :] = self._teacher(labelled)
        heads = start
        for _ in range(recipe.guessing_rounds):
            logits = self._logits(heads) + hinted
            logits = logits + shift_to_shares(logits[guessed], shares)
            guesses = softmax(recipe.guess_sharpness * logits)
            guesses[known] = self._targets[known]
            taught = at_spread(self._regressed(guesses, weights))
            heads = {name: head.scaled(1 - part) for name, head in start.items()}
            heads = at_spread(heads | {n: heads[n] + h.scaled(part) for n, h in taught.items()})
        return shifted(heads, shift_to_shares(self._logits(heads)[guessed], wanted) - log_prior)

    def _regressed(self, guesses: np.ndarray, weights: Weights) -> Heads:
        # Each class's guesses get the same spread, so that a rare class is not drowned.
        targets = (guesses - guesses.mean(0)) / np.maximum(guesses.std(0), 0.01)
        return {n: ridge.fit(targets).scaled(weights[n]) for n, ridge in self._ridges.items()}

    def _logits(self, heads: Heads) -> np.ndarray:
        """In 32 bits, since a head in 64 would have every feature converted on each call."""
        parts = (
            self._features[n] @ h.weight.T.astype(np.float32) + h.bias for n, h in heads.items()
        )
        return np.sum(list(parts), 0)


class _FixedRidge:
    """Ridge regression under one known penalty, which needs a solve and no decomposition."""

    def __init__(self, features: np.ndarray, penalty: float) -> None:
        self._mean, scale = standardisation(features)
        inputs = (features - self._mean) * scale
        is_wide = len(inputs) < inputs.shape[1]
        gram = inputs @ inputs.T if is_wide else inputs.T @ inputs
        factor = linalg.cho_factor(gram + penalty * np.eye(len(gram), dtype=gram.dtype))
        solved = linalg.cho_solve(factor, inputs if is_wide else inputs.T)
        self._projection = (solved if is_wide else solved.T) * scale  # [rows, width]

    def fit(self, centred_targets: np.ndarray) -> Linear:
        weight = centred_targets.T.astype(np.float32) @ self._projection
        return Linear(weight, -weight @ self._mean)


def shifted_to_shares(evidence: Mapping[str, Evidence], heads: Heads, shares: np.ndarray) -> Heads:
    """Heads whose mean probabilities on the pool are the `shares`, once these are the prior."""
    return shifted(heads, shift_to_shares(pool_logits(evidence, heads), shares) - np.log(shares))


def shifted(heads: Heads, shift: np.ndarray) -> Heads:
    return {name: Linear(h.weight, h.bias + shift / len(heads)) for name, h in heads.items()}


def _spread(logits: np.ndarray) -> float:
    centred = logits - logits.mean(0)
    return float(np.sqrt(centred.var(1).mean()))
