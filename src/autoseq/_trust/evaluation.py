"""A model's or a coder's answers against the true ones, overall and for each class."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, product
from typing import Any

import numpy as np

from autoseq._data.examples import Examples, Label
from autoseq._model.estimates import CONFIDENCE, f1_interval, wilson_interval
from autoseq._model.metrics import f1_scores
from autoseq._model.predictions import Predictions
from autoseq._trust.agreement import class_kappa, interval_agreement, nominal_agreement


def evaluation(
    predictions: Predictions,
    examples: Examples,
    other: Label | None = None,
    level: float = CONFIDENCE,
) -> dict[str, Any]:
    """The task's metrics, agreement and each class's figures, with intervals at `level`.

    An `other` that is no class of the model must be the last of the examples' classes.
    """
    task, chosen = predictions.task, predictions.decisions(other)
    result: dict[str, Any] = task.metrics(predictions.probabilities, chosen, examples)
    result |= {"rows": len(examples), "level": level}
    if not task.has_classes:
        answers = np.array(task.answers(predictions.probabilities))
        return result | interval_agreement(answers, np.array(examples.targets), level)
    return result | comparison(chosen, task.targets(examples) == 1, examples.classes, level)


def comparison(
    chosen: np.ndarray, truth: np.ndarray, classes: Sequence[Label], level: float
) -> dict[str, Any]:
    """Compare two [rows, classes] of booleans, with `truth` as the reference."""
    right = int((chosen == truth).all(1).sum())
    low, high = wilson_interval(right, len(truth), level)
    return {
        "accuracy": right / len(truth),
        "accuracy_low": low,
        "accuracy_high": high,
        **nominal_agreement(chosen, truth, level),
        "classes": {
            name: class_figures(given, true, level) | class_kappa(given, true, level)
            for name, given, true in zip(classes, chosen.T, truth.T, strict=True)
        },
    }


def confusions(
    chosen: np.ndarray, truth: np.ndarray, classes: Sequence[Label], most: int
) -> list[dict[str, Any]]:
    """The commonest swaps of the reference's `label` for another class, which is `with`.

    Where a row has several labels, one may also be dropped or added. The other side is then None.
    """
    counts = Counter[tuple[Label | None, Label | None]]()
    for row in np.flatnonzero((chosen != truth).any(1)):
        dropped: list[Label | None] = [*compress(classes, truth[row] & ~chosen[row])]
        added: list[Label | None] = [*compress(classes, chosen[row] & ~truth[row])]
        counts.update(product(dropped or [None], added or [None]))
    return [
        {"label": label, "with": answer, "rows": rows}
        for (label, answer), rows in counts.most_common(most)
    ]


def class_figures(
    chosen: np.ndarray, truth: np.ndarray, level: float = CONFIDENCE
) -> dict[str, float]:
    """Precision, recall and F1 with intervals. A figure from no rows is 0, between 0 and 1."""
    hits, predicted, rows = int((chosen & truth).sum()), int(chosen.sum()), int(truth.sum())
    figures = {
        "precision": (hits / max(1, predicted), *wilson_interval(hits, predicted, level)),
        "recall": (hits / max(1, rows), *wilson_interval(hits, rows, level)),
        "f1": (float(f1_scores(chosen, truth)), *f1_interval(chosen, truth, level)),
    }
    return {
        name + suffix: value
        for name, values in figures.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    } | {"rows": rows}
