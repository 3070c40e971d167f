"""Heads from features: a pure function, and quick enough to run after every new label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._learning.evidence import Evidence, Heads, Teacher, pool_logits
from autoseq._learning.folds import Folds
from autoseq._learning.recipe import RECIPE, Recipe
from autoseq._learning.self_training import SelfTraining, shifted, shifted_to_shares
from autoseq._learning.shares import (
    beyond_luck,
    calibrating_shift,
    estimate_shares,
    partly,
    rare_class_lift,
    shift_evidence,
    skill,
)
from autoseq._learning.stacking import Weights, small_class_bias, stack
from autoseq._model.heads import Linear
from autoseq._model.tasks import Task, softmax


@dataclass(frozen=True)
class Ensemble:
    """The fitted heads, whose logits add up, and their answers to the held-out rows."""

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


@dataclass(frozen=True)
class Origins:
    """How the labelled rows were chosen. Each array has an entry for every one of them."""

    # A random check's weight, and 0 for any other row.
    checks: np.ndarray
    # Whether the row was picked for being hard, or reviewed by choice.
    is_picked: np.ndarray

    @classmethod
    def given(cls, rows: int) -> "Origins":
        return cls(np.zeros(rows), np.zeros(rows, dtype=bool))


def learn(
    task: Task,
    evidence: Mapping[str, Evidence],
    targets: np.ndarray,
    folds: Folds,
    class_shares: np.ndarray | None = None,
    *,
    origins: Origins | None = None,
    teacher: Teacher | None = None,
    recipe: Recipe = RECIPE,
) -> Ensemble:
    """Learn from the labelled rows, and from any pool in the evidence.

    The class shares are those given, or else those of the random checks, or else the pool's.
    """
    origins, train = origins or Origins.given(len(targets)), folds.distinct_train
    learner = _Learner(task, evidence, targets, folds, origins, recipe)
    calibrated = learner.calibrated(learner.heads, folds.is_distinct)
    pool_rows = len(next(iter(evidence.values())).pool)
    is_large = pool_rows >= recipe.pool_rows_a_class * targets.shape[1]
    uses_pool = task.one_label and (is_large or bool(teacher and pool_rows))
    # Heads that know nothing of a class give its rows to the others, and would call it rare.
    sizes = targets[train].sum(0)
    sizes = sizes + sum(kind.examples[1].sum(0) for kind in evidence.values() if kind.examples)
    is_partial = bool(sizes.any() and not sizes.all())
    unchecked = learner.usual_shares if class_shares is None else class_shares
    if uses_pool and class_shares is None and not is_partial:
        unchecked = learner.pool_shares(calibrated, teacher(train) if teacher else 0)
    checks = origins.checks * (task.one_label and class_shares is None)
    checks = checks * (np.count_nonzero(checks[train]) >= recipe.checks_for_shares)

    def shares_by(rows: Sequence[int]) -> np.ndarray:
        """What was known without the checks counts as half a row a class, so no share is zero."""
        if not checks.any():
            return unchecked
        counts = checks[list(rows)] @ targets[list(rows)] + len(unchecked) * unchecked / 2
        return counts / counts.sum()

    shares, guesses = shares_by(train), uses_pool and recipe.guessing_rounds
    training = SelfTraining(evidence, targets, train, recipe, teacher) if guesses else None

    def finished(start: _Calibrated, rows: Sequence[int]) -> Heads:
        heads, known_shares = start.heads, shares_by(rows)
        if uses_pool and is_partial:
            heads = shifted_to_shares(evidence, heads, known_shares)
        if training and (trust := 1.0 if teacher else start.trust(recipe)):
            heads = training.heads(heads, start.weights, rows, known_shares, trust)
        return shifted(heads, np.log(known_shares / shares))

    # A fold sets its weights and guesses without its own rows, whose labels would leak otherwise.
    fold_heads = [
        finished(learner.calibrated(supervised, folds.is_distinct & ~left_out), rows)
        for supervised, (rows, left_out) in zip(learner.fold_heads, folds.splits(), strict=True)
    ]
    held_out, heads = learner.validation_logits(fold_heads), finished(calibrated, train)
    together, lift = np.sum(list(held_out.values()), 0), np.zeros(len(shares))
    may_lift = recipe.lifts_rare_classes and task.one_label and class_shares is None
    if may_lift and folds.is_distinct.sum() >= recipe.rows_for_skill:
        if uses_pool:
            lift = rare_class_lift(pool_logits(evidence, heads), shares, recipe.answer_sharpness)
        else:
            distinct = together[folds.is_distinct]
            lift = rare_class_lift(distinct, learner.labelled_shares, recipe.answer_sharpness)
    total = (task.prior_logits(shares) + together)[folds.is_distinct]
    return Ensemble(
        task=task.tuned(task.probabilities(total), targets[folds.validation][folds.is_distinct]),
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
    # [validation rows that were asked for, classes], with no prior.
    held_out: np.ndarray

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
        origins: Origins,
        recipe: Recipe,
    ) -> None:
        self._recipe = recipe
        self._task, self._evidence, self._targets, self._folds = task, evidence, targets, folds
        self._train = np.array(folds.distinct_train, dtype=int)
        self.labelled_shares = self.usual_shares = task.labelled_shares(targets[self._train])
        # [validation rows]: those that show what the classes are usually like.
        self._is_usual = folds.is_distinct & ~origins.is_picked[folds.validation]
        self._were_picked = task.one_label and bool(origins.is_picked[self._train].any())
        self._can_undo_picking = (
            self._were_picked
            and recipe.picked_bias_spread > 0
            and self._is_usual.sum() >= recipe.rows_for_skill
        )
        if self._can_undo_picking:
            self.usual_shares = task.labelled_shares(targets[folds.validation][self._is_usual])
        self.heads = self._supervised(folds.distinct_train)
        self.fold_heads = [
            self.heads if folds.has_dev_rows else self._supervised(r) for r, _ in folds.splits()
        ]
        self._logits = self.validation_logits(self.fold_heads)

    def calibrated(self, heads: Heads, among: np.ndarray) -> _Calibrated:
        """Centre and weight the heads by their logits on the validation rows `among`."""
        targets = self._targets[self._folds.validation][among]
        biases = dict.fromkeys(heads, np.zeros(targets.shape[1]))
        if self._task.one_label and self._recipe.corrects_small_classes:
            sizes = self._targets[self._train].sum(0)
            biases = {n: small_class_bias(self._logits[n][among], targets, sizes) for n in heads}
        logits = {name: self._logits[name][among] - biases[name] for name in heads}
        weights = stack(
            self._task,
            logits,
            targets,
            self._task.prior_logits(self._validation_shares()),
            {name: kind.prior for name, kind in self._evidence.items()},
            self._recipe,
        )
        centred = {
            name: Linear(head.weight, head.bias - biases[name]) for name, head in heads.items()
        }
        scaled = {name: head.scaled(weights[name]) for name, head in centred.items()}
        together = np.sum([weights[name] * logits[name] for name in heads], 0)
        if self._can_undo_picking:
            shift = self._picking_shift(together, targets, self._is_usual[among])
            scaled, together = shifted(scaled, shift), together + shift
        return _Calibrated(scaled, weights, self._skill(together, targets), together)

    def pool_shares(self, calibrated: _Calibrated, hinted: np.ndarray | float) -> np.ndarray:
        """The pool's class shares, as far as it plainly differs from the labelled rows."""
        recipe, assumed = self._recipe, self.usual_shares
        if self._were_picked and not self._can_undo_picking:
            return assumed
        logits, evidence = pool_logits(self._evidence, calibrated.heads), 1.0
        if self._is_usual.sum() >= recipe.rows_for_skill:
            targets = self._targets[self._folds.validation][self._is_usual]
            held = calibrated.held_out[self._is_usual[self._folds.is_distinct]]
            evidence = shift_evidence(
                softmax(held + np.log(assumed)), targets, softmax(logits + np.log(assumed))
            )
        caution = np.clip(recipe.share_caution / max(evidence, 1e-9), recipe.least_share_caution, 1)
        found = estimate_shares(logits + hinted, assumed, float(caution))
        trust = calibrated.trust(recipe)
        if recipe.weighs_by_skill and (rows := len(calibrated.held_out)) >= recipe.rows_for_skill:
            trust *= beyond_luck(calibrated.skill, rows, len(assumed))
        return partly(found, assumed, trust)

    def _picking_shift(
        self, logits: np.ndarray, targets: np.ndarray, is_usual: np.ndarray
    ) -> np.ndarray:
        """What makes logits that hold no prior for all the rows hold none for the usual ones.

        Picking by the text alone leaves each text's odds as they are, which gives the expectation.
        """
        expected = np.log(self.labelled_shares / self.usual_shares)
        usual = logits[is_usual] + np.log(self.usual_shares)
        return calibrating_shift(
            usual, targets[is_usual], expected, self._recipe.picked_bias_spread
        )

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
            kind = self._evidence[name]
            logits = head(np.vstack([kind.features[self._train], kind.pool]))
            moves[name] = float(logits.std(0).mean())
        return {name: round(move / (sum(moves.values()) or 1), 4) for name, move in moves.items()}

    def _skill(self, logits: np.ndarray, targets: np.ndarray) -> float:
        if not (self._recipe.weighs_by_skill and self._task.one_label):
            return 1.0
        is_judged = len(targets) >= self._recipe.rows_for_skill
        return skill(logits, targets) if is_judged else self._recipe.unknown_skill

    def _supervised(self, rows: Sequence[int]) -> Heads:
        return {
            name: kind.fit(self._task, self._targets, rows) for name, kind in self._evidence.items()
        }

    def _validation_shares(self) -> np.ndarray:
        if self._folds.has_dev_rows and self._folds.validation:
            return self._task.labelled_shares(self._targets[self._folds.validation])
        return self.labelled_shares
