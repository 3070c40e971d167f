"""What a fit records of itself."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import metadata
from os import fspath
from typing import Any

import numpy as np

from autoseq._core.hub import licence_of
from autoseq._model.model import CheckpointId
from autoseq._model.summary import HeldOut, Summary
from autoseq._model.tasks import Task
from autoseq._tables.cells import as_text
from autoseq._training.job import Job
from autoseq._training.methods import METHODS


def held_out(job: Job, rows: Sequence[int], logits: np.ndarray) -> HeldOut:
    indices, numbers = np.array(rows, dtype=int), np.array(job.rows.row_numbers, dtype=int)
    targets = job.task.targets(job.rows)[indices]
    return HeldOut(logits.astype(np.float32), targets, indices, numbers[indices])


def summarise(
    job: Job,
    sources: Mapping[str, CheckpointId],
    task: Task,
    held: HeldOut,
    right: np.ndarray | None = None,
    class_shares: Sequence[float] | None = None,
    base: str | None = None,
    **facts: Any,
) -> Summary:
    """`facts` are the method's own entries. `right` overrules the held-out logits' verdicts.

    `base` names the source that counts as the base model, if that is not the first.
    """
    settings, lead = job.settings, sources[base or next(iter(sources))]
    if class_shares is None:
        class_shares = (np.bincount(job.train.labels) / len(job.train)).tolist()
    optimism = 0.0
    if right is not None and task.one_label:
        hits = task.agree(held.logits, held.targets).sum()
        optimism = float(max(0, hits - right.sum()) / max(1, hits))
    return Summary(
        method=settings.method,
        preset=settings.preset,
        seed=job.seed,
        base_model=lead.name or "",
        base_revision=lead.revision,
        options=_options(job),
        training_rows=len(job.train),
        estimate=task.estimate(held, class_shares, len(job.train), optimism=optimism),
        optimism=optimism,
        class_shares=list(class_shares),
        licences={s.name: licence_of(s.name) for s in sources.values() if s.name},
        class_labels=(task.targets(job.train) == 1).sum(0).tolist() if task.has_classes else [],
        selections=dict(Counter(selection.value for selection in job.train.selections or ())),
        versions=_versions(job),
        **facts,
    )


def _versions(job: Job) -> dict[str, str]:
    runtime = "onnxruntime" if METHODS[job.settings.method].frozen else "torch"
    return {name: metadata.version(name) for name in ("autoseq", runtime, "numpy", "scipy")}


def _options(job: Job) -> dict[str, Any]:
    settings, names = job.settings, [as_text(name) for name in job.train.classes]
    descriptions = {names[index]: text for index, text in job.descriptions.items()}
    options = {
        "search_model": settings.search_model and fspath(settings.search_model),
        "sentence_model": settings.sentence_model and fspath(settings.sentence_model),
        "template": settings.template,
        "phrases": job.phrases and dict(zip(names, job.phrases, strict=True)),
        "descriptions": descriptions,
        "budget": settings.budget_seconds,
        "class_shares": job.class_shares and dict(zip(names, job.class_shares, strict=True)),
        "classes": job.has_codebook and job.train.classes,
        "join": job.train.fields.joined,
        "multi_label": job.train.several_labels,
    }
    given = {name: value for name, value in options.items() if value}
    return given if settings.cascade else given | {"cascade": False}
