"""Teaching a first stage from the full model's answers on the pool."""

from dataclasses import replace

import numpy as np

from autoseq._learning.evidence import Heads
from autoseq._learning.first_stage import doubt_limits
from autoseq._learning.ridge import Ridge
from autoseq._model.cascade import Cascade, escalation
from autoseq._training.auto.lesson import Lesson
from autoseq._training.auto.plan import Plan, RowFeatures, row_count
from autoseq._training.auto.tuned import Tuned
from autoseq._training.job import Job


def quick_readers(job: Job, plan: Plan) -> list[str]:
    """The first stage's readers. The first sentence encoder reads every row in any case."""
    most, lead = (
        job.recipe.first_stage_cost * plan.readers[plan.slowest].cost,
        plan.sentence_readers[0],
    )
    return [name for name, reader in plan.readers.items() if reader.cost <= most or name == lead]


def wants_cascade(job: Job, plan: Plan, pool_rows: int) -> bool:
    has_rows = pool_rows >= job.recipe.cascade_rows
    return job.settings.cascade and has_rows and len(quick_readers(job, plan)) < len(plan.readers)


def with_cascade(
    job: Job,
    plan: Plan,
    lesson: Lesson,
    labelled: RowFeatures,
    pool: RowFeatures,
    tuned: Tuned | None,
) -> tuple[Lesson, Cascade | None]:
    """Return the cascade, if one pays, and the lesson with its held-out logits.

    A `tuned` encoder's head is part of both stages, so the first stage need not learn it.
    """
    if not wants_cascade(job, plan, row_count(pool)):
        return lesson, None
    learnt, quick = lesson.learnt, quick_readers(job, plan)
    keys = {" ".join(key): key for key in pool if key[0] in quick}

    def answers(heads: Heads) -> np.ndarray:
        read = {name: pool[head.backbone, head.feature] for name, head in lesson.heads.items()}
        return np.sum([head(read[name]) for name, head in heads.items()], 0)

    taught = answers(learnt.heads)
    ridge = Ridge({name: pool[key] for name, key in keys.items()})
    ridge.choose_penalty(taught)
    # Each fold's first stage learns from that fold's model, so no label reaches its own row.
    held_first = np.tile(learnt.log_prior, (len(lesson.held_out), 1))
    held_first += tuned.held_out_logits if tuned else 0
    for heads, (_, left_out) in zip(learnt.fold_heads, lesson.folds.splits(), strict=True):
        rows = np.array(lesson.folds.validation)[left_out]
        for name, head in ridge.fit(answers(heads)).items():
            held_first[left_out] += head(labelled[keys[name]][rows])

    # The labelled rows join the comparison, since they hold classes that the pool may lack.
    shared = learnt.log_prior + (tuned.pool_logits if tuned else 0)
    held_full, pool_first = lesson.held_out.logits, shared + ridge.left_out(taught)
    first, full = (
        np.vstack([pool_first, held_first]),
        np.vstack([shared + taught, held_full]),
    )
    limits = doubt_limits(learnt.task, first, full, job.recipe.cascade_loss).astype(np.float32)
    escalated = float(np.mean(escalation(learnt.task, limits, pool_first) > 0))
    if escalated > job.recipe.most_escalated:
        return lesson, None
    weights = escalation(learnt.task, limits, held_first)[:, None]
    logits = (held_first + weights * (held_full - held_first)).astype(np.float32)
    first_stage = {name: head.on(*keys[name]) for name, head in ridge.fit(taught).items()}
    first_stage |= {tuned.head.backbone: tuned.head} if tuned else {}
    cascade = Cascade(first_stage, limits, round(escalated, 4))
    return replace(lesson, held_out=replace(lesson.held_out, logits=logits)), cascade
