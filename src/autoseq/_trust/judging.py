"""The one estimate: how good a model's answers to the blank rows are.

| Labelled rows | Count in it |
|---|---|
| Drawn at random, and answered | As they are. With enough of them, no other row counts. |
| Given at the start | Weighted to match the blank rows, unless they are plainly unlike those |
| Picked, or reviewed by choice | No. They were blank once, so their known results are subtracted. |
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoseq._data.examples import Examples, Text
from autoseq._model.basis import Basis, Estimate, in_words
from autoseq._model.model import Model
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import Task
from autoseq._trust import likeness
from autoseq._trust.sampled import RandomSample, given_rows, random_sample
from autoseq._trust.weighting import matched

# From this many random rows, the estimate rests on them alone. With no other row to stand for the
# rest, it takes the smaller number.
ENOUGH_CHECKS, LEAST_CHECKS = 20, 10
# Checks no longer stand for a table that has since grown by more than this share.
MOST_GROWTH = 0.1
# Reviewed rows were chosen for being right if their loss is under this share of the given rows'.
ECHO_LOSS = 0.75
# So were those whose mean loss is under this, at which hardly any is wrong.
SURE_LOSS = 0.1
# With this many labels, the estimated class shares count half in the weights.
ROWS_FOR_SHARES = 150
# About one typical row in twenty is unfamiliar. Past this share, the labels miss part of the table.
MOST_UNFAMILIAR = 0.25
# The labelled rows are compared with a sample of the blank ones, if there are at least a few.
MOST_BLANKS, LEAST_BLANKS = 1000, 10


@dataclass(frozen=True)
class Blanks:
    """The rows that a model answered, with a copy of a text as one more row."""

    texts: Sequence[Text]
    logits: np.ndarray  # [rows, classes]
    # How many there are in all, if these are a random sample of them.
    total: int | None = None
    # The share of them that are unlike every training row, where that is known.
    unfamiliar: float = 0.0

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def count(self) -> int:
        return max(len(self), self.total or 0)


@dataclass(frozen=True)
class Judgement:
    estimate: Estimate | None
    basis: Basis
    # With the weights under which its rows stand for the blank ones.
    held: HeldOut

    def in_words(self) -> str:
        return in_words(self.estimate, self.basis)


def judged(model: Model, examples: Examples, blanks: Blanks | None = None) -> Model:
    """Return the model with its estimate, and so its promises, made about the `blanks`.

    `examples` are its training rows, followed by any dev rows.
    """
    summary = model.summary
    found = judge(
        model.task,
        model.held_out,
        examples,
        summary.class_shares,
        blanks,
        training_rows=summary.training_rows,
        optimism=summary.optimism,
    )
    summary = replace(summary, estimate=found.estimate, basis=found.basis)
    return replace(model, summary=summary, held_out=found.held)


def judge(
    task: Task,
    held: HeldOut,
    examples: Examples,
    shares: Sequence[float],
    blanks: Blanks | None = None,
    *,
    training_rows: int | None = None,
    optimism: float = 0.0,
) -> Judgement:
    """Estimate the score on the `blanks` or, with none, on new rows with these class `shares`.

    `held` has the logits of any of the `examples`, from models that had not learnt from them.
    Rows past `training_rows` are dev rows.
    """
    training_rows = len(examples) if training_rows is None else training_rows
    panel = _Panel(task, held, examples, shares, blanks or None, random_sample(examples))
    weights, basis = panel.choose()
    if basis.kind == "labels" and held.rows.min() >= training_rows:
        basis = replace(basis, kind="dev")
    basis = replace(
        basis,
        rows=int((weights > 0).sum()),
        unanswered=panel.sample.unanswered,
        blank_rows=_independent_rows(blanks) if blanks else 0.0,
    )
    held = replace(held, weights=weights)
    return Judgement(task.estimate(held, shares, training_rows, basis, optimism), basis, held)


@dataclass(frozen=True)
class _Panel:
    """The held-out rows, among which some may stand for the blank rows."""

    task: Task
    held: HeldOut
    examples: Examples
    shares: Sequence[float]
    blanks: Blanks | None
    sample: RandomSample

    def choose(self) -> tuple[np.ndarray, Basis]:
        """Return the weights, as `HeldOut` defines them, and what they rest on."""
        rows, nothing = self.held.rows, np.zeros(len(self.held))
        chances = np.zeros(len(self.examples))
        chances[self.sample.rows] = self.sample.weights
        is_given, is_random = given_rows(self.examples), chances > 0
        # A reviewed copy of a given or random row is no further news.
        order = np.argsort(~(is_given | is_random)[rows], kind="stable")
        is_first = np.zeros(len(rows), dtype=bool)
        is_first[order] = likeness.first_copies(self._texts(rows[order]))
        checks, given = chances[rows] * is_first, is_given[rows] & is_first
        picked = ~is_given[rows] & ~is_random[rows] & is_first
        usable_checks = 0 if self._has_outgrown_checks() else np.count_nonzero(checks)

        if usable_checks >= ENOUGH_CHECKS:
            return self._on_checks(checks, picked)
        why = Basis("picked" if picked.sum() >= LEAST_CHECKS else "few")
        why = why if len(self.examples) else Basis("unlabelled")
        has_labels = given.sum() > 1 or np.count_nonzero(checks) > usable_checks
        if has_labels and not self._echo_the_labels(picked, given):
            if (weights := self._on_labels(given | (checks > 0), picked)) is not None:
                return weights, Basis("labels", unseen=self._unseen(is_given | is_random))
            why = Basis("unlike")
        return self._on_checks(checks, picked) if usable_checks >= LEAST_CHECKS else (nothing, why)

    def _echo_the_labels(self, picked: np.ndarray, given: np.ndarray) -> bool:
        """Whether most of the rows are guesses that someone confirmed because they were right.

        They repeat what an earlier model learnt from the given rows, which then seem easy.
        """
        if not max(LEAST_CHECKS, given.sum()) < picked.sum() or not given.any():
            return False
        losses = self.task.losses(self.held.logits, self.held.targets)
        most = max(ECHO_LOSS * losses[given].mean(), SURE_LOSS * self.task.one_label)
        return bool(losses[picked].mean() < most)

    def _on_checks(self, checks: np.ndarray, picked: np.ndarray) -> tuple[np.ndarray, Basis]:
        sample, reviewed_since, blank_rows = self.sample, 1.0, self._blank_rows
        if sample.population and blank_rows and picked.any():
            # Rows that were picked before the draw were never in it. Only their number is known.
            left = sample.population - len(sample)
            blank_rows = max(blank_rows, left - picked.sum())
            reviewed_since = max(0.0, left - blank_rows) / picked.sum()
        skipped = len(sample.skipped) / (len(sample.skipped) + len(sample))
        weights = _less_picked(checks, reviewed_since * picked, blank_rows)
        return weights, Basis("checks", skipped=round(skipped, 4))

    @property
    def _blank_rows(self) -> float:
        return self.blanks.count if self.blanks else 0

    def _on_labels(self, standing: np.ndarray, picked: np.ndarray) -> np.ndarray | None:
        """None if the `standing` rows are plainly unlike the rows that were blank at the start."""
        task, held, weights = self.task, self.held[standing], np.zeros(len(self.held))
        if self.blanks is None or len(self.blanks) < LEAST_BLANKS:
            weights[standing] = task.share_weights(held, self.shares)
            return _less_picked(weights, picked, self._blank_rows)
        if self.blanks.unfamiliar > MOST_UNFAMILIAR:
            return None
        texts, (others, logits) = self._texts(held.rows), self._blank_at_the_start(picked)
        spelt, others_spelt = likeness.spellings(texts), likeness.spellings(others)
        votes = likeness.near_copy_votes(spelt, others_spelt)
        # With few labels, the model's class shares favour the classes that it gets right.
        trust = 1 / (1 + (ROWS_FOR_SHARES / votes.sum()) ** 2)
        votes = votes * (task.share_weights(held, self.shares, votes) / votes) ** trust
        probabilities, blank = task.probabilities(held.logits), task.probabilities(logits)
        weights[standing] = tilted = matched(task, probabilities, votes, blank)
        errors, size = likeness.mean_gap(spelt, tilted, others_spelt)
        if errors > likeness.UNLIKE_ERRORS and size > 1 / likeness.UNLIKE_ROWS:
            return None
        errors, size = likeness.length_gap(texts, tilted, others)
        if errors > likeness.UNLIKE_LENGTH_ERRORS and size > likeness.UNLIKE_LENGTHS:
            return None
        return _less_picked(weights, picked, self._blank_rows)

    def _blank_at_the_start(self, picked: np.ndarray) -> tuple[list[Text], np.ndarray]:
        """The texts and logits of a sample of the blank rows and the picked ones."""
        assert self.blanks is not None
        rng, share = np.random.default_rng(0), len(self.blanks) / self.blanks.count
        picks = self.held[picked & (rng.random(len(picked)) < share)]
        texts = [*self.blanks.texts, *self._texts(picks.rows)]
        rows = rng.permutation(len(texts))[:MOST_BLANKS]
        return [texts[row] for row in rows], np.vstack([self.blanks.logits, picks.logits])[rows]

    def _has_outgrown_checks(self) -> bool:
        population = self.sample.population
        return bool(population and self._blank_rows > (1 + MOST_GROWTH) * population)

    def _unseen(self, is_standing: np.ndarray) -> float:
        """Classes with no label hold as many rows as those with one (Good 1953)."""
        if not self.task.one_label:
            return 0.0
        labels = np.array(self.examples.labels)
        is_lone = np.bincount(labels)[labels] == 1
        is_lone[self.held.rows] = False
        return round(float(is_lone[is_standing].mean()), 4)

    def _texts(self, rows: np.ndarray) -> list[Text]:
        return [self.examples.texts[row] for row in rows.tolist()]


def _less_picked(weights: np.ndarray, picked: np.ndarray, blank_rows: float) -> np.ndarray:
    """The `weights` stand for the blank and the `picked` rows together. Take the latter out."""
    removed = picked / blank_rows if blank_rows else np.zeros(len(picked))
    return weights / weights.sum() * (1 + removed.sum()) - removed


def _independent_rows(blanks: Blanks) -> float:
    """What the blanks are worth in rows, since the copies of a text are right or wrong together."""
    same_pairs = sum(copies * (copies - 1) for copies in Counter(blanks.texts).values())
    return round(1 / (1 / blanks.count + same_pairs / len(blanks) ** 2), 1)
