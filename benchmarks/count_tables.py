"""Tables with known shares for the benchmark of `count`, and real models' answers to them.

A model is fitted once on a task's rows. A table resamples the rows that it did not learn from, and
the model's stored answers are replayed, so the rest of `count` runs as it does for a user.
"""

import random
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from autoseq import AutoSeqClassifier
from autoseq._data.examples import Check, Text
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._workflows.count.tables import CountedRows
from samples import drawn, rows_of

# A number after the colon takes that set of eight classes.
DESIGN_TASKS = "banking77:0", "cr", "trec", "counterfactual"
CHECK_TASKS = "banking77:1", "subj", "sms_spam", "emotion", "stackoverflow", "csabstruct"
MULTI_LABEL_TASK = "restaurant_aspects"
TASK_ROWS, LABELS_A_CLASS, MULTI_LABELS, SEEDS = 900, 16, 96, range(2)


@dataclass(frozen=True)
class Replayed(Model):
    """A text is the number of a stored row, and then anything that makes it distinct."""

    stored: Any = field(default=None)

    def predict_quietly(self, texts: Sequence[Text], *_: Any, **__: Any) -> Predictions:
        return self.stored[[int(text[0].partition(" ")[0]) for text in texts]]


@dataclass(frozen=True)
class World:
    model: Replayed
    truth: np.ndarray  # [stored rows, classes]

    @property
    def is_right(self) -> np.ndarray:
        return (self.model.stored.decisions() == self.truth).all(1)

    def odds(self, shares: np.ndarray) -> np.ndarray:
        """Each stored row's chance, in a population that favours the classes in these ratios."""
        odds = self.truth @ (shares / self.truth.sum(0)) / np.maximum(1, self.truth.sum(1))
        return odds / odds.sum()

    def table(
        self, rows: np.ndarray, answered: Sequence[int] = (), checks: Sequence[int] = ()
    ) -> CountedRows:
        """These stored rows, as `fill` left them and a person then `answered` some of them."""
        texts, classes = (
            [(f"{row} {n}",) for n, row in enumerate(rows.tolist())],
            self.model.classes,
        )
        labels = {n: [classes[c] for c in np.flatnonzero(self.truth[rows[n]])] for n in answered}
        chance = len(checks) / len(rows)
        drawn_rows = {
            n: Check(texts[n], "a", order, chance, n if n in labels else None)
            for order, n in enumerate(checks)
        }
        frames = {"a": list(range(len(rows)))} if checks else {}
        return CountedRows("table", texts, list(range(len(rows))), labels, drawn_rows, frames)


@cache
def world(data: Path, task: str, seed: int) -> World:
    texts, labels = _task_rows(data, task)
    several = task == MULTI_LABEL_TASK
    if several:
        train, known, rest = drawn(texts, labels, seed, MULTI_LABELS)
    else:
        train, known, rest = drawn(texts, labels, seed, LABELS_A_CLASS, each=True)
    with warnings.catch_warnings(action="ignore"):
        estimator = AutoSeqClassifier(method="encoder", random_state=seed)
        model = estimator.fit(train, known, pool=rest)._fitted()
    label_of = dict(zip(texts, labels, strict=True))
    sets = [label_of[text] if several else [label_of[text]] for text in rest]
    stored = model.predict_quietly([(text,) for text in rest])
    parts = {
        part.name: getattr(replace(model, reference=None), part.name) for part in fields(model)
    }
    truth = np.array([[name in found for name in model.classes] for found in sets])
    return World(Replayed(**parts, stored=stored), truth)


def _task_rows(data: Path, task: str) -> tuple[list[str], list[Any]]:
    name, _, part = task.partition(":")
    rows = dict(zip(*rows_of(data / name, "train"), strict=True))
    if part:
        rows |= dict(zip(*rows_of(data / name, "test"), strict=True))
        classes = random.Random(0).sample(sorted(set(rows.values())), 77)[8 * int(part) :][:8]
        rows = {text: label for text, label in rows.items() if label in classes}
    kept = list(rows.items())[:TASK_ROWS]
    if task != MULTI_LABEL_TASK:
        # A class needs rows to resample besides those that are learnt from.
        sizes = Counter(label for _, label in kept)
        kept = [(text, label) for text, label in kept if sizes[label] >= 2 * LABELS_A_CLASS]
    return [text for text, _ in kept], [label for _, label in kept]
