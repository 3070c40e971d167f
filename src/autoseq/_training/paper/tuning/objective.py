"""The losses that fine-tuning minimises, and how a mapping is scored on the validation rows."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Examples
from autoseq._training.paper.tuning.calibration import calibrate, out_of_fold_logits
from autoseq._training.paper.tuning.networks import Loss, Targets, Trainable
from autoseq._training.paper.tuning.validation import ValidationResult

# How many other classes a row is contrasted with, so that a step's cost is flat in classes.
RIVALS = 3


class Objective(Protocol):
    @property
    def trainable(self) -> Trainable: ...

    @property
    def labels(self) -> Sequence[int]:
        """Each row's class. Batches take the classes in turn."""

    @property
    def mapping_count(self) -> int:
        """How many mappings there are to choose among."""

    @property
    def more_readable(self) -> Mapping[int, int]:
        """From a mapping to one that reads better, and that the search found level with it."""

    def loss(self, mapping_indices: Sequence[int], seed: int) -> Loss:
        """The loss for training the mappings whose indices are in `mapping_indices`."""

    def validate(
        self, rows: Sequence[int], mapping_indices: Sequence[int], advance: ProgressCallback
    ) -> list[ValidationResult]:
        """A result on `rows` for each of the mappings in `mapping_indices`."""


@dataclass(frozen=True)
class Tuned:
    """The outcome of tuning, beside the network's new weights."""

    mapping: int
    # From a model that had not learnt from the validation rows.
    result: ValidationResult
    # For each validation row, whether it is right under the mapping that the other rows choose.
    right: np.ndarray
    # Whether the weights have changed since that result.
    trained_further: bool = False


@dataclass(frozen=True)
class PhraseObjective:
    """Say the phrase of the row's class or, in regression, mix those of the two poles."""

    trainable: Trainable
    rows: Examples
    mappings: Sequence[Targets]
    more_readable: Mapping[int, int] = field(default_factory=dict)
    # The paper neither contrasts a row's class with others nor takes the classes' biases out.
    follows_paper: bool = False

    @property
    def labels(self) -> Sequence[int]:
        return self.rows.labels

    @property
    def mapping_count(self) -> int:
        return len(self.mappings)

    def loss(self, mapping_indices: Sequence[int], seed: int) -> Loss:
        mappings = [self.mappings[index] for index in mapping_indices]
        if self.rows.high_shares:
            return pole_loss(self.trainable, self.rows.high_shares, mappings, seed)
        if self.follows_paper:
            return token_loss(self.trainable, self.labels, mappings[0])
        return contrast_loss(self.trainable, self.labels, mappings, seed)

    def validate(
        self, rows: Sequence[int], mapping_indices: Sequence[int], advance: ProgressCallback
    ) -> list[ValidationResult]:
        return [
            self._result(rows, scores) for scores in self.scores(rows, mapping_indices, advance)
        ]

    def scores(
        self, rows: Sequence[int], mapping_indices: Sequence[int], advance: ProgressCallback
    ) -> list[np.ndarray]:
        """[rows, classes] for each mapping, from one prefix tree over all their phrases."""
        mappings = [[tuple(target) for target in self.mappings[index]] for index in mapping_indices]
        targets = list(dict.fromkeys(target for mapping in mappings for target in mapping))
        column = {target: index for index, target in enumerate(targets)}
        every = self.trainable.shared_scores(rows, targets, advance)
        return [every[:, [column[target] for target in mapping]] for mapping in mappings]

    def _result(self, rows: Sequence[int], scores: np.ndarray) -> ValidationResult:
        truth, removes_bias = self._truth(rows), not self.follows_paper
        logits = out_of_fold_logits(scores, truth, removes_bias=removes_bias)
        if self.rows.span:  # regression is validated by its loss alone
            right = np.zeros(len(rows), dtype=bool)
        else:
            right = logits.argmax(1) == truth.argmax(1)
        return ValidationResult(
            right=right,
            losses=-(truth * log_softmax(logits, 1)).sum(1),
            logits=logits,
            calibration=calibrate(scores, truth, removes_bias=removes_bias),
        )

    def _truth(self, rows: Sequence[int]) -> np.ndarray:
        """[rows, classes]: all on the row's class or, in regression, split between the poles."""
        if high := self.rows.high_shares:
            return np.array([[1 - high[row], high[row]] for row in rows]).reshape(-1, 2)
        return np.eye(len(self.rows.classes))[[self.labels[row] for row in rows]]


def token_loss(trainable: Trainable, labels: Sequence[int], targets: Targets) -> Loss:
    """The paper's loss: cross-entropy on each token of the phrase of the row's class."""
    mean_length = sum(map(len, targets)) / len(targets)

    def loss(batch: list[int]) -> Tensor:
        scores = trainable.row_scores(batch, [[targets[labels[row]]] for row in batch])
        return -torch.cat(scores).sum() / mean_length

    return loss


def contrast_loss(
    trainable: Trainable, labels: Sequence[int], mappings: Sequence[Targets], seed: int
) -> Loss:
    """Each time a row comes it draws one of `mappings`, so one run trains them all."""
    rng = random.Random(seed)
    classes = len(mappings[0])

    def draw(label: int) -> Targets:
        mapping = rng.choice(mappings)
        steps = rng.sample(range(1, classes), min(RIVALS, classes - 1))
        return [mapping[(label + step) % classes] for step in (0, *steps)]

    return lambda batch: first_against_rest(trainable, batch, [draw(labels[row]) for row in batch])


def first_against_rest(
    trainable: Trainable, batch: list[int], targets: Sequence[Targets]
) -> Tensor:
    """Token cross-entropy on each row's first target, plus cross-entropy among its targets."""
    gains = [
        scores[0] / len(first) + scores.log_softmax(0)[0]
        for scores, (first, *_) in zip(trainable.row_scores(batch, targets), targets, strict=True)
    ]
    return -torch.stack(gains).sum()


def pole_loss(
    trainable: Trainable, high_shares: Sequence[float], mappings: Sequence[Targets], seed: int
) -> Loss:
    """The KL divergence from a row's mixture of two poles to the model's (Gao et al. 2021)."""
    rng = random.Random(seed)

    def loss(batch: list[int]) -> Tensor:
        scores = torch.stack(trainable.row_scores(batch, [rng.choice(mappings) for _ in batch]))
        wanted = scores.new_tensor([[1 - high_shares[row], high_shares[row]] for row in batch])
        return torch.nn.functional.kl_div(scores.log_softmax(1), wanted, reduction="sum")

    return loss
