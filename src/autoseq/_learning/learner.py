"""Heads from features: a pure function, and quick enough to run after every new label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._learning.evidence import Evidence, Heads, Teacher, pool_logits
from autoseq._learning.folds import Folds
from autoseq._learning.recipe import RECIPE, Recipe
from autoseq._learning.self_training import SelfTraining, shifted_to_shares
from autoseq._learning.shares import estimate_shares, partly, rare_class_lift, skill
from autoseq._learning.stacking import Weights, small_class_bias, stack
from autoseq._model.heads import Linear
from autoseq._model.tasks import Task


@dataclass(frozen=True)
class Learnt:
    task: Task
    heads: Heads  # each scaled by its weight
    class_shares: np.ndarray
    # [classes]: what the prior adds to the shares' own logits, in favour of rare classes.
    lift: np.ndarray
    # Each head's logits for the validation rows, from a model that had not learnt from them.
    held_out_parts: dict[str, np.ndarray]
    # The heads that gave those logits, for each fold.
    fold_heads: list[Heads]
    # How far each head moves the logits, as a share of how far they all do.
    influence: dict[str, float]

    @property
    def log_prior(self) -> np.ndarray:
        return self.task.prior_logits(self.class_shares) + self.lift

    @property
    def prior_shares(self) -> list[float]:
        """The class shares that the prior amounts to."""
        return self.task.probabilities(self.log_prior[None])[0].tolist()

    @property
    def held_out_logits(self) -> np.ndarray:
        return self.log_prior + np.sum(list(self.held_out_parts.values()), 0)


def learn(
    task: Task,
    evidence: Mapping[str, Evidence],
    targets: np.ndarray,
    folds: Folds,
    class_shares: np.ndarray | None = None,
    *,
    were_picked: bool = False,
    teacher: Teacher | None = None,
    recipe: Recipe = RECIPE,
) -> Learnt:
    """Any pool in the evidence is learnt from, and gives the class shares unless they are known.

    Rows that `were_picked` for being hard make the heads too unsure to estimate those shares.
    """
    pool_rows = len(next(iter(evidence.values())).pool)
    learner = _Learner(task, evidence, targets, folds, recipe)
    every_row = np.ones(len(folds.validation), dtype=bool)
    calibrated = learner.calibrated(learner.heads, every_row)
    is_large = pool_rows >= recipe.pool_rows_a_class * targets.shape[1]
    uses_pool = task.one_label and (is_large or bool(teacher and pool_rows))
    shares = learner.labelled_shares if class_shares is None else class_shares
    # Heads that know nothing of a class give its rows to the others, and would call it rare.
    sizes = targets[folds.train].sum(0)
    sizes = sizes + sum(own.examples[1].sum(0) for own in evidence.values() if own.examples)
    is_partial = bool(sizes.any() and not sizes.all())
    if uses_pool and class_shares is None and not is_partial and not were_picked:
        found = estimate_shares(
            pool_logits(evidence, calibrated.heads) + (teacher(folds.train) if teacher else 0),
            shares,
            recipe.share_caution,
        )
        shares = partly(found, shares, calibrated.skill)

    guesses = uses_pool and recipe.guessing_rounds
    training = SelfTraining(evidence, targets, folds.train, recipe, teacher) if guesses else None

    def finished(start: _Calibrated, rows: Sequence[int]) -> Heads:
        heads = start.heads
        if uses_pool and is_partial:
            heads = shifted_to_shares(evidence, heads, shares)
        if training is None or not (trust := 1.0 if teacher else start.trust(recipe)):
            return heads
        return training.heads(heads, start.weights, rows, shares, trust)

    # A fold sets its weights and guesses without its own rows, whose labels would leak otherwise.
    fold_heads = [
        finished(learner.calibrated(supervised, ~left_out), rows)
        for supervised, (rows, left_out) in zip(learner.fold_heads, folds.splits(), strict=True)
    ]
    held_out, heads = learner.validation_logits(fold_heads), finished(calibrated, folds.train)
    together, lift = np.sum(list(held_out.values()), 0), np.zeros(len(shares))
    may_lift = recipe.lifts_rare_classes and task.one_label and class_shares is None
    if may_lift and len(together) >= recipe.rows_for_skill:
        lift = rare_class_lift(together, learner.labelled_shares, recipe.answer_sharpness)
    total = task.prior_logits(shares) + together
    return Learnt(
        task=task.tuned(task.probabilities(total), targets[folds.validation]),
        heads=heads,
        class_shares=shares,
        lift=calibrated.trust(recipe) * lift,
        held_out_parts=held_out,
        fold_heads=fold_heads,
        influence=learner.influence(heads),
    )


@dataclass(frozen=True)
class _Calibrated:
    heads: Heads  # each centred, and scaled by its weight
    weights: Weights
    skill: float  # from 0 at chance to 1

    def trust(self, recipe: Recipe) -> float:
        return min(1.0, self.skill / recipe.useful_skill)


class _Learner:
    """Heads from the labels alone: one set from all the rows, and one for each fold."""

    def __init__(
        self,
        task: Task,
        evidence: Mapping[str, Evidence],
        targets: np.ndarray,
        folds: Folds,
        recipe: Recipe,
    ) -> None:
        self._recipe = recipe
        self._task, self._evidence, self._targets, self._folds = task, evidence, targets, folds
        self.labelled_shares = task.labelled_shares(targets[folds.train])
        self.heads = self._supervised(folds.train)
        self.fold_heads = [
            self.heads if folds.has_dev_rows else self._supervised(r) for r, _ in folds.splits()
        ]
        self._logits = self.validation_logits(self.fold_heads)

    def calibrated(self, heads: Heads, among: np.ndarray) -> _Calibrated:
        """Centre and weight the heads by their logits on the validation rows `among`."""
        targets = self._targets[self._folds.validation][among]
        biases = dict.fromkeys(heads, np.zeros(targets.shape[1]))
        if self._task.one_label and self._recipe.corrects_small_classes:
            sizes = self._targets[self._folds.train].sum(0)
            biases = {n: small_class_bias(self._logits[n][among], targets, sizes) for n in heads}
        logits = {name: self._logits[name][among] - biases[name] for name in heads}
        weights = stack(
            self._task,
            logits,
            targets,
            self._task.prior_logits(self._validation_shares()),
            {name: own.prior for name, own in self._evidence.items()},
            self._recipe,
        )
        centred = {
            name: Linear(head.weight, head.bias - biases[name]) for name, head in heads.items()
        }
        scaled = {name: head.scaled(weights[name]) for name, head in centred.items()}
        together = np.sum([weights[name] * logits[name] for name in heads], 0)
        return _Calibrated(scaled, weights, self._skill(together, targets))

    def validation_logits(self, fold_heads: Sequence[Heads]) -> dict[str, np.ndarray]:
        rows = np.array(self._folds.validation, dtype=int)
        logits = {name: np.zeros((len(rows), self._targets.shape[1])) for name in self._evidence}
        for heads, (_, left_out) in zip(fold_heads, self._folds.splits(), strict=True):
            for name, head in heads.items():
                logits[name][left_out] = head(self._evidence[name].features[rows[left_out]])
        return logits

    def influence(self, heads: Heads) -> dict[str, float]:
        moves = {}
        for name, head in heads.items():
            own = self._evidence[name]
            logits = head(np.vstack([own.features[self._folds.train], own.pool]))
            moves[name] = float(logits.std(0).mean())
        return {name: round(move / (sum(moves.values()) or 1), 4) for name, move in moves.items()}

    def _skill(self, logits: np.ndarray, targets: np.ndarray) -> float:
        if not (self._recipe.weighs_by_skill and self._task.one_label):
            return 1.0
        is_judged = len(targets) >= self._recipe.rows_for_skill
        return skill(logits, targets) if is_judged else self._recipe.unknown_skill

    def _supervised(self, rows: Sequence[int]) -> Heads:
        return {
            name: own.fit(self._task, self._targets, rows) for name, own in self._evidence.items()
        }

    def _validation_shares(self) -> np.ndarray:
        if self._folds.has_dev_rows and self._folds.validation:
            return self._task.labelled_shares(self._targets[self._folds.validation])
        return self.labelled_shares
