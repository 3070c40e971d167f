"""Labels that deserve a second look."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import metrics

from autoseq._model.model import Model, only_classifiers
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import Task

# A row is suspect if another class is this many times as likely as its own.
SUSPECT_ODDS = 1.5
# With several labels a row, there are many chances of a near miss, so it takes more.
SUSPECT_LABEL_ODDS = 4
# Two classes are confused if this share of their rows, and this many, go to each other.
CONFUSED_SHARE, CONFUSED_ROWS = 0.25, 3

Finding = dict[str, Any]


def audit(model: Model) -> dict[str, list[Finding]]:
    """Return the `suspects`, `conflicts` and `confused` classes of a classifier's labels."""
    only_classifiers(model.task, "An audit")
    return {"suspects": suspects(model), "conflicts": conflicts(model), "confused": confused(model)}


def suspects(model: Model) -> list[Finding]:
    """Labelled rows that look like another class, the most confident finding first."""
    held = model.held_out
    return [
        {
            **labelled_row(
                model, int(held.rows[row]), int(held.numbers[row]), held.targets[row].nonzero()[0]
            ),
            "likelier": likelier,
            "confidence": round(confidence, 4),
        }
        for row, likelier, confidence in doubts(model.task, held, model.summary.prior_shares)
    ]


def doubts(task: Task, held: HeldOut, shares: Sequence[float]) -> list[tuple[int, Any, float]]:
    """Indices in `held`, each with the answer that it looks like and how sure that is."""
    probabilities = task.probabilities(held.logits)
    if task.several_labels:
        confidence = np.abs(probabilities - held.targets).max(1)
        is_suspect = confidence >= SUSPECT_LABEL_ODDS / (1 + SUSPECT_LABEL_ODDS)
    else:
        # Whether a label is wrong does not depend on how common its class is in new data.
        evidence, confidence = held.logits - np.log(shares), probabilities.max(1)
        lead = evidence.max(1) - (evidence * held.targets).sum(1)
        is_suspect = (lead >= np.log(SUSPECT_ODDS)) & ~task.agree(probabilities, held.targets)
    answers, order = task.answers(probabilities), np.argsort(-confidence, kind="stable").tolist()
    return [(row, answers[row], float(confidence[row])) for row in order if is_suspect[row]]


def conflicts(model: Model) -> list[Finding]:
    """Texts that come more than once, with different labels."""
    if (rows := model.digests) is None:
        return []
    return [
        {"rows": [labelled_row(model, r, rows.numbers[r], rows.label_sets[r]) for r in group]}
        for group in rows.rows_by_digest.values()
        if len({tuple(rows.label_sets[row]) for row in group}) > 1
    ]


def confused(model: Model) -> list[Finding]:
    """Labels that may all apply at once do not compete, and so are never confused."""
    held = model.held_out
    if model.task.several_labels or not len(held):
        return []
    counts = confusion_matrix(held.labels, held.logits.argmax(1), len(model.classes))
    return confused_pairs(counts, model.classes)


def confused_pairs(counts: np.ndarray, classes: Sequence[Any]) -> list[Finding]:
    swapped, sizes = np.triu(counts + counts.T, 1), counts.sum(1)
    shares = swapped / np.maximum(sizes[:, None] + sizes, 1)
    pairs = np.argwhere((shares >= CONFUSED_SHARE) & (swapped >= CONFUSED_ROWS))
    return [
        {"classes": [classes[a], classes[b]], "share": round(float(shares[a, b]), 4)}
        for a, b in sorted(pairs.tolist(), key=lambda pair: -shares[pair[0], pair[1]])
    ]


def confusion_matrix(labels: np.ndarray, guesses: np.ndarray, classes: int) -> np.ndarray:
    return metrics.confusion_matrix(labels, guesses, labels=np.arange(classes))


def labelled_row(model: Model, row: int, number: int, labels: Sequence[int] | Any) -> Finding:
    names = [model.classes[label] for label in labels]
    return {
        "table": "training" if row < model.summary.training_rows else "dev",
        "row": number,
        "text": (model.kept and " | ".join(model.kept.texts[row])) or None,
        "label": names if model.task.several_labels else names[0],
    }
