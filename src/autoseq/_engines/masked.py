"""Phrases scored by RoBERTa in PyTorch, for PET."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._bert.masks import mask_scores
from autoseq._bert.network import Bert
from autoseq._core.batching import Tokens, batches_by_length


@dataclass
class MaskedEngine:
    exported = False

    network: Bert
    mask: int
    targets: Sequence[Tokens]

    def batches(self, rows: Sequence[Tokens]) -> Iterator[list[int]]:
        return batches_by_length(
            list(map(len, rows)), self.network.hardware.batch_tokens, len(rows)
        )

    def read(self, rows: Sequence[Tokens]) -> "_MaskedPass":
        scores = mask_scores(self.network, rows, self.mask, self.targets)
        return _MaskedPass(scores.numpy(force=True))


@dataclass(frozen=True)
class _MaskedPass:
    every_score: np.ndarray

    def scores(self, listed: np.ndarray | None = None) -> np.ndarray:
        return self.every_score

    def contenders(self, weight: float, offsets: np.ndarray, margin: float) -> np.ndarray:
        return self.every_score

    def view(self, name: str) -> np.ndarray:
        raise TypeError("PET has no heads to read its states.")
