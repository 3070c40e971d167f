"""From features to heads, class shares and an estimate. `fit` and the labelling page share it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoseq._learning.evidence import Teacher
from autoseq._learning.folds import Folds, make_folds
from autoseq._learning.learner import Learnt, learn
from autoseq._model.estimates import Estimate
from autoseq._model.heads import LinearHead
from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut
from autoseq._tables.cells import folded
from autoseq._training.auto.heads import planned_heads
from autoseq._training.auto.plan import Plan, RowFeatures, row_count
from autoseq._training.job import Job
from autoseq._training.record import held_out
from autoseq._trust.sampled import given_rows


@dataclass(frozen=True)
class Lesson:
    learnt: Learnt
    folds: Folds
    heads: dict[str, LinearHead]
    held_out: HeldOut
    # [held-out rows]: whether the estimate may rest on each, as it was not picked for being hard.
    is_fair: np.ndarray
    training_rows: int
    # The class shares that the estimate assumes.
    class_shares: list[float]

    @property
    def judged(self) -> HeldOut:
        """The held-out rows that the estimate rests on."""
        return self.held_out[self.is_fair]

    @property
    def estimate(self) -> Estimate | None:
        return self.learnt.task.estimate(self.judged, self.class_shares, self.training_rows)

    def predict(self, features: RowFeatures) -> Predictions:
        logits = np.tile(self.learnt.log_prior, (row_count(features), 1))
        for head in self.heads.values():
            logits += head(features[head.backbone, head.feature])
        return Predictions.of(self.learnt.task, logits)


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
    planned, folds = planned_heads(job, plan, labelled, pool), _folds(job, rows, quick)
    evidence = {name: head.evidence for name, head in planned.items()}
    if quick and folds.train:
        evidence = {name: replace(kind, pool=kind.pool[:0]) for name, kind in evidence.items()}
        teacher = None
    learnt = learn(
        job.task,
        evidence,
        job.task.targets(job.rows)[list(rows)],
        folds,
        # Rows picked by their text alone leave each text's odds as they are, so the heads
        # keep the labelled rows' prior even where the random rows have other shares.
        np.array(job.class_shares) if job.class_shares else None,
        were_picked=job.random_rows is not None or not given_rows(job.train).all(),
        teacher=(lambda known: teacher([rows[row] for row in known])) if teacher else None,
        recipe=job.recipe,
    )
    validated = np.array([rows[row] for row in folds.validation], dtype=int)
    is_fair = np.isin(validated, list(job.random_rows or ())) | (job.random_rows is None)
    is_fair |= validated >= len(job.train)  # no dev row was picked for being hard
    shares = job.class_shares or job.random_shares or learnt.class_shares.tolist()
    return Lesson(
        learnt,
        folds,
        heads={
            name: head.on(planned[name].backbone, planned[name].feature)
            for name, head in learnt.heads.items()
        },
        held_out=held_out(job, validated.tolist(), learnt.held_out_logits),
        is_fair=is_fair,
        training_rows=len(job.train),
        class_shares=shares,
    )


def _folds(job: Job, rows: Sequence[int], quick: bool) -> Folds:
    """The folds count in `rows`, as the features do."""
    labels = job.rows.labels
    return make_folds(
        [index for index, row in enumerate(rows) if row < len(job.train)],
        [index for index, row in enumerate(rows) if row >= len(job.train)],
        [labels[row] for row in rows],
        # A codebook knows a class without its rows, so that even a lone one can be held out.
        # A random sample would flatter the model without its rarest classes.
        least_rows=1 if quick or job.has_codebook or job.random_rows or job.train.checks else 2,
        texts=[tuple(map(folded, job.rows.texts[row])) for row in rows],
    )
