"""What a network is taught, and how it is marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import log_softmax

from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Examples
from autoseq._paper.training.losses import contrast_loss, pole_loss, token_loss
from autoseq._paper.training.student import Loss, Student, Targets
from autoseq._paper.validation import Marks, true_distribution


class Lesson(Protocol):
    @property
    def student(self) -> Student: ...

    @property
    def labels(self) -> Sequence[int]:
        """The groups that batches take in turn."""

    @property
    def choices(self) -> int:
        """How many mappings there are to choose among."""

    def loss(self, among: Sequence[int], seed: int, paper: bool) -> Loss: ...

    def mark(
        self, rows: Sequence[int], among: Sequence[int], advance: ProgressCallback
    ) -> list[Marks]: ...


@dataclass(frozen=True)
class Tuned:
    """The outcome of tuning, beside the network's new weights."""

    mapping: int
    dev_scores: np.ndarray  # [rows, classes], from a model that had not learnt from those rows
    dev_right: np.ndarray  # [rows]


@dataclass(frozen=True)
class PhraseLesson:
    """Say the phrase of the row's class or, in regression, mix those of the two poles."""

    student: Student
    rows: Examples
    mappings: Sequence[Targets]

    @property
    def labels(self) -> Sequence[int]:
        return self.rows.labels

    @property
    def choices(self) -> int:
        return len(self.mappings)

    def loss(self, among: Sequence[int], seed: int, paper: bool) -> Loss:
        mappings = [self.mappings[place] for place in among]
        if high_shares := self.rows.high_shares:
            return pole_loss(self.student, high_shares, mappings, seed)
        if paper:
            return token_loss(self.student, self.labels, mappings[0])
        return contrast_loss(self.student, self.labels, mappings, seed)

    def mark(
        self, rows: Sequence[int], among: Sequence[int], advance: ProgressCallback
    ) -> list[Marks]:
        """From one prefix tree over all the mappings' phrases."""
        mappings = [[tuple(target) for target in self.mappings[place]] for place in among]
        targets = list(dict.fromkeys(target for mapping in mappings for target in mapping))
        column = {target: index for index, target in enumerate(targets)}
        every = self.student.shared_scores(rows, targets, advance)
        truth, marks = true_distribution(self.rows, rows), []
        for mapping in mappings:
            scores = every[:, [column[target] for target in mapping]]
            # Regression has no right answers, and is judged by its loss alone.
            right = (scores.argmax(1) == truth.argmax(1)) & (self.rows.span is None)
            losses = -(truth * log_softmax(scores.astype(np.float64), 1)).sum(1)
            marks.append(Marks(scores, right, losses))
        return marks
