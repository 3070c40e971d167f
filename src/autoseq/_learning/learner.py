"""Heads from features: a pure function, and quick enough to run after every new label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._learning.evidence import Evidence
from autoseq._learning.folds import Folds
from autoseq._learning.logistic import Linear
from autoseq._learning.self_training import self_trained
from autoseq._learning.shares import estimate_shares
from autoseq._learning.stacking import Weights, combined, stack
from autoseq._model.tasks import MultiLabel, SingleLabel, Task

Heads = dict[str, Linear]


@dataclass(frozen=True)
class Learnt:
    task: Task
    heads: Heads  # each scaled by its weight
    class_shares: np.ndarray
    # Each head's logits for the validation rows, from a model that owes nothing to their labels.
    held_out_parts: dict[str, np.ndarray]
    # How far each head moves the logits, as a share of how far they all do.
    influence: dict[str, float]

    @property
    def log_prior(self) -> np.ndarray:
        return self.task.prior_logits(self.class_shares)

    @property
    def held_out_logits(self) -> np.ndarray:
        return self.log_prior + np.sum(list(self.held_out_parts.values()), 0)


def learn(
    task: Task,
    evidence: Mapping[str, Evidence],
    targets: np.ndarray,
    folds: Folds,
    class_shares: np.ndarray | None = None,
) -> Learnt:
    """Any pool in the evidence is learnt from, and gives the class shares unless they are known."""
    learner = _Learner(task, evidence, targets, folds)
    heads = learner.supervised(folds.train)
    fold_heads = [
        heads if folds.has_dev_rows else learner.supervised(rows) for rows, _ in folds.splits()
    ]
    logits = learner.validation_logits(fold_heads)
    shares = learner.labelled_shares if class_shares is None else class_shares

    if learner.pool_rows and isinstance(task, SingleLabel):
        weights = learner.weights(logits)
        if class_shares is None:
            shares = estimate_shares(combined(learner.pool_logits(heads), weights), shares)
        heads = self_trained(task, evidence, targets, folds.train, heads, weights, shares)
        # Each fold guesses for itself, or a held-out label would come back through the guesses.
        fold_heads = [
            heads
            if folds.has_dev_rows
            else self_trained(
                task, evidence, targets, rows, own, learner.weights(logits, ~left_out), shares
            )
            for own, (rows, left_out) in zip(fold_heads, folds.splits(), strict=True)
        ]
        logits = learner.validation_logits(fold_heads)

    held_out = {name: np.zeros_like(own) for name, own in logits.items()}
    for _, left_out in folds.splits():
        for name, weight in learner.weights(logits, ~left_out).items():
            held_out[name][left_out] = weight * logits[name][left_out]
    total = task.prior_logits(shares) + np.sum(list(held_out.values()), 0)
    heads = {name: heads[name].scaled(weight) for name, weight in learner.weights(logits).items()}
    return Learnt(
        task=task.tuned(task.probabilities(total), targets[folds.validation]),
        heads=heads,
        class_shares=shares,
        held_out_parts=held_out,
        influence=learner.influence(heads),
    )


class _Learner:
    def __init__(
        self, task: Task, evidence: Mapping[str, Evidence], targets: np.ndarray, folds: Folds
    ) -> None:
        self._task, self._evidence, self._targets, self._folds = task, evidence, targets, folds
        self.pool_rows = len(next(iter(evidence.values())).pool)
        self.labelled_shares = _labelled_shares(task, targets[folds.train])

    def supervised(self, rows: Sequence[int]) -> Heads:
        return {
            name: own.fit(self._task, self._targets, rows) for name, own in self._evidence.items()
        }

    def pool_logits(self, heads: Heads) -> dict[str, np.ndarray]:
        return {name: head(self._evidence[name].pool) for name, head in heads.items()}

    def validation_logits(self, fold_heads: Sequence[Heads]) -> dict[str, np.ndarray]:
        rows = np.array(self._folds.validation, dtype=int)
        logits = {name: np.zeros((len(rows), self._targets.shape[1])) for name in self._evidence}
        for heads, (_, left_out) in zip(fold_heads, self._folds.splits(), strict=True):
            for name, head in heads.items():
                logits[name][left_out] = head(self._evidence[name].features[rows[left_out]])
        return logits

    def weights(self, logits: dict[str, np.ndarray], among: np.ndarray | None = None) -> Weights:
        rows = slice(None) if among is None else among
        return stack(
            self._task,
            {name: own[rows] for name, own in logits.items()},
            self._targets[self._folds.validation][rows],
            self._task.prior_logits(self.labelled_shares),
            {name: own.prior for name, own in self._evidence.items()},
        )

    def influence(self, heads: Heads) -> dict[str, float]:
        moves = {}
        for name, head in heads.items():
            own = self._evidence[name]
            logits = head(np.vstack([own.features[self._folds.train], own.pool]))
            moves[name] = float(logits.std(0).mean())
        return {name: round(move / (sum(moves.values()) or 1), 4) for name, move in moves.items()}


def _labelled_shares(task: Task, targets: np.ndarray) -> np.ndarray:
    counts, classes = targets.sum(0, dtype=float), targets.shape[1]
    if isinstance(task, MultiLabel):
        return (counts + 1 / max(2, classes)) / (len(targets) + 1)
    if counts.all():
        return counts / len(targets)
    # Whoever has labelled only some classes has not drawn the rows at random.
    return np.full(classes, 1 / classes)
