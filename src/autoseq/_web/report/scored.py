"""The rows that every figure in a report comes from: test rows, or else held-out ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoseq._core.progress import Progress
from autoseq._data.examples import Examples, Label, Text
from autoseq._model.estimates import (
    Estimate,
    estimate_accuracy,
    estimate_micro_f1,
)
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions


@dataclass(frozen=True)
class Scored:
    predictions: Predictions
    # The model's classes, and then any `other` that is not among them.
    classes: list[Label]
    other: Label | None
    truth: np.ndarray  # [rows, classes] of booleans
    weights: np.ndarray
    numbers: list[int]
    texts: list[Text] | None
    # Indices among the model's labelled rows. None for test rows.
    indices: list[int] | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def is_test(self) -> bool:
        return self.indices is None

    @property
    def is_multi_label(self) -> bool:
        return self.predictions.task.several_labels

    @cached_property
    def chosen(self) -> np.ndarray:
        return self.predictions.decisions(self.other)

    @cached_property
    def right(self) -> np.ndarray:
        return (self.chosen == self.truth).all(1)

    @cached_property
    def confidence(self) -> np.ndarray:
        """Zero where the answer is withheld, or is `other`."""
        return np.array([value or 0.0 for value in self.predictions.confidences(self.other)])

    @cached_property
    def confusion(self) -> np.ndarray:
        """[true classes, predicted classes]. A row with no answer is in no column."""
        return self.truth.T.astype(int) @ self.chosen

    def names(self, flags: np.ndarray) -> list[Label]:
        return [self.classes[index] for index in np.flatnonzero(flags)]

    def score(self) -> Estimate | None:
        """Of the rows as they are, with no assumed shares."""
        if self.is_multi_label:
            return estimate_micro_f1(self.chosen, self.truth)
        return estimate_accuracy(self.right)


def scored_test_rows(
    model: Model, test: Examples, other: Label | None, progress: Progress
) -> Scored:
    with progress.stage("Scoring the test rows", len(test)) as advance:
        predictions = model.predict(test.texts, advance)
    truth, weights = model.task.targets(test) == 1, np.full(len(test), 1 / len(test))
    return Scored(predictions, test.classes, other, truth, weights, test.row_numbers, test.texts)


def scored_held_out_rows(model: Model) -> Scored | None:
    held = model.held_out.judged
    indices = held.rows.tolist()
    if not len(held):
        return None
    return Scored(
        Predictions.of(model.task, held.logits),
        model.classes,
        None,
        held.targets == 1,
        model.task.row_weights(held, model.summary.class_shares),
        held.numbers.tolist(),
        [model.kept.texts[index] for index in indices] if model.kept else None,
        indices,
    )
