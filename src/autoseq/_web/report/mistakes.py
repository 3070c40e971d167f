"""The mistakes that the model was surest of, and the training rows that may explain them."""

from typing import Any

import numpy as np

from autoseq._data.sampling import sample
from autoseq._model.model import Model
from autoseq._model.similarity import directions
from autoseq._trust.audit import Finding, labelled_row
from autoseq._web.report.scored import Scored

# The page lists this many mistakes, and shows the first few with their neighbours.
MOST_MISTAKES, SHOWN_MISTAKES, NEIGHBOURS = 200, 8, 2
NEIGHBOUR_ROWS = 5000


def surest_mistakes(model: Model, scored: Scored) -> list[dict[str, Any]]:
    is_relabelled = np.isin(scored.indices or -1, model.kept.relabelled if model.kept else [])
    wrong = np.flatnonzero(~scored.right & ~scored.predictions.unreadable & ~is_relabelled)
    worst = wrong[np.argsort(-scored.confidence[wrong], kind="stable")[:MOST_MISTAKES]].tolist()
    nearest = _neighbours(model, scored, worst[:SHOWN_MISTAKES])
    return [
        {
            "table": _table(model, scored, row),
            "row": scored.numbers[row],
            "text": scored.texts and " | ".join(scored.texts[row]),
            "label": scored.names(scored.truth[row]),
            "prediction": scored.names(scored.chosen[row]),
            "confidence": float(scored.confidence[row]),
            "neighbours": nearest[rank] if rank < SHOWN_MISTAKES else [],
        }
        for rank, row in enumerate(worst)
    ]


def _table(model: Model, scored: Scored, row: int) -> str:
    if scored.indices is None:
        return "test"
    return "training" if scored.indices[row] < model.summary.training_rows else "dev"


def _neighbours(model: Model, scored: Scored, rows: list[int]) -> list[list[Finding]]:
    kept = model.kept
    if kept is None or scored.texts is None or not rows:
        return [[] for _ in rows]
    with_texts = (row for row in range(model.summary.training_rows) if kept.texts[row])
    with_texts = (row for row in with_texts if row not in kept.relabelled)
    known = sample(with_texts, NEIGHBOUR_ROWS, 0)
    blank = ("",) * len(model.fields.text_names)
    texts = [scored.texts[row] or blank for row in rows] + [kept.texts[index] for index in known]
    points = directions(model, texts)
    found = []
    for row, similarity in zip(rows, points[: len(rows)] @ points[len(rows) :].T, strict=True):
        nearest = [known[index] for index in np.argsort(-similarity)[: NEIGHBOURS + 1]]
        itself = scored.indices and scored.indices[row]
        others = [near for near in nearest if near != itself and scored.texts[row]][:NEIGHBOURS]
        found.append([labelled_row(model, p, kept.numbers[p], kept.label_sets[p]) for p in others])
    return found
