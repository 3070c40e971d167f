"""What the report says, apart from how it looks."""

import json
from typing import Any

import numpy as np

from autoseq._model.basis import Estimate, figure_in_words
from autoseq._model.metrics import CALIBRATION_BINS, calibration_error, confidence_bins
from autoseq._model.model import Model
from autoseq._model.summary import PART_NAMES, reranked
from autoseq._tables.cells import as_text
from autoseq._training.methods import methods_taking
from autoseq._trust.acceptance import PRECISIONS, Curve
from autoseq._trust.audit import Finding, audit
from autoseq._trust.evaluation import class_figures
from autoseq._web.report.methods import methods_of
from autoseq._web.report.mistakes import SHOWN_MISTAKES, surest_mistakes
from autoseq._web.report.promises import promise_of
from autoseq._web.report.scored import Scored

CANDIDATES, MATRIX_CLASSES, SWAPS, CURVE_POINTS = 5, 12, 5, 200
# Test rows contradict the estimate if their whole interval lies this far below it.
CONTRADICTION = 0.05


def report_content(model: Model, scored: Scored | None) -> dict[str, Any]:
    summary, names = model.summary, [as_text(name) for name in model.classes]
    phrases = dict(zip(names, summary.phrases, strict=True))
    estimate, kept = _score(summary.estimate), model.kept
    relabelled = [kept.numbers[row] for row in kept.relabelled] if kept else []
    content: dict[str, Any] = {
        "summary": summary,
        "fields": model.fields,
        "multi_label": model.task.several_labels,
        "classes": [_class(model, index) for index in range(len(names))],
        "takes_phrases": summary.method in methods_taking("phrases"),
        "phrases_file": json.dumps(phrases, indent=2, ensure_ascii=False),
        "parts": {PART_NAMES.get(part, part): share for part, share in summary.parts.items()},
        "audit": _still_open(audit(model), relabelled),
        "relabelled": relabelled,
        "methods": methods_of(model),
        "holds_text": model.kept is not None,
        "judged": len(model.held_out),
        "estimate": estimate,
        "figure": summary.estimate and figure_in_words(summary.estimate),
        "score": estimate,
        "rows": 0,
        "is_test": False,
        "contradicted": False,
    }
    if scored is None:
        return content
    content |= _findings(model, scored)
    if scored.is_test and (test := _score(test_score := scored.score())):
        content["methods"] = methods_of(model, test_score, len(scored))
        floor = max(estimate["low"], estimate["value"] - CONTRADICTION) if estimate else 0
        content |= {"score": test, "is_test": True, "contradicted": test["high"] < floor}
    return content


def _still_open(found: dict[str, list[Finding]], relabelled: list[int]) -> dict[str, list[Finding]]:
    """Leave out the findings on training rows whose labels the user has changed since."""

    def is_open(row: Finding) -> bool:
        return row["table"] != "training" or row["row"] not in relabelled

    return found | {
        "suspects": list(filter(is_open, found["suspects"])),
        "conflicts": [group for group in found["conflicts"] if all(map(is_open, group["rows"]))],
    }


def _findings(model: Model, scored: Scored) -> dict[str, Any]:
    predictions, answered = scored.predictions, scored.confidence > 0
    confidence, right = scored.confidence[answered], scored.right[answered]
    acceptable = np.where(predictions.unclassifiable, 0, scored.confidence)
    figures = [
        {"name": name, **class_figures(scored.chosen[:, index], scored.truth[:, index])}
        for index, name in enumerate(scored.classes)
    ]
    return {
        "rows": len(scored),
        "guessing": float((scored.weights @ scored.truth).max()),
        "unreadable": int(predictions.unreadable.sum()),
        "unfamiliar": int(predictions.unfamiliar.sum()),
        "other": scored.other,
        "ece": calibration_error(confidence, right) if answered.any() else None,
        "reliability": _reliability(confidence, right),
        "curve": _thinned(Curve.of(acceptable, scored.right, scored.weights)),
        "promises": [promise_of(model, scored, precision) for precision in PRECISIONS],
        "figures": sorted(figures, key=lambda row: (not row["rows"], row["f1"])),
        "matrix": None if scored.is_multi_label else _matrix(scored),
        "swaps": [] if scored.is_multi_label else _swaps(scored),
        "mistakes": surest_mistakes(model, scored),
        "shown_mistakes": SHOWN_MISTAKES,
        "wrong": int((~scored.right).sum()),
    }


def _score(estimate: Estimate | None) -> dict[str, float] | None:
    if estimate is None:
        return None
    value = estimate["micro_f1" if "micro_f1" in estimate else "accuracy"]
    return {"value": value, "low": estimate["low"], "high": estimate["high"]}


def _class(model: Model, index: int) -> dict[str, Any]:
    found = model.summary.candidates[index] if model.summary.candidates else []
    after = reranked(found)
    phrase = model.summary.phrases[index]
    return {
        "name": model.classes[index],
        "phrase": phrase,
        "share": model.summary.class_shares[index],
        "runners_up": [other["phrase"] for other in after if other["phrase"] != phrase][:3],
        "ranked": list(zip(found, after, strict=True))[:CANDIDATES],
    }


def _reliability(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    bins = confidence_bins(confidence)
    return [
        {
            "confidence": float(confidence[inside].mean()),
            "accuracy": float(right[inside].mean()),
            "rows": int(inside.sum()),
        }
        for index in range(CALIBRATION_BINS)
        if (inside := bins == index).any()
    ]


def _thinned(curve: Curve) -> list[tuple[float, float]]:
    points = np.unique(np.linspace(0, len(curve.coverage) - 1, CURVE_POINTS).astype(int))
    return list(zip(curve.coverage[points].tolist(), curve.precision[points].tolist(), strict=True))


def _matrix(scored: Scored) -> dict[str, Any]:
    """With many classes, those with the most mistakes to and from them."""
    counts = scored.confusion
    mistakes = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MATRIX_CLASSES])
    rows = [
        {"name": scored.classes[c], "counts": counts[c, shown].tolist(), "total": counts[c].sum()}
        for c in shown
    ]
    return {"rows": rows, "is_whole": len(shown) == len(scored.classes)}


def _swaps(scored: Scored) -> list[dict[str, Any]]:
    """The largest cells off the matrix's diagonal."""
    counts = scored.confusion * ~np.eye(len(scored.classes), dtype=bool)
    largest = np.argsort(-counts, axis=None, kind="stable")[:SWAPS]
    return [
        {
            "label": scored.classes[label],
            "prediction": scored.classes[prediction],
            "rows": int(counts[label, prediction]),
            "of": int(scored.truth[:, label].sum()),
        }
        for label, prediction in zip(*np.unravel_index(largest, counts.shape), strict=True)
        if counts[label, prediction]
    ]
