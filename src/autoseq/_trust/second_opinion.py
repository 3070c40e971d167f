"""A model's answers combined with a hint's, and how good each of the three is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from autoseq._core.errors import AutoSeqError, listing, option, warn
from autoseq._model.basis import Estimate
from autoseq._model.hint import HintModel, HintSummary
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import Task

# A held-out row is compared with this share of the blank rows, those nearest to it in doubt.
NEIGHBOURS = 0.05


def combined(model: Model, predictions: Predictions, hints: Sequence[str | None]) -> Predictions:
    """The model's own `predictions`, with each row's hint weighed in."""
    if model.hint is None:
        return predictions
    logits = model.hint.combined(model.task, predictions.logits, model.log_prior, hints)
    logits = np.where(predictions.unreadable[:, None], predictions.logits, logits)
    return replace(predictions, logits=logits)


def has_hint(model: Model, hints: Sequence[str | None]) -> np.ndarray:
    """[rows]: whether each hint says something that the model can read."""
    assert model.hint is not None
    return model.hint.reader(model.task).can_read(hints)


def for_hints(model: Model, hints: Iterable[str | None]) -> Model:
    """Check that the model can use these hints, and return it `as_hinted` by them."""
    if model.hint is None:
        raise AutoSeqError(
            f"This model has not learnt how far to believe a hint. Fit it with {option('hint')} "
            "on labelled rows that have the same source's answers, or leave the hint out."
        )
    column, sizes = listing([model.hint.summary.column]), Counter(hints)
    usable = np.array(list(sizes.values()), dtype=int)[has_hint(model, list(sizes))].sum()
    if model.hint.is_ignored:
        warn(f"The hint changes nothing, since {column} did not help when the model was fitted.")
    elif 2 * usable < sizes.total() - sizes[None]:
        warn(
            f"Most of these hints are unlike those in {column}, which the model was fitted with, "
            "and so count as blank. Check that it is the right column."
        )
    return as_hinted(model, usable / max(1, sizes.total()))


def coverage_by_doubt(held: HeldOut, predictions: Predictions, hinted: np.ndarray) -> np.ndarray:
    """[held-out rows]: the share of the blank rows with a hint, among those about as doubtful.

    `--ask` gives hints to the doubtful rows alone.
    """
    task = predictions.task
    doubt = task.doubt(predictions.probabilities)
    order, reach = np.argsort(doubt), max(5, int(NEIGHBOURS * len(doubt) / 2))
    places = np.searchsorted(doubt[order], task.doubt(task.probabilities(held.logits)))
    starts, ends = np.maximum(places - reach, 0), np.minimum(places + reach, len(doubt))
    totals = np.r_[0, hinted[order].cumsum()]
    return (totals[ends] - totals[starts]) / np.maximum(ends - starts, 1)


def held_out_with(
    task: Task, held: HeldOut, hint: HintModel, coverage: np.ndarray | float
) -> HeldOut:
    """The held-out rows with their hints, which they keep no more often than blank rows have one.

    A hint that is filled in only on the labelled rows thus adds nothing to any figure.
    """
    hinted = (hint.held_out_logits != held.logits).any(1)
    if not hinted.any():
        return held
    # Rows keep their hints at even steps through the order of doubt, which is steadier than dice.
    order = np.argsort(task.doubt(task.probabilities(held.logits)))
    chances = (hinted * np.minimum(1, coverage / hinted.mean()))[order]
    keeps = np.zeros(len(held), dtype=bool)
    keeps[order] = np.diff(np.floor(np.r_[0, chances.cumsum()] + 0.5)) > 0
    return replace(held, logits=np.where(keeps[:, None], hint.held_out_logits, held.logits))


def as_hinted(model: Model, coverage: np.ndarray | float) -> Model:
    """The model whose estimate and promises are about the combined answers."""
    assert model.hint is not None
    held = held_out_with(model.task, model.held_out, model.hint, coverage)
    if held is model.held_out:
        return model
    estimate = _estimate(model, held.logits, np.ones(len(held), dtype=bool))
    return replace(model, held_out=held, summary=replace(model.summary, estimate=estimate))


def hint_figures(hinted: Model, coverage: float) -> HintSummary:
    """The three estimates, on the rows and weights that the `hinted` model's own rests on."""
    assert hinted.hint is not None
    summary, rivals = replace(hinted.hint.summary, coverage=round(coverage, 4)), hinted.hint.rivals
    if rivals is None:
        return summary
    answered = np.count_nonzero(rivals.alone, axis=1) > 0
    every_row = np.ones(len(hinted.held_out), dtype=bool)
    is_measured = summary.checked and (coverage or summary.was_asked)
    alone = _estimate(hinted, rivals.alone, answered) if is_measured else None
    without = _estimate(hinted, rivals.without, every_row)
    return replace(summary, alone=alone, without=without, together=hinted.summary.estimate)


def _estimate(model: Model, logits: np.ndarray, rows: np.ndarray) -> Estimate | None:
    summary, held = model.summary, replace(model.held_out, logits=logits)[rows]
    if summary.estimate is None or not len(held.judged):
        return None
    if not rows.all():
        held = held.judged
    return model.task.estimate(
        held, summary.class_shares, summary.training_rows, summary.basis, summary.optimism
    )
