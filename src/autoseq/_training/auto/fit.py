"""Read the rows once, learn the heads from their features, and put the model together."""

from dataclasses import replace

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import AutoSeqError, listing
from autoseq._model.cascade import Cascade
from autoseq._model.model import Model
from autoseq._training.auto.classes import class_sizes, names_mean_something
from autoseq._training.auto.ladder import with_cascade
from autoseq._training.auto.lesson import Lesson, learn_from_features
from autoseq._training.auto.plan import Plan
from autoseq._training.auto.reference import novelty_detector, reference
from autoseq._training.auto.rows import ReadRows, read_rows
from autoseq._training.auto.taught import taught_by_hint
from autoseq._training.auto.tuned import Tuned, with_tuned_encoder
from autoseq._training.hinting import with_weighed_hint
from autoseq._training.job import Job
from autoseq._training.record import summarise
from autoseq._trust.judging import Blanks, judged


def fit_frozen(job: Job, plan: Plan) -> Model:
    _check_codebook(job)
    read = read_rows(job, plan)
    plan, rows, pool_texts = read.plan, read.rows, read.pool_texts
    with job.progress.stage("Learning"):
        lesson = learn_from_features(job, plan, rows, read.labelled, read.pool)
    lesson, hint = taught_by_hint(job, plan, lesson, rows, read.labelled, read.pool, pool_texts)
    lesson, tuned = with_tuned_encoder(job, plan, lesson, rows, pool_texts, read.reader.splitter)
    novelty = novelty_detector(job, read, lesson)
    lesson, cascade, pool_logits = with_cascade(job, read, lesson, tuned, novelty)
    read.reader.warn_if_over_budget()

    model = replace(
        _model_of(job, read, lesson),
        novelty=novelty,
        reference=reference(job, read, pool_logits),
        cascade=cascade,
        rows_per_second=_speed(read, cascade, tuned),
    )
    blanks = Blanks(pool_texts, pool_logits, unfamiliar=_unfamiliar_share(model, read))
    model = judged(model, job.rows, blanks)
    model = with_weighed_hint(model, job, hint)
    return _with_tuned(model, tuned) if tuned else model


def _unfamiliar_share(model: Model, read: ReadRows) -> float:
    if model.novelty is None or not read.pool_texts:
        return 0.0
    vectors = read.pool[model.novelty.backbone, model.novelty.feature]
    return float(np.mean(model.novelty.margins(vectors, model.heads) < 0))


def _model_of(job: Job, read: ReadRows, lesson: Lesson) -> Model:
    plan, ensemble = read.plan, lesson.ensemble
    sources = {name: reader.source for name, reader in plan.readers.items()}
    summary = summarise(
        job,
        sources,
        ensemble.task,
        lesson.held_out,
        class_shares=lesson.class_shares,
        lifted_shares=ensemble.prior_shares if ensemble.lift.any() else None,
        base=plan.slowest,
        parts=ensemble.influence,
        phrases=plan.phrases,
        length_limit=read.length_limit,
        candidates=plan.candidates,
        notes=[*plan.notes, *read.notes, *_codebook_notes(job)],
        pool_rows=len(read.pool_texts),
        multilingual=plan.readers[plan.lead].multilingual,
    )
    return Model(
        fields=job.train.fields,
        task=ensemble.task,
        backbones={name: Deferred.of(reader.backbone) for name, reader in plan.readers.items()},
        sources=sources,
        heads=lesson.heads,
        log_prior=ensemble.log_prior.astype(np.float32),
        summary=summary,
        held_out=lesson.held_out,
        judge=plan.judge,
        splitter=read.reader.splitter,
    )


def _with_tuned(model: Model, tuned: Tuned) -> Model:
    name, summary = tuned.head.backbone, model.summary
    parts = {part: share * (1 - tuned.influence) for part, share in summary.parts.items()}
    parts = {part: round(share, 4) for part, share in (parts | {name: tuned.influence}).items()}
    return replace(
        model,
        backbones={**model.backbones, name: Deferred.of(tuned.encoder)},
        sources={**model.sources, name: tuned.source},
        heads={**model.heads, name: tuned.head},
        summary=replace(summary, parts=parts),
    )


def _speed(read: ReadRows, cascade: Cascade | None, tuned: Tuned | None) -> float | None:
    """The rows a second that the model will predict."""
    # By reader: its time for a row, as a share of what reading the row whole would take.
    shares = dict.fromkeys(read.plan.readers, cascade.escalated if cascade else 1.0)
    for stage in reversed(cascade.stages if cascade else ()):
        for name in {head.backbone for head in stage.heads.values()} & shares.keys():
            depth = read.plan.readers[name].backbone.early_cost if stage.gate else 1
            shares[name] += depth * (stage.reached - shares[name])
    if tuned:
        shares[tuned.copy_of] += tuned.cost
    seconds = sum(share * read.seconds_a_row.get(name, 0) for name, share in shares.items())
    return 1 / seconds if seconds else None


def _check_codebook(job: Job) -> None:
    if class_sizes(job).all() or not job.has_codebook:
        return
    if not names_mean_something(job):
        raise AutoSeqError(
            "Most classes in the codebook have neither a name in words nor a description, and "
            "some have no labelled row. Describe each class in a few words."
        )
    if len(job.pool) + len(job.train) < 2:
        raise AutoSeqError("A codebook needs rows to learn from. Give some, labelled or not.")


def _codebook_notes(job: Job) -> list[str]:
    sizes = class_sizes(job)
    if sizes.all() or not len(job.train):
        return []
    missing = [name for name, size in zip(job.train.classes, sizes, strict=True) if not size]
    return [f"No row is labelled {listing(missing)}, so the estimate says nothing of those."]
