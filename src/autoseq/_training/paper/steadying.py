"""Unlabelled rows steady the paper's methods.

A short training run ends up leaning towards some classes, and which ones depends on the seed. A few
held-out rows cannot measure that lean. The default's heads are steady, so their class shares take
it out. Training further on the surest unlabelled rows gains nothing, and widens the seeds' spread.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from autoseq._core.errors import AutoSeqWarning
from autoseq._data.examples import Text
from autoseq._learning.shares import shift_to_shares
from autoseq._model.heads import PhraseHead
from autoseq._model.model import Model
from autoseq._model.tasks import softmax
from autoseq._training.auto import networks, sentences
from autoseq._training.job import Job
from autoseq._training.paper.presets import PRESETS
from autoseq._training.settings import Settings
from autoseq._trust.judging import Blanks, judged

# Both models read this many of the unlabelled rows, or enough for each class if that is more.
POOL_ROWS = 300
# How many times sharper or flatter the probabilities may be made.
MOST_RESCALING = 3


def steadied(model: Model, job: Job) -> Model:
    """The model at the real data's class shares."""
    if job.class_shares:
        return _with_shares(model, np.array(job.class_shares))
    least = job.recipe.pool_rows_a_class * len(model.classes)
    pool = job.pool[: max(POOL_ROWS, least)]
    if len(pool) < least or (of_heads := _guesses_of_heads(job, pool)) is None:
        return model
    # Dev rows have measured the lean already, and the paper itself leaves it in.
    if job.dev or PRESETS[job.settings.preset].follows_paper:
        model = _with_shares(model, _shares_of(of_heads))
        logits = _logits(model, job, pool)
    else:
        evidence = _evidence(model, job, pool)
        shares, confidence = consensus(of_heads, evidence)
        model, logits = _as_sure_as(confidence, _with_shares(model, shares), evidence)
    model = replace(model, summary=replace(model.summary, pool_rows=len(pool)))
    return judged(model, job.rows, Blanks(pool, logits))


def consensus(of_heads: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """The class shares and mean confidence of the heads and the network together.

    Mistakes move rows from large classes to small ones, and so make the shares look too even. The
    rows that both answer alike have fewer mistakes, so the shares come from those.
    """
    of_network = softmax(evidence + shift_to_shares(evidence, _shares_of(of_heads)))
    guesses = (of_heads + of_network) / 2
    alike = of_heads.argmax(1) == of_network.argmax(1)
    return _shares_of(guesses[alike] if alike.any() else guesses), float(guesses.max(1).mean())


def _guesses_of_heads(job: Job, pool: Sequence[Text]) -> np.ndarray | None:
    """The default's probabilities, on the job's own T5. None if the pool taught it nothing."""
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
    return heads.predict_quietly(pool).probabilities if heads.summary.pool_rows else None


def _as_sure_as(confidence: float, model: Model, evidence: np.ndarray) -> tuple[Model, np.ndarray]:
    """The model and its logits, shifted to its class shares and then made as sure as `confidence`.

    In the other order, flatter evidence would leave a rare class with hardly any answers.
    """
    head = _head_of(model)
    shift = shift_to_shares(evidence, np.array(model.summary.class_shares))
    logits = evidence + shift

    def gap(scale: float) -> float:
        return abs(softmax(scale * logits).max(1).mean() - confidence)

    scale = minimize_scalar(gap, bounds=(1 / MOST_RESCALING, MOST_RESCALING)).x
    weight, bias = float(scale * head.weight), scale * shift - model.log_prior
    centres = (head.centres - (bias - bias.mean()) / weight).astype(np.float32)
    head = replace(head, weight=weight, centres=centres)
    return replace(model, phrase_head=head), scale * logits


def _evidence(model: Model, job: Job, pool: Sequence[Text]) -> np.ndarray:
    """Logits with no prior, scored at the flattest scale so that no scale misses a pruned class."""
    head = _head_of(model)
    flattest = replace(model, phrase_head=replace(head, weight=head.weight / MOST_RESCALING))
    return MOST_RESCALING * (_logits(flattest, job, pool) - model.log_prior)


def _head_of(model: Model) -> PhraseHead:
    if model.phrase_head is None:
        raise TypeError("Only a model that says phrases is steadied.")
    return model.phrase_head


def _logits(model: Model, job: Job, pool: Sequence[Text]) -> np.ndarray:
    with job.progress.stage("Answering the unlabelled rows", len(pool)) as advance:
        return model.predict_quietly(pool, advance).logits


def _shares_of(guesses: np.ndarray) -> np.ndarray:
    shares = np.maximum(guesses.mean(0, float), 1e-4)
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
