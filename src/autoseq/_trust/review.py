"""Which filled rows, and which of their labels, a person should look at."""

import math
from dataclasses import dataclass

import numpy as np

from autoseq._core.errors import counted, listing
from autoseq._model.basis import USUAL_CHECKS
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._trust.acceptance import Rule, acceptance_rule, label_rule


@dataclass(frozen=True)
class Review:
    # None for a regressor.
    rule: Rule | None
    doubtful: np.ndarray  # [rows] of booleans
    # [rows, classes]: with several labels a row, those in doubt, whether given or withheld.
    labels: np.ndarray | None = None

    @property
    def proven(self) -> bool:
        return bool(self.rule and self.rule.proven)

    def in_words(self, marked: int, unmarked: int) -> str:
        """Say how many rows are marked, how far the others can be trusted, and what to do."""
        rule, rows = self.rule, counted(marked, "row")
        if rule is None:
            return f"Marked {rows} for review, for being unlike the rows that you labelled."
        sentences = [f"Marked {rows} for review.", self.promise(unmarked)]
        if math.isinf(rule.threshold) and not unmarked:
            sentences.append("Your labels do not yet show that any row can be left to the model.")
        elif self.labels is None and unmarked <= 0:
            sentences.append("The model is not sure enough of any row.")
        elif rule.unchecked_classes:
            sentences.append(
                f"Too few rows are labelled {listing(rule.unchecked_classes, 3)} to say how often "
                "the unmarked rows are right. Label a few more of each."
            )
        elif rule.more_labels and rule.more_labels < unmarked:
            checks = max(USUAL_CHECKS, rule.more_labels)
            sentences.append(f"To be sure, fill again with `--check {checks}` and answer those.")
        elif not rule.proven and self.labels is None:
            sentences.append("To be sure, check those rows too.")
        return " ".join(filter(None, sentences))

    def promise(self, unmarked: int) -> str:
        """The sentence on the rows or labels that are not in doubt. Empty if there is none."""
        rule = self.rule
        if rule is None or math.isinf(rule.threshold) or rule.unchecked_classes:
            return ""
        least = f"{'' if rule.proven else 'probably '}at least {rule.precision:.0%}"
        if self.labels is not None:
            return f"Of the new labels that are not in doubt, {least} are right."
        return f"Of the {counted(unmarked, 'unmarked row')}, {least} are right." if unmarked else ""


def review_of(model: Model, predictions: Predictions, precision: float) -> Review:
    """Mark rows so that `precision` of the others, or of the other labels, are right."""
    task = model.task
    if not task.has_classes:
        return Review(None, predictions.unclassifiable)
    if not task.several_labels:
        rule = acceptance_rule(model, precision)
        return Review(rule, ~predictions.accepted(rule.threshold))
    rule, absent_below = label_rule(model, precision)
    probabilities = predictions.probabilities
    is_sure = np.where(
        task.decisions(probabilities), probabilities >= rule.threshold, probabilities < absent_below
    )
    labels = ~is_sure & ~predictions.unreadable[:, None]
    return Review(rule, labels.any(1) | predictions.unclassifiable, labels)
