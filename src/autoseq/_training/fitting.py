"""From a checked job to a model, whatever the method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from autoseq._core.deferred import Deferred
from autoseq._core.errors import listing, warn
from autoseq._model.basis import Estimate
from autoseq._model.digests import RowDigests
from autoseq._model.model import Model
from autoseq._model.summary import KeptRows
from autoseq._training.hinting import check_takes_hints, with_hint
from autoseq._training.job import Job
from autoseq._training.methods import METHODS
from autoseq._trust.judging import judged


def fit_model(job: Job) -> Model:
    method = METHODS[job.settings.method]
    if job.hints:
        check_takes_hints(job.task, "hint")
    if job.task.one_label and not job.has_codebook:
        _warn_of_lone_rows(job)
    model: Model = import_module(method.module).fit(job)
    if model.summary.basis is None:
        model = judged(model, job.rows)
    if len(job.rows):
        model = _with_labelled_rows(model, job)
    model = with_hint(model, job)
    if model.hint is None or model.hint.is_ignored:
        _warn_if_guessing(model.summary.estimate, model.summary.class_shares)
    return model


def _with_labelled_rows(model: Model, job: Job) -> Model:
    rows = job.rows
    if job.task.has_classes:
        label_sets = [row.nonzero()[0].tolist() for row in job.task.targets(rows)]
    else:
        label_sets = [[] for _ in rows.targets]
        digests = RowDigests.of(rows.texts, label_sets, rows.row_numbers)
        model = replace(model, row_digests=replace(digests, values=rows.targets))
    return replace(model, kept_rows=Deferred.of(KeptRows(rows.texts, label_sets, rows.row_numbers)))


def _warn_of_lone_rows(job: Job) -> None:
    validated = set(job.dev.labels) if job.dev else set()
    sizes, classes = Counter(job.train.labels), job.train.classes
    if lone := [classes[c] for c, size in sizes.items() if size == 1 and c not in validated]:
        warn(
            f"Only one row for {listing(lone)}. It is trained on, but such a class could not be "
            "validated. Label a few more."
        )


def _warn_if_guessing(estimate: Estimate | None, shares: Sequence[float]) -> None:
    if estimate is None:
        return
    low, high, cure = estimate["low"], estimate["high"], "Check the labels, or label more rows."
    if "pearson" in estimate and low <= 0:
        warn(
            f"The estimated correlation, {estimate['pearson']:.2f} ({low:.2f} to {high:.2f}), "
            f"may be no better than always giving the mean. {cure}"
        )
    elif "accuracy" in estimate and low <= max(shares):
        warn(
            f"The estimated accuracy, {estimate['accuracy']:.0%} ({low:.0%} to {high:.0%}), may be "
            f"no better than always choosing the commonest class ({max(shares):.0%}). {cure}"
        )
