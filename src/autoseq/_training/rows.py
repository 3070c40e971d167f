"""Training rows: the order in which they come, and their states below the tuned layers."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor

from autoseq._t5.network import Encoded, Network, Tokens


class RowEncoder:
    """Runs the frozen lower encoder layers once a row, as far as the memory budget allows."""

    def __init__(self, network: Network, rows: Sequence[Tokens], frozen_layers: int) -> None:
        self.network = network
        self.rows = rows
        self.frozen_layers = frozen_layers
        self._started: dict[int, Tensor] = {}
        self._room = network.hardware.memory_budget // 4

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


def shuffled_batches(rows: Sequence[int], size: int, seed: int) -> Iterator[list[int]]:
    """Every row once an epoch, for ever."""
    shuffler = random.Random(seed)
    while True:
        order = shuffler.sample(list(rows), len(rows))
        yield from (order[start : start + size] for start in range(0, len(order), size))


def balanced_batches(
    rows: Sequence[int], labels: Sequence[int], size: int, seed: int
) -> Iterator[list[int]]:
    """Classes in turn, for ever, so that even a short run meets the rare ones."""
    members: dict[int, list[int]] = {}
    for row in rows:
        members.setdefault(labels[row], []).append(row)
    shuffler = random.Random(seed)
    draws = {
        label: shuffled_batches(own, 1, shuffler.getrandbits(32)) for label, own in members.items()
    }
    turns = shuffled_batches(list(members), 1, shuffler.getrandbits(32))
    while True:
        yield [next(draws[label])[0] for (label,) in islice(turns, min(size, len(rows)))]
