"""How good the model is, in words for the page. The figure is the one that `fill` gives."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from autoseq._model.basis import Basis, Estimate, source_in_words
from autoseq._trust.judging import ENOUGH_CHECKS, LEAST_CHECKS
from autoseq._web.label.sample import answers_for

if TYPE_CHECKING:
    from autoseq._web.label.advice import Advice
    from autoseq._workflows.fill import Filled

# A refit is calm if the latest labels changed under this share of the guesses. The advice to stop
# comes once every refit has been calm for this many labels, since one may be so by chance.
CALM_CHANGE, CALM_LABELS = 0.05, 6
# The advice to stop stands as long as this share of the labels that it rested on do.
KEPT_SHARE = 0.8


@dataclass(frozen=True)
class Quality:
    # A range, since the middle of a wide one would claim too much. Empty if there is no figure.
    score: str = ""
    lines: list[str] = field(default_factory=list)


TOO_EARLY = Quality(
    lines=[
        f"It is too early to tell. That takes {LEAST_CHECKS} of the rows that this page draws at "
        f"random, or about {answers_for(LEAST_CHECKS)} labels."
    ]
)
TOO_MANY_SKIPPED = Quality(lines=["There is no figure, since too many random rows were skipped."])


def is_calm(advice: "Advice") -> bool:
    """Whether the guesses have stopped changing (Bloodgood and Vijay-Shanker 2009)."""
    judgement = advice.judgement
    if judgement.estimate is None or judgement.basis.rows < ENOUGH_CHECKS or advice.changed is None:
        return False
    return advice.changed < CALM_CHANGE and not _is_guessing(judgement.estimate, advice)


def while_labelling(advice: "Advice") -> Quality:
    if (estimate := advice.judgement.estimate) is None:
        return TOO_EARLY
    notes = []
    if advice.is_stand_in:
        notes.append("That is for the quick model. Filling adds a larger one, often better.")
    if _is_guessing(estimate, advice):
        notes.append("So far, always choosing the commonest class would do as well.")
    return _figure(estimate, advice.judgement.basis, notes)


def after_filling(filled: "Filled") -> Quality:
    """Of the model that filled the table."""
    summary = filled.model.summary
    if not filled.guessed:
        return Quality(lines=["It had nothing to guess."])
    if summary.estimate is None or summary.basis is None:
        return TOO_EARLY
    promise = filled.marking.promise(filled.unmarked)
    return _figure(summary.estimate, summary.basis, [promise] if promise else [])


def _figure(estimate: Estimate, basis: Basis, notes: list[str]) -> Quality:
    if "accuracy" in estimate:
        meaning = "of its guesses are probably right."
    else:
        meaning = "is its likely score. Each missed label and each wrong one lowers it."
    score = f"{estimate['low']:.0%} to {estimate['high']:.0%}"
    return Quality(score, [meaning, source_in_words(basis), *notes])


def _is_guessing(estimate: Estimate, advice: "Advice") -> bool:
    return "accuracy" in estimate and estimate["accuracy"] <= max(advice.lesson.class_shares)
