"""Phrases scored by T5 in PyTorch."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from autoseq._core.batching import Tokens
from autoseq._t5.network import Network
from autoseq._t5.scoring import Scorer
from autoseq._t5.tree import Tree


class T5Engine:
    exported = False

    def __init__(self, network: Network, targets: Sequence[Tokens]) -> None:
        self.network = network
        self.tree = Tree(targets)

    def batches(self, rows: Sequence[Tokens]) -> Iterator[list[int]]:
        return self.network.batches(rows, len(self.tree))

    def read(self, rows: Sequence[Tokens]) -> "T5Pass":
        return T5Pass(self, rows)


class T5Pass:
    def __init__(self, engine: T5Engine, rows: Sequence[Tokens]) -> None:
        self._encoded, self._device = engine.network.encode(rows), engine.network.device
        self._scorer = Scorer(engine.network, self._encoded, engine.tree)

    def scores(self, listed: np.ndarray | None = None) -> np.ndarray:
        wanted = None if listed is None else torch.tensor(listed, device=self._device)
        return self._scorer.complete(wanted).numpy(force=True)

    def contenders(self, weight: float, offsets: np.ndarray, margin: float) -> np.ndarray:
        shifts = torch.tensor(offsets, dtype=torch.float32, device=self._device)
        return self._scorer.contenders(weight, shifts, margin).numpy(force=True)

    def view(self, name: str) -> np.ndarray:
        if name == "encoder":
            return self._encoded.packing.row_means(self._encoded.states).numpy(force=True)
        return self._scorer.first_states().numpy(force=True)
