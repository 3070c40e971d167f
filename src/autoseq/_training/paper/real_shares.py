"""The paper's methods at the class shares of the real data.

A short training run ends up leaning towards some classes, and which ones depends on the seed. A few
held-out rows cannot measure that lean. The default's heads have none, so unlabelled rows can.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autoseq._core.errors import AutoSeqWarning
from autoseq._data.examples import Text
from autoseq._learning.shares import shift_to_shares
from autoseq._model.model import Model
from autoseq._training.auto import networks, sentences
from autoseq._training.job import Job
from autoseq._training.settings import Settings
from autoseq._trust.judging import Blanks, judged

# Both models read this many of the unlabelled rows, or enough for each class if that is more.
POOL_ROWS = 300


def at_real_shares(model: Model, job: Job) -> Model:
    if job.class_shares:
        return _with_shares(model, np.array(job.class_shares))
    least = job.recipe.pool_rows_a_class * len(model.classes)
    pool = job.pool[: max(POOL_ROWS, least)]
    if len(pool) < least or (shares := pool_shares(job, pool)) is None:
        return model
    model = _with_shares(model, shares)
    with job.progress.stage("Answering the unlabelled rows", len(pool)) as advance:
        logits = model.predict_quietly(pool, advance).logits
    # Dev rows have measured the lean already, and the paper itself leaves it in.
    if (head := model.phrase_head) and not job.dev and job.settings.preset != "paper":
        shift = shift_to_shares(logits, shares)
        centres = (head.centres - (shift - shift.mean()) / head.weight).astype(np.float32)
        model, logits = replace(model, phrase_head=replace(head, centres=centres)), logits + shift
    model = replace(model, summary=replace(model.summary, pool_rows=len(pool)))
    return judged(model, job.rows, Blanks(pool, logits))


def pool_shares(job: Job, pool: Sequence[Text]) -> np.ndarray | None:
    """The default's mean probabilities, on the job's own T5. None if the pool taught it nothing."""
    given, has_t5 = job.settings, job.settings.method != "pet"
    settings = Settings(
        "auto" if has_t5 else "encoder",
        model=given.model if has_t5 else None,
        device=given.device,
        seed=given.seed,
        cascade=False,
    )
    frozen = replace(
        job, settings=settings, pool=list(pool), template=None, phrases=None, hints=None
    )
    with warnings.catch_warnings(action="ignore", category=AutoSeqWarning):
        heads = (networks if has_t5 else sentences).fit(frozen)
    if not heads.summary.pool_rows:
        return None
    shares = np.maximum(heads.predict_quietly(pool).probabilities.mean(0, float), 1e-4)
    return shares / shares.sum()


def _with_shares(model: Model, shares: np.ndarray) -> Model:
    """The model for data with these class shares."""
    shift = np.log(shares / model.summary.class_shares).astype(np.float32)
    return replace(
        model,
        log_prior=model.log_prior + shift,
        held_out=replace(model.held_out, logits=model.held_out.logits + shift),
        summary=replace(model.summary, class_shares=shares.tolist()),
    )
