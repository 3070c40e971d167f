"""What a model has learnt about a hint: a column of another source's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoseq._data.hint_answers import AnswerReader
from autoseq._model.estimates import Estimate
from autoseq._model.tasks import Task


@dataclass(frozen=True)
class HintSummary:
    """The part of a `HintModel` that is stored as JSON."""

    column: str
    # The answers that it knows, in their plain spelling. Several rows had each, or it is a class.
    answers: list[str]
    # What the text's own logits are multiplied by, on a row that has an answer.
    text_weight: float
    # False if the labelled rows have no hints, or hints that look copied from their labels.
    checked: bool
    # The accuracy of the hint, of a model that never saw it, and of the two combined.
    alone: Estimate | None = None
    without: Estimate | None = None
    together: Estimate | None = None
    # The share of the unlabelled rows that have a hint.
    coverage: float = 1.0
    # Whether `--ask` fetched the answers, and so could have had one for any row.
    was_asked: bool = False


@dataclass(frozen=True)
class Rivals:
    """The held-out rows' logits from each source by itself. Only a model just fitted has them."""

    # Rows that the hint does not answer are all zeros.
    alone: np.ndarray
    without: np.ndarray


@dataclass(frozen=True)
class HintModel:
    summary: HintSummary
    # [answers + 1, classes]: what each answer adds to the logits. Any answer adds the last row.
    evidence: np.ndarray
    # [held-out rows, classes]: their logits with a hint that was weighed without their labels.
    held_out_logits: np.ndarray
    rivals: Rivals | None = field(default=None, compare=False)

    def reader(self, task: Task) -> AnswerReader:
        return AnswerReader(task.classes, task.several_labels, self.summary.answers)

    @cached_property
    def is_ignored(self) -> bool:
        return not self.evidence.any()

    def combined(
        self, task: Task, logits: np.ndarray, log_prior: np.ndarray, hints: Sequence[str | None]
    ) -> np.ndarray:
        """Return the logits of rows with these `hints`. A row with none keeps its own."""
        if self.is_ignored:
            return logits
        given = self.reader(task).matrix(hints)
        weighed = log_prior + self.summary.text_weight * (logits - log_prior)
        together = np.where(given[:, -1:], weighed + given @ self.evidence, logits)
        return together if self.summary.checked else _no_surer(task, logits, together)


def _no_surer(task: Task, logits: np.ndarray, together: np.ndarray) -> np.ndarray:
    """Let a hint that no label has checked change an answer, but only to a doubtful one."""
    before, after = (task.decisions(task.probabilities(rows)) for rows in (logits, together))
    return np.where(after & ~before, logits.max(1, keepdims=True) + 0.01, logits)
