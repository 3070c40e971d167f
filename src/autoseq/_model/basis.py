"""What an estimate rests on, and the one wording that every command and page gives it."""

from dataclasses import dataclass
from typing import Literal

from autoseq._core.errors import counted

# `accuracy`, `micro_f1` or `pearson`, with `low` and `high`.
Estimate = dict[str, float]

# This many random checks give a range of about ten points either way.
USUAL_CHECKS = 50

_CHECK = f"run `fill --check {USUAL_CHECKS}` and answer every row that it draws"
_NO_ESTIMATE = {
    "unlike": "There is no estimate of how many new labels are right, since the rows that you "
    f"labelled are unlike the other rows. To get one, {_CHECK}.",
    "picked": "There is no estimate of how many new labels are right, since rows that were picked "
    f"for labelling or review cannot stand for the other rows. To get one, {_CHECK}.",
    "unlabelled": "There is no estimate of how many new labels are right, since no row is "
    f"labelled. To get one, {_CHECK}.",
    "few": "There is no estimate of how many new labels are right, since too few rows are "
    f"labelled. To get one, label more rows, or {_CHECK}.",
}


@dataclass(frozen=True)
class Basis:
    # The first three kinds give a figure. The others say why there is none.
    kind: Literal["checks", "labels", "dev", "unlike", "picked", "unlabelled", "few"]
    # The labelled rows behind the figure. Copies of a text count once.
    rows: int = 0
    # Random checks that have no answer yet.
    unanswered: int = 0
    # The share of the sample that was skipped, and so may be right or wrong.
    skipped: float = 0.0
    # The share of the rows that are expected to be of a class that nobody has labelled.
    unseen: float = 0.0
    # How many rows the figure is about, with copies counted for less. 0 is for rows yet to come.
    blank_rows: float = 0.0


def in_words(estimate: Estimate | None, basis: Basis) -> str:
    """Say how good the answers are and how that is known, or why it is not known."""
    if estimate is None:
        sentences = [_NO_ESTIMATE.get(basis.kind, _NO_ESTIMATE["few"])]
    else:
        sentences = [figure_in_words(estimate), source_in_words(basis)]
    if basis.unanswered and basis.kind == "checks":
        sentences.append(f"Answer the other {counted(basis.unanswered, 'check')} to narrow it.")
    elif basis.unanswered:
        sentences.append(
            f"Answer the {counted(basis.unanswered, 'open random check')}, right or wrong, and the "
            "next fill will measure it on the checks."
        )
    return " ".join(sentences)


def figure_in_words(estimate: Estimate) -> str:
    low, high = estimate["low"], estimate["high"]
    if "pearson" in estimate:
        return (
            "The new values should follow yours with a correlation of about "
            f"{estimate['pearson']:.2f} (likely {low:.2f} to {high:.2f}), where 1 is perfect."
        )
    if "micro_f1" in estimate:
        return (
            f"The new labels score about {estimate['micro_f1']:.0%} (likely {low:.0%} to "
            f"{high:.0%}), counting both wrong and missed labels."
        )
    return (
        f"About {estimate['accuracy']:.0%} of the new labels are right "
        f"(likely {low:.0%} to {high:.0%})."
    )


def source_in_words(basis: Basis) -> str:
    if basis.kind == "checks":
        return f"Measured on {counted(basis.rows, 'row')} drawn at random."
    if not basis.rows:
        return "Measured on the labelled rows, so it holds for texts like those."
    rows = counted(basis.rows, "dev row" if basis.kind == "dev" else "labelled row")
    if basis.blank_rows:
        return f"Measured on {rows}, weighted to match the other rows."
    return f"Measured on {rows}, so it holds for texts like those."
