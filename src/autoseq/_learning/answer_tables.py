"""How likely another source is to give each answer, for a row of each class.

A few labels cannot fill such a table, so each class's answers get a Dirichlet prior. The prior's
mean is a source that names the right class with some `skill`, and otherwise answers as it usually
does. Its `concentration` says how closely every class keeps to that mean. Both are averaged over
a grid by their posterior. No skill and a huge concentration make a source that answers at random.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, gammaln

from autoseq._model.tasks import softmax

_SKILLS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96)
_CONCENTRATIONS = (1, 3, 9, 27, 81)
# The grid's first point is the source that answers at random.
_SKILL = np.array([0, *np.repeat(_SKILLS, len(_CONCENTRATIONS))])
_CONCENTRATION = np.array([1e6, *np.tile(_CONCENTRATIONS, len(_SKILLS))])
# Of all the pairs of a label and someone else's category, most are unrelated.
UNRELATED_CATEGORY = 0.8
EM_ROUNDS, EM_P_VALUE = 200, 0.05


@dataclass(frozen=True)
class AnswerTable:
    # [answers + 1, classes], as in `HintModel`.
    evidence: np.ndarray
    # The posterior chance that the source answers at random.
    is_random: float


def one_label_table(
    given: np.ndarray, targets: np.ndarray, named: np.ndarray, usual: np.ndarray, doubt: float
) -> AnswerTable:
    """Learn from labelled rows.

    Args:
        given: [rows, answers + 1], from `AnswerReader.matrix`.
        targets: [rows, classes].
        named: [answers], the class that each names, or -1.
        usual: [answers], the share of all the table's rows that has each answer.
        doubt: the prior chance that the source answers at random.
    """
    counts = targets.T.astype(float) @ given[:, :-1]
    # The labelled rows have other class shares than the table, and so other answers.
    marginal = counts.sum(0) + np.count_nonzero(usual) * usual + 1e-3
    sources = _Sources(
        counts[None], marginal[None], _right_answers(named, usual, len(counts))[None]
    )
    posterior = _posterior(sources.log_likelihoods(), doubt)
    return AnswerTable(_as_evidence(sources.chances(posterior)[0]), posterior[0, 0])


def several_labels_table(
    given: np.ndarray, targets: np.ndarray, named: np.ndarray, usual: np.ndarray, doubt: float
) -> AnswerTable:
    """Each label is a task with two classes, and the labels share the source's skill."""
    answers, present = given[given[:, -1], :-1], targets[given[:, -1]] == 1
    names = named[:, None] == np.arange(targets.shape[1])
    sources = _yes_or_no(answers @ names, present, is_named=True)
    posterior = _posterior(sources.log_likelihoods().sum(0, keepdims=True), doubt)
    chances = np.log(sources.chances(posterior))
    # A label that the source never names cannot count against a row by its absence.
    unsaid, said = (chances[:, 1] - chances[:, 0]).T * (usual @ names > 0)
    evidence = np.vstack([names * (said - unsaid), unsaid])
    is_random = posterior[0, 0]
    for category in np.flatnonzero((named < 0) & (answers.sum(0) >= 2)):
        has_category = np.broadcast_to(answers[:, [category]], present.shape)
        sources = _yes_or_no(has_category, present, is_named=False)
        posterior = _posterior(sources.log_likelihoods(), UNRELATED_CATEGORY)
        chances = np.log(sources.chances(posterior))
        evidence[category] = chances[:, 1, 1] - chances[:, 0, 1]
        # One clear tie to one label shows that the source knows something, but many are tried.
        is_random = min(is_random, posterior[:, 0].min() * len(posterior) * np.sum(named < 0))
    return AnswerTable(evidence, is_random)


