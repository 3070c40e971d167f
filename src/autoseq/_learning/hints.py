"""How far to believe a hint, by the labelled rows that have one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from autoseq._learning.answer_tables import (
    AnswerTable,
    one_label_table,
    several_labels_table,
    table_from_unlabelled,
)
from autoseq._learning.folds import make_folds
from autoseq._learning.recipe import RECIPE
from autoseq._learning.shares import estimate_shares
from autoseq._learning.stacking import stack
from autoseq._model.estimates import effective_rows, row_weights
from autoseq._model.tasks import Task

# The prior chance that a hint is random, before and after it is seen to follow the model's answers.
USUAL_DOUBT, LEAST_DOUBT = 0.3, 0.01
FOLLOWS_P_VALUE = 0.001
# Fewer labelled rows with a hint than this say nothing of it.
ROWS_TO_CHECK = 8
# A hint that matches this share of the labels may have been copied from them, or they from it.
COPIED_SHARE = 0.98
# So may one that matches this share, if it agrees with the model far more often where there are
# labels, by this many standard errors.
PARTLY_COPIED_SHARE, COPIED_GAP = 0.7, 3.0
# An unchecked hint is weighed by the model's answers to at least this many unlabelled rows.
ROWS_FOR_EM = 30
LEAST_SPREAD = 0.05
# An answer is taken for the class that it names, unless another reading is right this much more.
GAIN_FOR_REREADING = 0.15
# The text's logits are calibrated already, and the hint's evidence nearly so.
_WEIGHTS = replace(RECIPE, temperature_spread=0.3, weight_spread=0.3)


@dataclass(frozen=True)
class HintedRows:
    """Rows as a hint and a model each answered them."""

    given: np.ndarray  # [rows, answers + 1], from `AnswerReader.matrix`
    logits: np.ndarray  # [rows, classes], from a model that had not learnt their labels

    @property
    def has_hint(self) -> np.ndarray:
        return self.given[:, -1]


@dataclass(frozen=True)
class LabelledHints:
    """The labelled rows' hints, beside their labels."""

    task: Task
    given: np.ndarray  # [rows, answers + 1]
    targets: np.ndarray  # [rows, classes]
    # [rows]: the ones to count. A row that was reviewed because the hint and the model disagreed
    # on it would make the hint look worse than it is.
    typical: np.ndarray
    texts: Sequence[Hashable]
    # [answers]: the class that each names, and its share of all the table's hints.
    named: np.ndarray
    usual: np.ndarray
    # The prior chance that the hint is random.
    doubt: float

    def table(self, rows: np.ndarray | bool = True) -> AnswerTable:
        """Counted on the rows that this mask leaves."""
        learn = one_label_table if self.task.one_label else several_labels_table
        rows = self.typical & rows
        return learn(self.given[rows], self.targets[rows], self.named, self.usual, self.doubt)

    @cached_property
    def folds(self) -> list[np.ndarray]:
        rows = range(len(self.targets))
        groups = self.targets.argmax(1).tolist() if self.task.one_label else [0] * len(rows)
        return [left_out for _, left_out in make_folds(rows, [], groups, 1, self.texts).splits()]

    @cached_property
    def held_out(self) -> np.ndarray:
        """[rows, classes]: each row's evidence, counted without its label."""
        evidence = np.zeros(self.targets.shape)
        for left_out in self.folds:
            evidence[left_out] = self.given[left_out] @ self.table(~left_out).evidence
        return evidence

    def alone(self) -> np.ndarray:
        """[rows, classes] of booleans: the hint as an answer by itself.

        A category that names no class counts as the class that most often goes with it.
        """
        task, answers, targets = self.task, self.given[:, :-1], self.targets
        at_face_value = answers @ (self.named[:, None] == np.arange(targets.shape[1]))
        prior = task.prior_logits(task.labelled_shares(targets))
        reread = task.decisions(task.probabilities(self.held_out + prior)) & self.given[:, -1:]
        mixed = at_face_value | (reread & (answers @ (self.named < 0))[:, None])
        right = [(chosen == targets)[self.typical].all(1).sum() for chosen in (reread, mixed)]
        is_misnamed = right[0] - right[1] > GAIN_FOR_REREADING * self.typical.sum()
        return reread if task.one_label and is_misnamed else mixed


