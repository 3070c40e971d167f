"""Read the rows once, and learn the heads from their features."""

from collections import Counter
from dataclasses import replace

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._learning.folds import DEV_ROWS, Folds, round_robin_by_class
from autoseq._learning.learner import Learnt
from autoseq._model.cascade import Cascade
from autoseq._model.model import Model
from autoseq._model.novelty import MOST_EXAMPLES, NoveltyDetector
from autoseq._model.pieces import Pieces, Splitter, length_limit
from autoseq._training.auto.cascade import with_cascade
from autoseq._training.auto.choice import with_best_encoders
from autoseq._training.auto.classes import class_sizes, names_mean_something
from autoseq._training.auto.lesson import learn_from_features
from autoseq._training.auto.plan import Plan, RowFeatures, RowReader, row_count
from autoseq._training.auto.pool import usable_pool
from autoseq._training.auto.reference import reference_rows
from autoseq._training.auto.tuned import Tuned, with_tuned_encoder
from autoseq._training.job import Job
from autoseq._training.record import summarise

MOST_ROWS = {"fast": 2_000, "balanced": 20_000, "thorough": 20_000}


def fit_frozen(job: Job, plan: Plan) -> Model:
    _check_codebook(job)
    splitter = None
    if len(job.train.fields.text_names) == 1:
        splitter = Splitter.fitting(job.train.texts or job.pool, plan.max_tokens)
    reader = RowReader(job, plan, splitter)

    rows, labelled = _read_labelled(job, reader)
    costs = _seconds_a_row(plan, len(rows))
    plan, labelled = with_best_encoders(job, plan, rows, labelled)
    reader, limit = replace(reader, plan=plan), length_limit(splitter, plan.max_tokens)
    reader.warn_of_long_rows([job.rows.texts[row] for row in rows], limit)
    training_texts = [job.rows.texts[row] for row in rows if row < len(job.train)]
    pieces, vectors = reader.piece_vectors(training_texts[:MOST_EXAMPLES])
    lead = plan.sentence_readers[0]
    novelty = NoveltyDetector.fitting(lead, "sentence", vectors, pieces.rows)
    pool_texts, pool_notes = usable_pool(job, reader, novelty)
    pool = reader.read(pool_texts, "Reading the unlabelled rows", least=0 if rows else 1)
    if row_count(pool):
        pool_notes.append(f"It also learnt from {counted(row_count(pool), 'unlabelled row')}.")

    with job.progress.stage("Learning"):
        lesson = learn_from_features(job, plan, rows, labelled, pool)
    read_pool = pool_texts[: row_count(pool)]
    lesson, tuned = with_tuned_encoder(job, plan, lesson, rows, read_pool, splitter)
    lesson, cascade = with_cascade(job, plan, lesson, labelled, pool, tuned)
    reader.warn_if_over_budget()

    # A model takes its first backbone's word on whether a row can be read.
    readers = {plan.judge: plan.readers[plan.judge]} | plan.readers
    sources, learnt = {name: reader.source for name, reader in readers.items()}, lesson.learnt
    summary = summarise(
        job,
        sources,
        learnt.task,
        lesson.judged,
        class_shares=lesson.class_shares,
        lifted_shares=learnt.prior_shares if learnt.lift.any() else None,
        base=plan.slowest,
        parts=learnt.influence,
        phrases=plan.phrases,
        length_limit=limit,
        candidates=plan.candidates,
        notes=[*plan.notes, *pool_notes, *_codebook_notes(job)],
        pool_rows=row_count(pool),
        multilingual=plan.readers[lead].multilingual,
    )
    model = Model(
        fields=job.train.fields,
        task=learnt.task,
        backbones={name: Deferred.of(reader.backbone) for name, reader in readers.items()},
        sources=sources,
        heads=lesson.heads,
        log_prior=learnt.log_prior.astype(np.float32),
        summary=summary,
        held_out=lesson.judged,
        splitter=splitter,
        novelty=_final_novelty(job, novelty, learnt, lesson.folds, pieces, vectors),
        reference=reference_rows(job, plan, lesson, rows, labelled, pool),
        cascade=cascade,
        rows_per_second=_speed(
            plan, costs or _seconds_a_row(plan, row_count(pool)), cascade, tuned
        ),
    )
    return _with_tuned(model, tuned) if tuned else model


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


def _read_labelled(job: Job, reader: RowReader) -> tuple[list[int], RowFeatures]:
    """Return the rows that were read, as indices in the job's, and their features."""
    labels, train = job.rows.labels, range(len(job.train))
    dev = round_robin_by_class(range(len(train), len(labels)), labels, job.seed)[:DEV_ROWS]
    order = round_robin_by_class(train, labels, job.seed)[: MOST_ROWS[job.settings.preset]]
    least = len(dev) + sum(min(2, size) for size in Counter(job.train.labels).values())
    features = reader.read([job.rows.texts[row] for row in dev + order], "Reading the rows", least)
    rows = (dev + order)[: row_count(features)]
    if (used := len(rows) - len(dev)) < len(train):
        limit = "The budget" if used < len(order) else f"The preset {job.settings.preset!r}"
        warn(
            f"{limit} allowed {used:,} of the {counted(len(train), 'row')}, "
            "taken from each class in turn."
        )
    return rows, features


def _seconds_a_row(plan: Plan, rows: int) -> dict[str, float]:
    """By reader, given that each has read this many rows and no others."""
    return {name: reader.backbone.seconds / rows for name, reader in plan.readers.items() if rows}


def _speed(
    plan: Plan, seconds_a_row: dict[str, float], cascade: Cascade | None, tuned: Tuned | None
) -> float | None:
    """The rows a second that the model will predict."""
    shares = dict.fromkeys(plan.readers, cascade.escalated if cascade else 1.0)
    if cascade:
        shares |= {head.backbone: 1.0 for head in cascade.heads.values()}
    if tuned:
        shares[tuned.copy_of] += tuned.cost
    seconds = sum(share * seconds_a_row.get(name, 0) for name, share in shares.items())
    return 1 / seconds if seconds else None


def _final_novelty(
    job: Job,
    novelty: NoveltyDetector | None,
    learnt: Learnt,
    folds: Folds,
    pieces: Pieces,
    vectors: np.ndarray,
) -> NoveltyDetector | None:
    if novelty is None or not job.task.has_classes:
        return novelty
    if job.has_codebook and not class_sizes(job).all():
        return None  # every text of a class with no rows would be novel
    is_whole = len(pieces.texts) == len(pieces.cut_short) and folds.validation == folds.train
    if not (
        is_whole
        and job.task.one_label
        and len(job.train.classes) >= job.recipe.novelty_logit_classes
    ):
        return novelty
    name = novelty.backbone
    head = name, learnt.held_out_parts[name][: len(vectors)]
    return NoveltyDetector.fitting(name, novelty.feature, vectors, pieces.rows, head)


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
