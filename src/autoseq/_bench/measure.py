"""One benchmark run: fit a method on a split, then score it on the test rows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from autoseq._backbones.cache import shared_cache
from autoseq._bench.methods import BENCH_METHODS
from autoseq._bench.peers import PEERS
from autoseq._bench.results import Run
from autoseq._bench.scores import class_score
from autoseq._bench.splits import Rows, Split
from autoseq._bench.tasks import BenchTask
from autoseq._bench.trust import trust_measures
from autoseq._core.extras import require_extra
from autoseq._core.progress import Progress
from autoseq._data import examples
from autoseq._model.metrics import classification_metrics
from autoseq._model.model import Model
from autoseq._training.fitting import fit_model
from autoseq._training.job import plan_job
from autoseq._training.methods import METHODS
from autoseq._training.paper.presets import VARIANTS
from autoseq._training.settings import Settings
from autoseq._trust.evaluation import evaluation

Measured = dict[str, Any]


def measure(
    run: Run, task: BenchTask, split: Split, device: str | None, progress: Progress
) -> Measured:
    measured: Measured = {"metric": task.metric, "flaws": split.flaws}
    if run.method in PEERS:
        PEERS[run.method].import_library()
        with _timed(measured, "fit"):
            predict = PEERS[run.method].fit(split.train, run.split, device)
        with _timed(measured, "predict"):
            probabilities = predict(split.test.texts)
        return measured | _class_metrics(task, split, probabilities)

    settings = _settings(run, task, device)
    split = split if run.options["dev"] else replace(split, dev=Rows([], []))
    if task.open_answer:
        require_extra(f"The task {task.title}", "train")
        from autoseq._bench import open_answers

        with _timed(measured, "fit"):
            loaded, answer = open_answers.fit(settings, task, split, progress)
        with _timed(measured, "predict"):
            measured["score"] = open_answers.score(task, split.test, answer, progress)
        return measured | {"model": loaded.name, "revision": loaded.revision}

    train, dev = _examples(task, split, run.options["hide_names"])
    pool = split.pool[: run.options.get("pool", 0)] if not task.span else []
    job, is_frozen = plan_job(settings, train, dev, progress, pool), METHODS[settings.method].frozen
    with _timed(measured, "fit"):
        model = fit_model(job)
    with (
        _timed(measured, "predict"),
        progress.stage("Predicting", len(split.test.texts)) as advance,
    ):
        predictions = model.predict(split.test.texts, advance)
    # With the cache on, the times depend on what earlier runs have read.
    measured["cached"] = is_frozen and shared_cache() is not None
    if task.span:
        values = list(map(float, split.test.labels))
        test = examples.rated_examples(train.fields, split.test.texts, values, train.span)
        metrics = evaluation(predictions, test)
        return measured | metrics | {"score": metrics["pearson"]} | _record(model, model.classes)
    classes, targets = _classes(split)
    if measured["cached"] and len(model.heads) > 1:
        measured["accuracy_without"] = _ablation(model, split, targets)
    if model.cascade:
        full = replace(model, cascade=None).predict_quietly(split.test.texts).probabilities
        measured["escalated"] = model.cascade.escalated
        measured["macro_f1_without_cascade"] = _class_metrics(task, split, full)["macro_f1"]
    measured |= _class_metrics(task, split, predictions.probabilities) | _record(model, classes)
    return measured | trust_measures(model, predictions, targets)


def _ablation(model: Model, split: Split, targets: np.ndarray) -> dict[str, float]:
    """The accuracy without each head, with the others' weights unchanged."""

    def without(name: str) -> float:
        heads = {other: head for other, head in model.heads.items() if other != name}
        rest = replace(model, heads=heads, novelty=None, cascade=None).predict_quietly(
            split.test.texts
        )
        return float((rest.logits.argmax(1) == targets).mean())

    return {name: without(name) for name in model.heads}


def _settings(run: Run, task: BenchTask, device: str | None) -> Settings:
    bench_method, options = BENCH_METHODS[run.method], run.options
    is_prompted = bench_method.method in VARIANTS and VARIANTS[bench_method.method].has_blank
    phrases = options.get("phrases")
    if phrases is None and task.phrases:
        phrases = dict(zip(task.classes or (), task.phrases, strict=True))
    if phrases and options["hide_names"] and not task.span:
        phrases = {str(index): phrases[name] for index, name in enumerate(sorted(phrases))}
    return Settings(
        # An open answer takes the place of the phrases that `manual` needs.
        method="autoseq"
        if task.open_answer and bench_method.method == "manual"
        else bench_method.method,
        preset=options["preset"],
        model=options["model"],
        search_model=options["search_model"],
        template=task.template if is_prompted else None,
        phrases=phrases,
        device=device,
        seed=options.get("seed", run.split),
        without=bench_method.without,
        most_steps=options.get("steps"),
    )


def _examples(
    task: BenchTask, split: Split, hide_names: bool
) -> tuple[examples.Examples, examples.Examples | None]:
    fields = examples.Fields(tuple(task.names(split.train.records[0])))
    classes = sorted(set(split.train.labels))

    def convert(rows: Rows) -> examples.Examples:
        if task.span:
            values, span = list(map(float, rows.labels)), examples.Span(*task.span)
            return examples.rated_examples(fields, rows.texts, values, span)
        known = examples.known_examples(fields, rows.texts, list(rows.labels), list(classes))
        return replace(known, classes=list(range(len(classes)))) if hide_names else known

    return convert(split.train), convert(split.dev) if split.dev.labels else None


def _classes(split: Split) -> tuple[list[str], np.ndarray]:
    classes = sorted(set(split.train.labels))
    return classes, np.array([classes.index(label) for label in split.test.labels])


def _class_metrics(task: BenchTask, split: Split, probabilities: np.ndarray) -> Measured:
    classes, targets = _classes(split)
    predicted = [classes[index] for index in probabilities.argmax(1)]
    score = class_score(task, predicted, split.test.labels)
    return classification_metrics(probabilities, targets) | {"score": score}


def _record(model: Model, names: list[Any]) -> Measured:
    summary = model.summary

    def leaders(key: str) -> dict[str, str]:
        found = zip(names, summary.candidates, strict=False)
        return {name: max(kept, key=lambda c: c[key])["phrase"] for name, kept in found if kept}

    return {
        "phrases": dict(zip(names, model.phrase_by_class.values(), strict=True)),
        "found": {"before": leaders("score"), "after": leaders("contrastive")},
        "estimate": summary.estimate,
        "parts": summary.parts,
        "pool_rows": summary.pool_rows,
        "rows_per_second": model.rows_per_second,
        "model": summary.base_model,
        "revision": summary.base_revision,
    }


@contextmanager
def _timed(measured: Measured, name: str) -> Iterator[None]:
    """Processor time too, which shows whether something else had the cores meanwhile."""
    started, cpu_started = time.perf_counter(), time.process_time()
    yield
    measured[f"{name}_seconds"] = round(time.perf_counter() - started, 2)
    measured[f"{name}_cpu_seconds"] = round(time.process_time() - cpu_started, 2)
