"""A lesson and a hint: the hint teaches the heads, or joins their answers."""

from collections.abc import Sequence
from dataclasses import replace

from autoseq._data.examples import Text
from autoseq._learning.hints import ROWS_FOR_EM
from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut
from autoseq._training.auto.lesson import Lesson, learn_from_features
from autoseq._training.auto.plan import Plan, RowFeatures
from autoseq._training.hinting import COMPARED_ROWS, WeighedHint, hint_model, weigh_hint
from autoseq._training.job import Job
from autoseq._trust.second_opinion import coverage_by_doubt, held_out_with


def taught_by_hint(
    job: Job,
    plan: Plan,
    lesson: Lesson,
    rows: Sequence[int],
    labelled: RowFeatures,
    pool: RowFeatures,
    pool_texts: Sequence[Text],
) -> tuple[Lesson, WeighedHint | None]:
    """Learn again, with the hint in the guesses about the pool. The heads then gain without it."""
    hints = job.hints.on(pool_texts) if job.hints and job.task.one_label else []
    if sum(map(bool, hints)) < ROWS_FOR_EM:
        return lesson, None
    with job.progress.stage("Learning from the hint"):
        weighed = weigh_hint(job, lesson.held_out, pool_texts, lesson.predict(pool).logits)
        if weighed.evidence.any():
            teacher = weighed.teacher(hints)
            lesson = learn_from_features(job, plan, rows, labelled, pool, teacher=teacher)
    return lesson, weighed


def with_hints_weighed_in(
    job: Job, lesson: Lesson, texts: Sequence[Text], predictions: Predictions
) -> tuple[HeldOut, Predictions]:
    """For a quick refit, which makes no model: its held-out rows and its answers to `texts`."""
    if job.hints is None:
        return lesson.held_out, predictions
    task, held, log_prior = lesson.ensemble.task, lesson.held_out, lesson.ensemble.log_prior
    weighed = weigh_hint(job, held, texts[:COMPARED_ROWS], predictions.logits[:COMPARED_ROWS])
    hint, hints = hint_model(job, task, held, log_prior, weighed), job.hints.on(texts)
    coverage = coverage_by_doubt(held, predictions, weighed.reader.can_read(hints))
    logits = hint.combined(task, predictions.logits, log_prior, hints)
    return held_out_with(task, held, hint, coverage), replace(predictions, logits=logits)
