"""T5 and RoBERTa in training: each scores targets for the rows that it holds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from autoseq._backbones.bert.masks import mask_scores, scores_by_row
from autoseq._backbones.bert.network import Bert
from autoseq._backbones.pytorch.hardware import bfloat16_product
from autoseq._backbones.pytorch.rounded import RoundedWeight, rounding_is_faster
from autoseq._backbones.t5.layers import Dense
from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.scoring import Scorer
from autoseq._backbones.t5.tree import Tree
from autoseq._core.batching import Tokens
from autoseq._core.progress import ProgressCallback

# Row indices to the sum of those rows' losses.
Loss = Callable[[list[int]], Tensor]
# One decoder target for each class, or for each candidate answer.
Targets = Sequence[Tokens]


class Trainable(Protocol):
    """A network with the rows that it learns from and is validated on."""

    @property
    def network(self) -> Network | Bert: ...

    @property
    def rows(self) -> Sequence[Tokens]: ...

    def row_scores(self, rows: Sequence[int], targets: Sequence[Targets]) -> list[Tensor]:
        """For each row, the log-probability of each of that row's targets, with gradients."""

    def shared_scores(
        self, rows: Sequence[int], targets: Targets, advance: ProgressCallback
    ) -> np.ndarray:
        """[rows, targets]. A target far behind a row's best may get only an upper bound."""


class TrainableT5:
    """The encoder's `frozen_layers` run only once a row, as far as memory allows."""

    def __init__(self, network: Network, rows: Sequence[Tokens], frozen_layers: int) -> None:
        self.network = network
        self.rows = rows
        self.frozen_layers = frozen_layers
        self._started: dict[int, Tensor] = {}
        self._room = network.hardware.memory_budget // 4

    def row_scores(self, rows: Sequence[int], targets: Sequence[Targets]) -> list[Tensor]:
        tree, counts = Tree(chain(*targets)), list(map(len, targets))
        wanted = torch.eye(len(rows), dtype=torch.bool).repeat_interleave(torch.tensor(counts), 1)
        wanted = wanted.to(self.network.device)
        scores = Scorer(self.network, self.encode(rows), tree).complete(wanted)
        return list(scores[wanted].split(counts))

    @torch.no_grad()
    def shared_scores(
        self, rows: Sequence[int], targets: Targets, advance: ProgressCallback
    ) -> np.ndarray:
        tree, scores = Tree(targets), torch.empty(len(rows), len(targets))
        for batch in self.network.batches([self.rows[row] for row in rows], len(tree)):
            scorer = Scorer(self.network, self.encode([rows[index] for index in batch]), tree)
            # Fine-tuned scores are overconfident, and calibration will bring distant ones nearer.
            scores[batch] = scorer.contenders(weight=0.5).cpu()
            advance(len(batch))
        return scores.numpy()

    def encode(self, indices: Sequence[int]) -> Encoded:
        network, layers = self.network, self.frozen_layers
        if not layers:
            return network.encode([self.rows[index] for index in indices])
        fresh: dict[int, Tensor] = {}
        if missing := [index for index in dict.fromkeys(indices) if index not in self._started]:
            # No dropout here, or one draw of it would stay in the cache for good.
            was_training = network.training
            with torch.no_grad():
                started = network.eval().start_encoding([self.rows[i] for i in missing], layers)
            network.train(was_training)
            fresh = dict(zip(missing, started, strict=True))
            self._room -= sum(states.nbytes for states in started)
            if self._room >= 0:
                self._started |= fresh
        states = [fresh[index] if index in fresh else self._started[index] for index in indices]
        return network.finish_encoding(states, layers)


@contextmanager
def rounded_steps(network: nn.Module) -> Iterator[None]:
    """Training steps multiply in bfloat16 where that is faster. Scoring stays in float32."""
    layers = [
        layer
        for layer in network.modules()
        if isinstance(layer, Dense) and rounding_is_faster(layer.weight.device)
    ]
    for layer in layers:
        if layer.weight.requires_grad:  # it changes at every step, so no rounded copy is kept
            layer.rounded = partial(bfloat16_product, weight=layer.weight)
        else:
            layer.rounded = RoundedWeight(layer.weight)
    try:
        yield
    finally:
        for layer in layers:
            layer.rounded = None


class TrainableMasked:
    def __init__(self, network: Bert, rows: Sequence[Tokens], mask: int) -> None:
        self.network, self.rows, self.mask = network, rows, mask

    def row_scores(self, rows: Sequence[int], targets: Sequence[Targets]) -> list[Tensor]:
        return scores_by_row(self.network, [self.rows[row] for row in rows], self.mask, targets)

    @torch.no_grad()
    def shared_scores(
        self, rows: Sequence[int], targets: Targets, advance: ProgressCallback
    ) -> np.ndarray:
        scores = mask_scores(self.network, [self.rows[row] for row in rows], self.mask, targets)
        advance(len(rows))
        return scores.numpy(force=True)
