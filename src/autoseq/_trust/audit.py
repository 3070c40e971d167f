"""Labels that deserve a second look."""

from collections import defaultdict
from typing import Any

import numpy as np

from autoseq._data.cells import folded
from autoseq._model.blend import softmax
from autoseq._model.classifier import Classifier

# A row is suspect if another class is this many times as likely as its own.
SUSPECT_ODDS = 1.5
# Two classes are confused if this share of their rows, and this many, go to each other.
CONFUSED_SHARE, CONFUSED_ROWS = 0.25, 3

Finding = dict[str, Any]


def audit(model: Classifier) -> dict[str, list[Finding]]:
    return {"suspects": suspects(model), "conflicts": conflicts(model), "confused": confused(model)}


def suspects(model: Classifier) -> list[Finding]:
    """The most doubtful first."""
    held, rows = model.held_out, np.arange(len(model.held_out.labels))
    # Whether a label is wrong does not depend on how common its class is in new data.
    probabilities = softmax(held.logits - np.log(model.summary.class_shares))
    odds = probabilities.max(1) / np.maximum(probabilities[rows, held.labels], 1e-300)
    return [
        {
            **labelled_row(
                model, int(held.rows[row]), int(held.numbers[row]), int(held.labels[row])
            ),
            "likelier": model.classes[probabilities[row].argmax()],
            "confidence": round(float(probabilities[row].max()), 4),
        }
        for row in np.argsort(-odds, kind="stable")
        if odds[row] >= SUSPECT_ODDS
    ]


def conflicts(model: Classifier) -> list[Finding]:
    """Texts that come more than once, with different labels."""
    if (kept := model.kept) is None:
        return []
    places = defaultdict(list)
    for place, text in enumerate(kept.texts):
        places[tuple(map(folded, text))].append(place)
    return [
        {
            "rows": [
                labelled_row(model, place, kept.numbers[place], kept.labels[place])
                for place in group
            ]
        }
        for group in places.values()
        if len({kept.labels[place] for place in group}) > 1
    ]


def confused(model: Classifier) -> list[Finding]:
    held = model.held_out
    guesses = (held.logits - np.log(model.summary.class_shares)).argmax(1)
    counts = confusion_matrix(held.labels, guesses, len(model.classes))
    swapped, sizes = np.triu(counts + counts.T, 1), counts.sum(1)
    shares = swapped / np.maximum(sizes[:, None] + sizes, 1)
    pairs = np.argwhere((shares >= CONFUSED_SHARE) & (swapped >= CONFUSED_ROWS))
    return [
        {"classes": [model.classes[a], model.classes[b]], "share": round(float(shares[a, b]), 4)}
        for a, b in sorted(pairs.tolist(), key=lambda pair: -shares[pair[0], pair[1]])
    ]


def confusion_matrix(labels: np.ndarray, guesses: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(labels * classes + guesses, minlength=classes**2).reshape(classes, classes)


def labelled_row(model: Classifier, place: int, number: int, label: int) -> Finding:
    return {
        "table": "training" if place < model.summary.training_rows else "dev",
        "row": number,
        "text": model.kept and " | ".join(model.kept.texts[place]),
        "label": model.classes[label],
    }