def weights(
    task: Task, logits: np.ndarray, evidence: np.ndarray, targets: np.ndarray
) -> tuple[float, float]:
    """The weights of the text and of the hint, which are under 1 where they repeat each other.

    `logits` hold no prior.
    """
    parts, log_prior = (
        {"text": logits, "hint": evidence},
        task.prior_logits(task.labelled_shares(targets)),
    )
    found = stack(task, parts, targets, log_prior, {"text": 1.0, "hint": 1.0}, _WEIGHTS)
    return found["text"], found["hint"]


def prior_doubt(task: Task, unlabelled: HintedRows) -> float:
    """Many unlabelled rows show that a hint is not random sooner than a few labels can.

    They cannot show that it is right, since it may share the model's mistakes.
    """
    if not task.one_label or unlabelled.has_hint.sum() < ROWS_FOR_EM:
        return USUAL_DOUBT
    counts = task.decisions(unlabelled.logits).T.astype(float) @ unlabelled.given[:, :-1]
    counts = counts[counts.sum(1) >= 5][:, counts.sum(0) >= 5]
    if min(counts.shape) < 2 or not counts.sum(1).all() or not counts.sum(0).all():
        return USUAL_DOUBT
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    chi_squared, freedom = (
        ((counts - expected) ** 2 / expected).sum(),
        np.prod(np.subtract(counts.shape, 1)),
    )
    return LEAST_DOUBT if chdtrc(freedom, chi_squared) < FOLLOWS_P_VALUE else USUAL_DOUBT


def looks_copied(task: Task, labelled: HintedRows, targets: np.ndarray, others: HintedRows) -> bool:
    """Whether the labelled rows' hints are too good to stand for the `others`'."""
    given, targets = labelled.given[labelled.has_hint], targets[labelled.has_hint]
    if len(given) < ROWS_TO_CHECK:
        return False
    if (share := _share_that_repeats_the_label(given, targets)) >= COPIED_SHARE:
        return True
    if share < PARTLY_COPIED_SHARE or not task.one_label or others.has_hint.sum() < ROWS_FOR_EM:
        return False
    counts = targets.T @ given[:, :-1]
    # An answer that few labelled rows have would be read as whatever their labels are.
    meanings, is_common = counts.argmax(0), counts.sum(0) >= 3

    def agreements(rows: HintedRows) -> tuple[np.ndarray, np.ndarray]:
        kept = rows.given[:, :-1] @ is_common
        return rows.logits[kept].argmax(1) == meanings[rows.given[kept, :-1].argmax(1)], kept

    (here, kept), (there, others_kept) = agreements(labelled), agreements(others)
    if not len(here) or not len(there):
        return False
    # The labelled rows are weighted to the others' class shares, which the hint itself shows.
    chances = (counts + 0.01) / (counts + 0.01).sum(1, keepdims=True)
    even = np.full(len(counts), 1 / len(counts))
    shares = estimate_shares(others.given[others_kept, :-1] @ np.log(chances).T, even, caution=0)
    votes = row_weights(targets[kept[labelled.has_hint]].argmax(1), shares)
    variance = 0.25 / effective_rows(votes) + 0.25 / len(there)
    return bool(votes @ here - there.mean() > COPIED_GAP * np.sqrt(variance))


def unchecked_evidence(
    task: Task, rows: HintedRows, named: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Where no label can weigh a hint, the model's answers to unlabelled rows do."""
    if not task.one_label:
        return np.zeros_like(start)
    if rows.has_hint.sum() < ROWS_FOR_EM:
        return start
    # A model that answers every row alike cannot judge a hint, and has little to lose by one.
    if task.probabilities(rows.logits).std(0).max() < LEAST_SPREAD:
        return start
    return table_from_unlabelled(rows.given, rows.logits, named, start)


def _share_that_repeats_the_label(given: np.ndarray, targets: np.ndarray) -> float:
    """Under any renaming. An answer's first row proves nothing, since it sets the meaning."""
    answers, labels = (
        np.unique(np.packbits(rows, 1), axis=0, return_inverse=True)[1].ravel()
        for rows in (given, targets == 1)
    )
    pairs, sizes = np.unique([answers, labels], axis=1, return_counts=True)
    commonest = np.zeros(answers.max() + 1)
    np.maximum.at(commonest, pairs[0], sizes)
    repeats = len(answers) - len(commonest)
    return float((commonest - 1).sum() / repeats) if repeats >= ROWS_TO_CHECK / 2 else 0.0
