"""What a fit records of itself."""

from collections.abc import Sequence
from os import fspath

import numpy as np

from autoseq._core.hub import licence_of
from autoseq._data.cells import as_text
from autoseq._methods.job import Job
from autoseq._methods.startup import Start
from autoseq._model.blend import softmax
from autoseq._model.summary import HeldOut, Summary
from autoseq._search.candidates import Candidate
from autoseq._trust.estimate import estimate_accuracy, estimate_correlation


def held_out(job: Job, rows: Sequence[int], logits: np.ndarray) -> HeldOut:
    places = np.array(rows, dtype=int)
    labels, numbers = np.array(job.rows.labels), np.array(job.rows.row_numbers)
    return HeldOut(logits.astype(np.float32), labels[places], places, numbers[places])


def describe(
    job: Job,
    begun: Start,
    judged: HeldOut,
    right: np.ndarray,
    parts: dict[str, float],
    candidates: Sequence[Sequence[Candidate]],
    other_models: Sequence[str] = (),
) -> Summary:
    settings, names = job.settings, [as_text(name) for name in job.train.classes]
    options = {
        "search_model": settings.search_model and fspath(settings.search_model),
        "sentence_model": settings.sentence_model and fspath(settings.sentence_model),
        "template": settings.template,
        "phrases": job.phrases and dict(zip(names, job.phrases, strict=True)),
        "descriptions": {names[place]: text for place, text in job.descriptions.items()},
        "budget": settings.budget_seconds,
        "class_shares": job.class_shares and dict(zip(names, job.class_shares, strict=True)),
    }
    shares = (np.bincount(job.train.labels) / len(job.train)).tolist()
    if values := job.rows.values:
        truth = np.array(values)[judged.rows]
        estimate = estimate_correlation(softmax(judged.logits)[:, 1], truth)
    else:
        estimate = estimate_accuracy(right, judged.labels, shares)
    return Summary(
        method=settings.method,
        preset=settings.preset,
        seed=job.seed,
        base_model=begun.name,
        base_revision=begun.revision,
        options={name: value for name, value in options.items() if value},
        training_rows=len(job.train),
        estimate=estimate,
        parts=parts,
        class_shares=shares,
        candidates=[[candidate.as_record() for candidate in own] for own in candidates],
        licences={name: licence_of(name) for name in (begun.name, *other_models)},
    )
