"""Methods side by side on one labelled table, by cross-validation."""

import random
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autoseq._bench.peers import PEERS
from autoseq._bench.splits import Rows
from autoseq._core.errors import AutoSeqError, AutoSeqWarning, counted, listing, option
from autoseq._core.progress import Progress
from autoseq._data.examples import Examples, Text
from autoseq._data.files import read_training
from autoseq._data.source import Source
from autoseq._model.estimates import CONFIDENCE, HELD_OUT_ROW_WORTH, RESAMPLES, wilson_interval
from autoseq._model.metrics import f1_scores, regression_metrics
from autoseq._model.tasks import Task, task_of
from autoseq._tables.cells import folded
from autoseq._training.fitting import fit_model
from autoseq._training.job import Job, plan_job
from autoseq._training.methods import METHODS
from autoseq._training.settings import Settings
from autoseq._workflows.fit import TrainingTables, plan_with_rows

DEFAULT_METHOD = "auto"
FOLDS, LEAST_ROWS, TEST_ROWS = 5, 10, 500

# From the training rows and the test texts to a class matrix of booleans, or to numbers.
Learner = Callable[[Examples, list[Text]], np.ndarray]


def compare_methods(
    source: Source,
    methods: Sequence[str],
    settings: Settings,
    progress: Progress,
    test_rows: int = TEST_ROWS,
    per_class: int | None = None,
) -> dict[str, Any]:
    """Score each method, and its paired difference from the default one, on the same rows.

    `per_class` limits the rows that a method learns from. Blank rows are the pool, as in `fit`.
    """
    examples = read_training(source)
    task = task_of(examples)
    methods = methods or ["encoder", *(["tfidf"] if task.one_label else [])]
    job = plan_with_rows(TrainingTables(source), examples, None, settings, Progress())
    learners = {name: _learner(name, job) for name in (DEFAULT_METHOD, *methods)}
    folds = _folds(examples, settings.seed, test_rows, per_class)
    scored = [row for _, test in folds for row in test]
    if len(scored) < min(LEAST_ROWS, test_rows):
        raise AutoSeqError(
            f"{source.path} has only {counted(len(scored), 'row')} that can be held out, too few "
            "to compare methods. Label at least 8 different texts of each class."
        )

    answers = {}
    for name, learner in learners.items():
        parts = []
        with progress.stage(f"Testing {name}", len(folds)) as advance, warnings.catch_warnings():
            # Each fold would repeat them, about rows that the user did not choose.
            warnings.simplefilter("ignore", AutoSeqWarning)
            for train, test in folds:
                parts.append(learner(_take(examples, train), _take(examples, test).texts))
                advance(1)
        answers[name] = np.concatenate(parts)
    test_set = _take(examples, scored)
    truth = task.targets(test_set) == 1 if task.has_classes else np.array(test_set.targets)
    # Rows that trained each other's models count for less than independent ones.
    worth = HELD_OUT_ROW_WORTH if len(folds) > 1 else 1
    return {
        "metric": "accuracy" if task.one_label else "micro_f1" if task.has_classes else "pearson",
        "rows": len(scored),
        "folds": len(folds),
        "training_rows": round(float(np.mean([len(train) for train, _ in folds]))),
        "methods": {
            name: paired_scores(task, found, answers[DEFAULT_METHOD], truth, worth)
            for name, found in answers.items()
        },
    }


def paired_scores(
    task: Task, answers: np.ndarray, default: np.ndarray, truth: np.ndarray, row_worth: float
) -> dict[str, float]:
    """The `score`, and its `difference` from the default's with a paired bootstrap interval."""

    def score(found: np.ndarray, rows: Any = slice(None)) -> float:
        if task.has_classes:  # with one label a row, micro-F1 is the accuracy
            return float(f1_scores(found[rows].ravel(), truth[rows].ravel()))
        return regression_metrics(found[rows], truth[rows])["pearson"]

    rng, size = np.random.default_rng(0), max(2, round(row_worth * len(truth)))
    samples = rng.integers(len(truth), size=(RESAMPLES, size))
    resampled = [score(answers, rows) - score(default, rows) for rows in samples]
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
    difference = score(answers) - score(default)
    # Methods that agree on these rows may still differ on as many as the sample could miss.
    unseen = 0 if answers is default else wilson_interval(0, size)[1]
    figures = {
        "score": score(answers),
        "difference": difference,
        "low": min(low, difference - unseen),
        "high": max(high, difference + unseen),
    }
    if task.has_classes:
        figures["macro_f1"] = float(f1_scores(answers, truth)[truth.any(0)].mean())
    return {key: round(value, 4) for key, value in figures.items()}


def _learner(name: str, job: Job) -> Learner:
    """Refuses a method that cannot run, before any other has spent time."""
    if name in PEERS:
        return _peer(name, job)
    method, _, preset = name.partition(":")
    if method not in METHODS:
        known = ", ".join([*METHODS, *PEERS])
        raise AutoSeqError(f"{option('method')} needs one of {known}, not {listing([name])}.")
    given = job.settings
    models = {key: getattr(given, key) for key in ("model", "search_model")}
    models = {key: value for key, value in models.items() if key in METHODS[method].settings}
    settings = Settings(
        method, preset or given.preset, device=given.device, seed=given.seed, **models
    )
    pool = job.pool if METHODS[method].frozen else []
    plan_job(settings, job.train, None, Progress())

    def learn(train: Examples, texts: list[Text]) -> np.ndarray:
        model = fit_model(plan_job(settings, train, None, Progress(), pool))
        found = model.predict_quietly(texts)
        if job.task.has_classes:
            return found.decisions()
        return np.array(model.task.answers(found.probabilities))

    return learn


def _peer(name: str, job: Job) -> Learner:
    if not job.task.one_label:
        raise AutoSeqError(f"{name} runs only where each row has one class. Leave it out.")
    PEERS[name].import_library()

    def learn(train: Examples, texts: list[Text]) -> np.ndarray:
        # A peer orders its columns by the labels as strings.
        rows = Rows(train.texts, [f"{label:06}" for label in train.labels])
        return job.task.decisions(PEERS[name].fit(rows, job.seed, job.settings.device)(texts))

    return learn


def _folds(
    examples: Examples, seed: int, test_rows: int, per_class: int | None
) -> list[tuple[list[int], list[int]]]:
    """Stratified training and test rows, for as many folds as it takes to test `test_rows`.

    A repeated text is tested once, and never in a fold that trains on it.
    """
    rng, keys = random.Random(seed), [tuple(map(folded, text)) for text in examples.texts]
    order = rng.sample(range(len(examples)), len(examples))
    by_class: dict[int, list[int]] = {}
    for row in {keys[row]: row for row in order}.values():
        by_class.setdefault(examples.labels[row], []).append(row)
    # A class's only text always trains, so that every fold knows every class.
    testable = [row for rows in by_class.values() if len(rows) > 1 for row in rows]
    folds = []
    for fold in range(FOLDS):
        rows = testable[fold::FOLDS]
        if test := rng.sample(rows, min(len(rows), test_rows)):
            tested = {keys[row] for row in test}
            train: dict[int, list[int]] = {}
            for row in order:
                if keys[row] not in tested:
                    train.setdefault(examples.labels[row], []).append(row)
            folds.append((sorted(row for rows in train.values() for row in rows[:per_class]), test))
            test_rows -= len(test)
    return folds


def _take(examples: Examples, rows: list[int]) -> Examples:
    texts, targets = [examples.texts[row] for row in rows], [examples.targets[row] for row in rows]
    return replace(examples, texts=texts, targets=targets, numbers=None, selections=None, checks=())