def table_from_unlabelled(
    given: np.ndarray, logits: np.ndarray, named: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Learn the evidence by EM, with a model's `logits` in place of labels (Dawid and Skene 1979).

    `start` is the evidence to begin with.
    """
    answers, logits = given[given[:, -1], :-1].astype(float), logits[given[:, -1]]
    usual, chosen = (answers.sum(0) + 1e-3) / (answers.sum(0) + 1e-3).sum(), answers.argmax(1)
    logs = start[:-1] + (named[:, None] == np.arange(logits.shape[1]))
    for _ in range(EM_ROUNDS):
        counts = softmax(logits + logs[chosen]).T @ answers + 2 * usual
        logs = np.log(counts / counts.sum(1, keepdims=True)).T
    # EM finds something in any answers. A likelihood-ratio test says whether they are random.
    gain = np.log((softmax(logits) * np.exp(logs[chosen])).sum(1) / usual[chosen]).sum()
    freedom = (logits.shape[1] - 1) * max(1, len(set(chosen)) - 1)
    return _as_evidence(np.exp(logs.T)) * (2 * gain > chdtri(freedom, EM_P_VALUE))


@dataclass(frozen=True)
class _Sources:
    """Several tables that are learnt at once."""

    counts: np.ndarray  # [tables, classes, answers]
    marginal: np.ndarray  # [tables, answers], in any unit
    # As `counts`: how a source that knows the class answers. All zeros if no answer names it.
    right: np.ndarray

    def log_likelihoods(self) -> np.ndarray:
        """[tables, grid]: Dirichlet-multinomial, less the terms that are the same everywhere."""
        usual, right = self._parts()
        cells = np.nonzero(self.counts)
        mean = np.outer(usual[cells], 1 - _SKILL) + np.outer(right[cells], _SKILL)
        prior, sizes = _CONCENTRATION * mean, self.counts.sum(2, keepdims=True)
        totals = (gammaln(_CONCENTRATION) - gammaln(_CONCENTRATION + sizes)).sum(1)
        np.add.at(totals, cells[0], gammaln(prior + self.counts[cells][:, None]) - gammaln(prior))
        return totals

    def chances(self, posterior: np.ndarray) -> np.ndarray:
        """[tables, classes, answers]: the posterior mean."""
        usual, right = self._parts()
        weights = posterior[:, None] / (self.counts.sum(2, keepdims=True) + _CONCENTRATION)
        return (
            self.counts * weights.sum(2, keepdims=True)
            + usual * (weights @ (_CONCENTRATION * (1 - _SKILL)))[..., None]
            + right * (weights @ (_CONCENTRATION * _SKILL))[..., None]
        )

    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        shares = self.marginal / self.marginal.sum(1, keepdims=True)
        usual = np.broadcast_to(shares[:, None], self.counts.shape)
        return usual, np.where(self.right.any(2, keepdims=True), self.right, usual)


def _right_answers(named: np.ndarray, usual: np.ndarray, classes: int) -> np.ndarray:
    spellings = usual * (named == np.arange(classes)[:, None])
    return spellings / np.maximum(spellings.sum(1, keepdims=True), 1e-12)


def _yes_or_no(said: np.ndarray, present: np.ndarray, is_named: bool) -> _Sources:
    """A table for each column of these two [rows, labels] of booleans."""
    cells = [[(truth & answer).sum(0) for answer in (~said, said)] for truth in (~present, present)]
    counts = np.array(cells, dtype=float).transpose(2, 0, 1)
    return _Sources(
        counts, counts.sum(1) + 0.5, np.broadcast_to(is_named * np.eye(2), counts.shape)
    )


def _posterior(log_likelihoods: np.ndarray, random_source: float) -> np.ndarray:
    prior = np.full(len(_SKILL), (1 - random_source) / (len(_SKILL) - 1))
    prior[0] = random_source
    return softmax(log_likelihoods + np.log(prior))


def _as_evidence(chances: np.ndarray) -> np.ndarray:
    """From [classes, answers]. Only the differences between classes matter."""
    logs = np.log(chances.T)
    return np.vstack([logs - logs.mean(1, keepdims=True), np.zeros(len(chances))])
