"""From features to heads, class shares and an estimate. `fit` and the labelling page share it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autoseq._data.examples import Text
from autoseq._learning.evidence import Teacher
from autoseq._learning.folds import Folds, make_folds
from autoseq._learning.learner import Ensemble, Origins, learn
from autoseq._model.heads import LinearHead
from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut
from autoseq._training.auto.heads import planned_heads
from autoseq._training.auto.plan import Plan, RowFeatures, row_count
from autoseq._training.job import Job
from autoseq._training.record import held_out
from autoseq._trust.likeness import copy_keys, filled_down
from autoseq._trust.sampled import given_rows, random_sample


@dataclass(frozen=True)
class Lesson:
    ensemble: Ensemble
    folds: Folds
    heads: dict[str, LinearHead]
    held_out: HeldOut
    # The class shares that the estimate assumes.
    class_shares: list[float]

    def predict(self, features: RowFeatures) -> Predictions:
        logits = np.tile(self.ensemble.log_prior, (row_count(features), 1))
        for head in self.heads.values():
            logits += head(features[head.backbone, head.feature])
        return Predictions.of(self.ensemble.task, logits)


def learn_from_features(
    job: Job,
    plan: Plan,
    rows: Sequence[int],
    labelled: RowFeatures,
    pool: RowFeatures,
    *,
    quick: bool = False,
    teacher: Teacher | None = None,
) -> Lesson:
    """Learn the heads, hold rows out to judge them, and choose the class shares.

    Args:
        job: The labels and settings.
        plan: The networks that gave the features.
        rows: The labelled rows to use, as indices in `job.rows`. Dev rows only validate.
        labelled: The features of those rows, in that order.
        pool: The features of unlabelled rows.
        quick: For a refit after each new label. It holds out even a class's only row, and the
            heads learn from the pool only while there is no label, since that takes seconds.
        teacher: Another source's evidence on the pool. It is given indices in `job.rows`.
    """
    planned = planned_heads(job, plan, labelled, pool)
    folds = _folds(job, rows, job.pool if row_count(pool) else [], quick)
    evidence = {name: head.evidence for name, head in planned.items()}
    if quick and folds.train:
        evidence = {name: replace(kind, pool=kind.pool[:0]) for name, kind in evidence.items()}
        teacher = None
    ensemble = learn(
        job.task,
        evidence,
        job.task.targets(job.rows)[list(rows)],
        folds,
        np.array(job.class_shares) if job.class_shares else None,
        origins=_origins(job, rows),
        teacher=(lambda known: teacher([rows[row] for row in known])) if teacher else None,
        recipe=job.recipe,
    )
    validated = np.array([rows[row] for row in folds.validation], dtype=int)
    shares = job.class_shares or ensemble.class_shares.tolist()
    return Lesson(
        ensemble,
        folds,
        heads={
            name: head.on(planned[name].backbone, planned[name].feature)
            for name, head in ensemble.heads.items()
        },
        held_out=held_out(job, validated.tolist(), ensemble.held_out_logits),
        class_shares=shares,
    )


def _origins(job: Job, rows: Sequence[int]) -> Origins:
    sample, checks = random_sample(job.rows), np.zeros(len(job.rows))
    checks[sample.rows] = sample.weights
    is_picked = ~given_rows(job.rows) & (checks == 0)
    return Origins(checks[list(rows)], is_picked[list(rows)])


def _folds(job: Job, rows: Sequence[int], blank: Sequence[Text], quick: bool) -> Folds:
    """The folds count in `rows`, as the features do."""
    labels, texts = job.rows.labels, copy_keys([job.rows.texts[row] for row in rows])
    firsts: dict[tuple[Text, Any, bool], int] = {}
    for index, row in enumerate(rows):
        firsts.setdefault((texts[index], job.rows.targets[row], row < len(job.train)), index)
    distinct = [index for index in firsts.values() if rows[index] < len(job.train)]
    targets = [job.rows.targets[rows[index]] for index in distinct]
    near_copies = filled_down([texts[index] for index in distinct], targets, blank)
    repeats = frozenset(range(len(rows))) - frozenset(firsts.values())
    return make_folds(
        [index for index, row in enumerate(rows) if row < len(job.train)],
        [index for index, row in enumerate(rows) if row >= len(job.train)],
        [labels[row] for row in rows],
        # A codebook knows a class without its rows, so that even a lone one can be held out.
        # A random sample would flatter the model without its rarest classes.
        least_rows=1 if quick or job.has_codebook or job.train.checks else 2,
        texts=texts,
        repeats=repeats | {distinct[place] for place in near_copies},
    )
