"""A prefix tree of decoder targets, so that a shared prefix is computed once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

ROOT = 0
NO_NODE = -1
START_TOKEN = 0  # T5 starts decoding from its padding token.

Array = TypeVar("Array")


@dataclass(frozen=True)
class TreeArrays(Generic[Array]):
    tokens: Array  # [nodes]
    parents: Array  # [nodes]; the root is its own parent
    depths: Array  # [nodes]; a node's position in the decoder
    paths: Array  # [nodes, depth]: the ancestor at each depth, then ROOT as filler


class Tree:
    def __init__(self, targets: Iterable[Sequence[int]] = ()) -> None:
        self._tokens = [START_TOKEN]
        self._paths: list[tuple[int, ...]] = [(ROOT,)]
        self._children: dict[tuple[int, int], int] = {}
        self._tensors: TreeArrays[torch.Tensor] | None = None
        self.leaves = [self.add(target) for target in targets]

    def __len__(self) -> int:
        return len(self._tokens)

    def add(self, tokens: Sequence[int], below: int = ROOT) -> int:
        """The node that `tokens` lead to, made if it is new."""
        node = below
        for token in tokens:
            child = self._children.setdefault((node, token), len(self))
            if child == len(self):
                self._tokens.append(token)
                self._paths.append((*self._paths[node], child))
                self._tensors = None
            node = child
        return node

    def with_ancestors(self, nodes: Iterable[int]) -> list[int]:
        return sorted({ancestor for node in nodes for ancestor in self._paths[node]})

    def arrays(self) -> TreeArrays[np.ndarray]:
        deepest = max(map(len, self._paths))
        return TreeArrays(
            tokens=np.array(self._tokens),
            parents=np.array([path[-2:][0] for path in self._paths]),
            depths=np.array([len(path) - 1 for path in self._paths]),
            paths=np.array([path + (ROOT,) * (deepest - len(path)) for path in self._paths]),
        )

    def tensors(self, device: "torch.device") -> "TreeArrays[torch.Tensor]":
        import torch  # only its own decoder asks for these

        if self._tensors is None or self._tensors.tokens.device.type != device.type:
            columns = vars(self.arrays()).values()
            self._tensors = TreeArrays(*(torch.tensor(array, device=device) for array in columns))
        return self._tensors
