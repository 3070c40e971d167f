"""Models fitted in the ways that users fit them, stored as their logits on a table.

The benchmarks of counts and promises resample these, and so need no network.
"""

import random
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autoseq._core.progress import Progress
from autoseq._data.examples import Codebook, Fields, Selection, known_examples
from autoseq._model.model import Model
from autoseq._training.fitting import fit_model
from autoseq._training.job import plan_job
from autoseq._training.settings import Settings
from autoseq._workflows.suggest import suggest_rows
from samples import rows_of

# A number after the colon takes that set of eight classes.
DESIGN_TASKS = "banking77:0", "cr", "trec", "stance_feminist", "counterfactual"
CHECK_TASKS = "banking77:1", "subj", "sms_spam", "emotion", "stackoverflow", "csabstruct"
WAYS = "8 a class", "64 random", "80 picked", "no labels"
TABLE_ROWS, SEEDS = 600, range(4)


@dataclass(frozen=True)
class Fitted:
    held_logits: np.ndarray
    held_labels: np.ndarray
    class_shares: np.ndarray
    prior_shares: np.ndarray
    table_logits: np.ndarray
    table_labels: np.ndarray
    labelled: np.ndarray  # true for the table's rows that the model learnt from


def each_fit(data: Path, work: Path, tasks: tuple[str, ...]) -> Iterator[tuple[str, str, Fitted]]:
    """Each task, way of labelling and model. Fits are kept in `work`, so a stopped run resumes."""
    work.mkdir(parents=True, exist_ok=True)
    for task in tasks:
        for way in WAYS:
            # With no labels, every seed gives the same model.
            for seed in SEEDS[:1] if way == "no labels" else SEEDS:
                file = work / f"{task.replace(':', '-')}-{way}-{seed}.npz"
                if not file.exists():
                    print(f"Fitting {file.stem}", file=sys.stderr, flush=True)
                    with warnings.catch_warnings(action="ignore"):
                        np.savez(file, **vars(_fitted(*_table(data, task), way, seed)))
                yield task, way, Fitted(**np.load(file))


def _table(data: Path, task: str) -> tuple[list[tuple[str, ...]], list[str]]:
    name, _, part = task.partition(":")
    rows = dict(zip(*rows_of(data / name, "train"), strict=True))
    if part:
        rows |= dict(zip(*rows_of(data / name, "test"), strict=True))
        classes = random.Random(0).sample(sorted(set(rows.values())), 77)[8 * int(part) :][:8]
        rows = {text: label for text, label in rows.items() if label in classes}
    return [(text,) for text in rows][:TABLE_ROWS], list(rows.values())[:TABLE_ROWS]


def _fitted(texts: list[tuple[str, ...]], labels: list[str], way: str, seed: int) -> Fitted:
    classes = sorted(set(labels))
    order = random.Random(seed).sample(range(len(texts)), len(texts))

    def fit(rows: list[int], random_rows: list[int] | None = None, pool: bool = True) -> Model:
        known = [labels[row] for row in rows]
        train = known_examples(Fields(("text",)), [texts[row] for row in rows], known, classes)
        if random_rows:
            chosen = [Selection.RANDOM if row in random_rows else Selection.PICKED for row in rows]
            train = replace(train, selections=chosen)
        rest = [texts[row] for row in order if row not in rows] if pool else []
        codebook = None if set(known) == set(classes) else Codebook(classes, {})
        job = plan_job(Settings("encoder", seed=seed), train, None, Progress(), rest, codebook)
        return fit_model(job)

    rows, random_rows = [], None
    if way == "8 a class":
        rows = [row for name in classes for row in [r for r in order if labels[r] == name][:8]]
    elif way == "64 random":
        rows = order[:64]
    elif way == "80 picked":
        # As in the labelling page, a third of the labels are for random rows.
        rows, random_rows = order[:26], order[:26]
        for _ in range(3):
            rest = [row for row in order if row not in rows]
            model = fit(rows, random_rows, pool=False)
            rows += suggest_rows(model, rest, texts.__getitem__, 18, seed, Progress())
    model = fit(rows, random_rows)
    return Fitted(
        model.held_out.judged.logits,
        model.held_out.judged.labels,
        np.array(model.summary.class_shares),
        np.array(model.summary.prior_shares),
        model.predict_quietly(texts).logits,
        np.array([classes.index(label) for label in labels]),
        np.isin(np.arange(len(texts)), rows),
    )
