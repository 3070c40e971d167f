"""Weighing a job's hints, teaching the heads with them, and keeping the result in the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoseq._core.errors import AutoSeqError, option
from autoseq._data.examples import Selection, Text
from autoseq._data.hint_answers import AnswerReader
from autoseq._data.hints import Hints
from autoseq._data.sampling import sample
from autoseq._learning import hints as weighing
from autoseq._learning.evidence import Teacher
from autoseq._learning.hints import HintedRows, LabelledHints
from autoseq._model.hint import HintModel, HintSummary, Rivals
from autoseq._model.model import Model
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import Task
from autoseq._training.job import Job
from autoseq._trust.second_opinion import as_hinted, has_hint, hint_figures

# Where the fit read no pool, this many unlabelled rows show whether a hint was copied.
COMPARED_ROWS = 300
# Checks that were drawn at random can weigh a hint whose other labelled rows look copied.
LEAST_CHECKS = 20
# The logit with which the hint alone gives or withholds a class.
_SURE = 20.0


@dataclass(frozen=True)
class WeighedHint:
    reader: AnswerReader
    # For the job's rows, less any hints that look copied.
    labelled: LabelledHints
    checked: bool
    # As in `HintModel`, before any weight. All zeros if the hint seems to know nothing.
    evidence: np.ndarray
    # From the model that weighed the hint, which had not learnt from it.
    untaught: HeldOut

    def teacher(self, pool_hints: Sequence[str | None]) -> Teacher:
        given, rows = self.reader.matrix(pool_hints), np.arange(len(self.labelled.given))
        if not self.checked:
            return lambda _: given @ self.evidence
        return lambda known: given @ self.labelled.table(np.isin(rows, known)).evidence


def check_takes_hints(task: Task, flag: str) -> None:
    if not task.has_classes:
        raise AutoSeqError(
            f"{option(flag)} gives a second opinion on a row's class, and these labels are "
            "numbers. Leave it out."
        )


def weigh_hint(job: Job, held: HeldOut, texts: Sequence[Text], logits: np.ndarray) -> WeighedHint:
    """`held` and the unlabelled `texts`' `logits` come from a model that has not seen the hints."""
    assert job.hints is not None
    hints, task, rows = job.hints, job.task, job.rows
    answered = [hint for hint in hints.by_text.values() if hint is not None]
    reader = AnswerReader.fitting(task.classes, task.several_labels, answered)
    given, targets = reader.matrix(hints.on(rows.texts)), task.targets(rows)
    named = reader.named_classes
    usual = reader.matrix(sample(answered, 5000, 0))[:, :-1].sum(0, dtype=float)
    usual[: len(task.classes)] += 0.5 * hints.was_asked  # a chat model may name any
    usual /= max(1, usual.sum())
    others = HintedRows(reader.matrix(hints.on(texts)), logits)

    selections = [*(job.train.selections or ()), *[Selection.GIVEN] * len(rows)][: len(rows)]
    was_given, was_drawn = (np.array(selections) == s for s in (Selection.GIVEN, Selection.RANDOM))
    suspects = held.rows[was_given[held.rows]]
    is_copied = not hints.was_asked and weighing.looks_copied(
        task,
        HintedRows(given[suspects], held.logits[was_given[held.rows]]),
        targets[suspects],
        others,
    )
    if is_copied:
        given[was_given] = False
    typical = (was_given | was_drawn) & given[:, -1]
    if typical.sum() < weighing.ROWS_TO_CHECK and not is_copied:
        typical = given[:, -1]
    checked = typical.sum() >= (LEAST_CHECKS if is_copied else weighing.ROWS_TO_CHECK)
    doubt = weighing.prior_doubt(task, others)
    labelled = LabelledHints(task, given, targets, typical, rows.texts, named, usual, doubt)
    table = labelled.table()
    if checked:
        evidence = table.evidence * (table.is_random < 0.5)
    else:
        evidence = weighing.unchecked_evidence(task, others, named, table.evidence)
    return WeighedHint(reader, labelled, bool(checked), evidence, held)


def with_weighed_hint(model: Model, job: Job, weighed: WeighedHint | None) -> Model:
    if weighed is None:
        return model
    hint = hint_model(job, model.task, model.held_out, model.log_prior, weighed)
    return replace(model, hint=hint)


def with_hint(model: Model, job: Job) -> Model:
    """Weigh the job's hints, unless the method has done so, and add the three estimates."""
    if job.hints is None:
        return model
    if model.hint is None:
        weighed = weigh_hint(job, model.held_out, *_answered_sample(model, job, job.hints))
        model = with_weighed_hint(model, job, weighed)
    assert model.hint is not None
    labelled = set(job.rows.texts)
    blanks = [hint for text, hint in job.hints.by_text.items() if text not in labelled]
    coverage = float(has_hint(model, blanks).mean()) if blanks else 1.0
    summary = hint_figures(as_hinted(model, coverage), coverage)
    return replace(model, hint=replace(model.hint, summary=summary))


def hint_model(
    job: Job, task: Task, held: HeldOut, log_prior: np.ndarray, weighed: WeighedHint
) -> HintModel:
    """The hint's evidence, with the weights that it gets beside these held-out logits."""
    assert job.hints is not None
    labelled, hinted = weighed.labelled, weighed.labelled.given[held.rows, -1]
    evidence, together = labelled.held_out[held.rows], held.logits
    text_weight = hint_weight = 1.0
    if weighed.checked and weighed.evidence.any():

        def weights(rows: np.ndarray) -> tuple[float, float]:
            logits = held.logits[rows] - log_prior
            return weighing.weights(task, logits, evidence[rows], held.targets[rows])

        text_weight, hint_weight = weights(hinted)
        together = together.copy()
        for fold in labelled.folds:
            rows = fold[held.rows] & hinted
            of_text, of_hint = weights(hinted & ~rows)
            together[rows] = log_prior + of_text * (together[rows] - log_prior)
            together[rows] += of_hint * evidence[rows]
    is_taught = weighed.evidence.any() and np.array_equal(weighed.untaught.rows, held.rows)
    alone = np.where(labelled.alone()[held.rows], _SURE, -_SURE) * hinted[:, None]
    summary = HintSummary(job.hints.column, weighed.reader.answers, text_weight, weighed.checked)
    return HintModel(
        replace(summary, was_asked=job.hints.was_asked),
        (hint_weight * weighed.evidence).astype(np.float32),
        together,
        Rivals(alone, weighed.untaught.logits if is_taught else held.logits),
    )


def _answered_sample(model: Model, job: Job, hints: Hints) -> tuple[list[Text], np.ndarray]:
    labelled, texts = set(job.rows.texts), list[Text]()
    if job.task.one_label and (not hints.was_asked or len(labelled) < weighing.ROWS_TO_CHECK):
        texts = [text for text, hint in hints.by_text.items() if hint and text not in labelled]
    if not texts:
        return [], np.zeros((0, len(model.classes)))
    texts = sample(texts, COMPARED_ROWS, job.seed)
    with job.progress.stage("Weighing the hint", len(texts)) as advance:
        return texts, model.predict_quietly(texts, advance).logits
