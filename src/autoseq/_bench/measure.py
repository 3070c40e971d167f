"""One benchmark run: fit a method on a split, then score it on the test rows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from autoseq._bench.peers import PEERS
from autoseq._bench.results import Run
from autoseq._bench.splits import Split
from autoseq._core.metrics import classification_metrics
from autoseq._core.progress import Progress, ignore
from autoseq._data.examples import Fields, Label, known_examples, training_examples
from autoseq._methods.fitting import fit_classifier
from autoseq._methods.job import plan_job
from autoseq._methods.settings import Settings
from autoseq._text.checks import TextTally


def measure(run: Run, split: Split, device: str | None, progress: Progress) -> dict[str, Any]:
    classes = sorted(set(split.train.labels))
    targets = np.array([classes.index(label) for label in split.test.labels])
    measured: dict[str, Any] = {}
    if run.method in PEERS:
        PEERS[run.method].import_library()
        with _timed(measured, "fit"):
            predict = PEERS[run.method].fit(split.train, run.split, device)
        with _timed(measured, "predict"):
            probabilities = predict(split.test.texts)
        return classification_metrics(probabilities, targets) | measured

    def labels(names: list[str]) -> list[Label]:
        return [classes.index(name) if run.options["hide_names"] else name for name in names]

    options = {name: run.options[name] for name in ("preset", "model", "search_model")}
    settings = Settings(method=run.method, device=device, seed=run.split, **options)
    fields = Fields.unnamed(len(split.train.texts[0]))
    train, dev = training_examples(fields, split.train.texts, labels(split.train.labels)), None
    if run.options["dev"]:
        dev = known_examples(fields, split.dev.texts, labels(split.dev.labels), train.classes)
    with _timed(measured, "fit"):
        model = fit_classifier(plan_job(settings, train, dev, progress))
    with _timed(measured, "predict"):
        parts = model.parts(split.test.texts, TextTally(model.prompt.max_tokens), ignore)
    logits = torch.stack(list(parts.values())).sum(0)
    without = {
        name: float(((logits - parts[name]).argmax(1).numpy() == targets).mean())
        for name in model.summary.parts
        if model.blend.heads
    }
    return {
        **classification_metrics(logits.softmax(1).numpy(), targets),
        **measured,
        "accuracy_without": without,
        "phrases": dict(zip(classes, (phrase.text for phrase in model.phrases), strict=True)),
        "estimate": model.summary.estimate,
        "parts": model.summary.parts,
        "model": model.summary.base_model,
        "revision": model.summary.base_revision,
    }


@contextmanager
def _timed(measured: dict[str, Any], name: str) -> Iterator[None]:
    """Processor time too, which shows whether something else had the cores meanwhile."""
    started, cpu_started = time.perf_counter(), time.process_time()
    yield
    measured[f"{name}_seconds"] = round(time.perf_counter() - started, 2)
    measured[f"{name}_cpu_seconds"] = round(time.process_time() - cpu_started, 2)
