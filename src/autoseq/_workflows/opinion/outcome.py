"""A filled table's second opinion: the combined answers, and what to say of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autoseq._core.errors import listing
from autoseq._data.examples import Text
from autoseq._model.basis import Estimate
from autoseq._model.hint import HintModel, HintSummary
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._training.job import Job
from autoseq._trust.judging import Blanks, judged
from autoseq._trust.second_opinion import (
    as_hinted,
    combined,
    coverage_by_doubt,
    has_hint,
    hint_figures,
)


@dataclass(frozen=True)
class SecondOpinion:
    # With the estimate and the held-out rows of the combined answers. Never save this one.
    model: Model
    predictions: Predictions
    hint: HintModel
    # The texts whose answer the hint changed.
    changed: int

    def lines(self) -> list[str]:
        return hint_in_words(self.hint)

    def as_record(self) -> dict[str, Any]:
        return {"hint": hint_record(self.hint) | {"changed": self.changed}}


def second_opinion(
    job: Job,
    model: Model,
    texts: Sequence[Text],
    predictions: Predictions,
    blanks_of: Callable[[Predictions], Blanks],
) -> SecondOpinion | None:
    """Combine the `predictions` for these `texts` with their hints. None if the job has none."""
    if job.hints is None or model.hint is None:
        return None
    hint, hints = model.hint, job.hints.on(texts)
    together, hinted = combined(model, predictions, hints), has_hint(model, hints)
    changed = (together.decisions() != predictions.decisions()).any(1)
    coverage = float(hinted.mean()) if len(texts) else 0.0
    model = as_hinted(model, coverage_by_doubt(model.held_out, predictions, hinted))
    if len(texts):
        # An unchecked hint adds nothing to the held-out rows, which stand for the model alone.
        model = judged(
            model, job.rows, blanks_of(together if hint.summary.checked else predictions)
        )
    if not hint.summary.checked:
        model = _with_room_above(model, float(np.mean(changed)) if len(texts) else 0.0)
    hint = replace(hint, summary=hint_figures(model, coverage))
    return SecondOpinion(model, together, hint, int(changed.sum()))


def hint_record(hint: HintModel) -> dict[str, Any]:
    summary = hint.summary
    return {
        "column": summary.column,
        "alone": summary.alone,
        "without": summary.without,
        "together": summary.together,
        "coverage": summary.coverage,
        "used": not hint.is_ignored,
        "checked": summary.checked,
    }


def hint_in_words(hint: HintModel) -> list[str]:
    """Say how good the hint is alone, the model without it, and the two together."""
    summary, name = hint.summary, listing([hint.summary.column])
    if summary.was_asked and not summary.checked:
        return (
            []
            if hint.is_ignored
            else [
                "Too few of your labels can check its answers. It can change an answer "
                "only to one that is marked for review."
            ]
        )
    if not summary.coverage and not summary.was_asked:
        return [f"No unlabelled row has an answer in {name}, so it adds nothing to these figures."]
    if not summary.checked:
        use = (
            "It was left out."
            if hint.is_ignored
            else "It can change an answer only to one that is marked for review, and the figures "
            "give it no credit."
        )
        return [
            f"Your labels cannot check {name}. On the labelled rows it is either blank, or so like "
            f"the labels that it may have been copied from them. {use} To check it, run "
            "`autoseq fill` with `--check 50`, and answer those rows without changing that column."
        ]
    if summary.alone and summary.without and summary.together:
        lines = _comparison(summary, summary.alone, summary.without, summary.together)
    else:
        lines = [] if hint.is_ignored else [f"The answers in {name} were weighed by your labels."]
    if hint.is_ignored:
        lines.append(f"Your labels do not show that {name} beats chance, so it was left out.")
    return lines


def _comparison(
    summary: HintSummary, alone: Estimate, without: Estimate, together: Estimate
) -> list[str]:
    key = "accuracy" if "accuracy" in together else "micro_f1"
    rows = {"The hint alone": alone, "The model alone": without, "Together": together}
    title = "How often each is right" if key == "accuracy" else "The score of each"
    lines = [f"{title}, with {listing([summary.column])} as the hint:"]
    for name, figure in rows.items():
        ends = f"{figure['low']:.0%} to {figure['high']:.0%}"
        lines.append(f"  {name:<16}{figure[key]:>5.0%} (likely {ends})")
    if 0 < summary.coverage < 0.99:
        lines.append(
            f"{summary.coverage:.0%} of the unlabelled rows have a hint. The first figure is for "
            "rows that have one."
        )
    return lines


def _with_room_above(model: Model, changed: float) -> Model:
    """Every answer that an unchecked hint changed may now be right."""
    if (estimate := model.summary.estimate) is None:
        return model
    estimate = estimate | {"high": round(min(1.0, estimate["high"] + changed), 4)}
    return replace(model, summary=replace(model.summary, estimate=estimate))
