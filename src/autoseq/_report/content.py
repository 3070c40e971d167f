"""What the report says, apart from how it looks."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoseq._core.progress import Progress
from autoseq._data.cells import as_text
from autoseq._data.examples import Examples, Text
from autoseq._data.files import sample
from autoseq._model.likeness import directions
from autoseq._model.metrics import CALIBRATION_BINS, calibration_error, confidence_bins
from autoseq._model.model import Model
from autoseq._model.summary import PART_NAMES
from autoseq._model.tasks import softmax
from autoseq._trust.acceptance import PRECISIONS, Curve, acceptance_rule
from autoseq._trust.audit import audit, confusion_matrix, labelled_row
from autoseq._trust.estimate import estimate_accuracy, row_weights

MISTAKES, NEIGHBOURS, CANDIDATES = 8, 2, 5
MATRIX_CLASSES = 12
NEIGHBOUR_ROWS = 5000


@dataclass(frozen=True)
class Scored:
    """The rows that the charts and the mistakes come from: test rows, or else held-out ones."""

    probabilities: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    numbers: list[int]
    texts: list[Text] | None
    # Places among the kept rows, for held-out rows.
    places: list[int] | None

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(1)

    @property
    def right(self) -> np.ndarray:
        return self.probabilities.argmax(1) == self.labels


def report_content(model: Model, test: Examples | None, progress: Progress) -> dict[str, Any]:
    scored = _test_rows(model, test, progress) if test else _held_out_rows(model)
    summary, names = model.summary, [as_text(name) for name in model.classes]
    phrases = dict(zip(names, summary.phrases, strict=True))
    content: dict[str, Any] = {
        "summary": summary,
        "fields": model.fields.names,
        "guessing": max(summary.class_shares),
        "classes": [_class(model, place) for place in range(len(names))],
        "phrases_file": json.dumps(phrases, indent=2, ensure_ascii=False),
        "parts": {PART_NAMES[part]: share for part, share in summary.parts.items()},
        "audit": audit(model),
        "holds_text": model.kept is not None,
        "judged": len(model.held_out.labels),
        "rows": len(scored.labels),
        "test": test and estimate_accuracy(scored.right, scored.labels, np.bincount(scored.labels)),
    }
    if not len(scored.labels):
        return content
    return content | {
        "ece": calibration_error(scored.confidence, scored.right),
        "reliability": _reliability(scored),
        "curve": Curve.of(scored.confidence, scored.right, scored.weights),
        "rules": [_rule(model, scored, precision) for precision in PRECISIONS],
        "matrix": _matrix(scored, names),
        "mistakes": _mistakes(model, scored),
    }


def _test_rows(model: Model, test: Examples, progress: Progress) -> Scored:
    with progress.stage("Scoring the test rows", len(test)) as advance:
        probabilities = model.predict(test.texts, advance).probabilities
    weights = np.full(len(test), 1 / len(test))
    return Scored(probabilities, np.array(test.labels), weights, test.row_numbers, test.texts, None)


def _held_out_rows(model: Model) -> Scored:
    held, places = model.held_out, model.held_out.rows.tolist()
    texts = [model.kept.texts[place] for place in places] if model.kept else None
    weights = row_weights(held.labels, model.summary.class_shares)
    return Scored(softmax(held.logits), held.labels, weights, held.numbers.tolist(), texts, places)


def _class(model: Model, place: int) -> dict[str, Any]:
    found = model.summary.candidates[place] if model.summary.candidates else []
    after = sorted(found, key=lambda candidate: -candidate["contrastive"])
    phrase = model.summary.phrases[place]
    return {
        "name": as_text(model.classes[place]),
        "phrase": phrase,
        "share": model.summary.class_shares[place],
        "runners_up": [other["phrase"] for other in after if other["phrase"] != phrase][:3],
        "ranked": list(zip(found, after, strict=True))[:CANDIDATES],
    }


def _reliability(scored: Scored) -> list[dict[str, float]]:
    bins = confidence_bins(scored.confidence)
    return [
        {
            "confidence": float(scored.confidence[inside].mean()),
            "accuracy": float(scored.right[inside].mean()),
            "rows": int(inside.sum()),
        }
        for place in range(CALIBRATION_BINS)
        if (inside := bins == place).any()
    ]


def _rule(model: Model, scored: Scored, precision: float) -> dict[str, Any]:
    rule = acceptance_rule(model, precision)
    accepted = scored.weights * (scored.confidence >= rule.threshold)
    coverage = float(accepted.sum())
    reached = float(accepted @ scored.right) / coverage if coverage else None
    return {"rule": rule, "coverage": coverage, "reached": reached}


def _matrix(scored: Scored, names: list[str]) -> dict[str, Any]:
    """With many classes, those with the most mistakes to and from them."""
    counts = confusion_matrix(scored.labels, scored.probabilities.argmax(1), len(names))
    mistakes = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MATRIX_CLASSES])
    rows = [
        {"name": names[c], "counts": counts[c, shown].tolist(), "total": int(counts[c].sum())}
        for c in shown
    ]
    return {"rows": rows, "is_whole": len(shown) == len(names)}


def _mistakes(model: Model, scored: Scored) -> list[dict[str, Any]]:
    wrong = np.flatnonzero(~scored.right)
    worst = wrong[np.argsort(-scored.confidence[wrong], kind="stable")[:MISTAKES]].tolist()
    return [
        {
            "row": scored.numbers[row],
            "text": scored.texts and " | ".join(scored.texts[row]),
            "label": model.classes[scored.labels[row]],
            "prediction": model.classes[scored.probabilities[row].argmax()],
            "confidence": float(scored.confidence[row]),
            "neighbours": neighbours,
        }
        for row, neighbours in zip(worst, _neighbours(model, scored, worst), strict=True)
    ]


def _neighbours(model: Model, scored: Scored, rows: list[int]) -> list[list[dict[str, Any]]]:
    kept = model.kept
    if kept is None or scored.texts is None or not rows:
        return [[] for _ in rows]
    places = sample(range(model.summary.training_rows), NEIGHBOUR_ROWS, 0)
    points = directions(model, [scored.texts[r] for r in rows] + [kept.texts[p] for p in places])
    found = []
    for row, likeness in zip(rows, points[: len(rows)] @ points[len(rows) :].T, strict=True):
        nearest = [places[index] for index in np.argsort(-likeness)[: NEIGHBOURS + 1]]
        itself = scored.places and scored.places[row]
        others = [place for place in nearest if place != itself][:NEIGHBOURS]
        found.append([labelled_row(model, p, kept.numbers[p], kept.label_sets[p]) for p in others])
    return found
