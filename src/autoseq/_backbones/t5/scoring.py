"""The log-probability of each target given each row: the paper's Eq. 1."""

from collections.abc import Sequence

import torch
from torch import Tensor

from autoseq._backbones.t5.decoder import TreeDecoder
from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.tree import NO_NODE, ROOT, Tree
from autoseq._core.batching import Tokens
from autoseq._core.errors import AutoSeqError
from autoseq._model.pruning import MARGIN, SMALL_TREE

# Positions whose logits over the whole vocabulary are held at once.
LOGIT_ROWS = 512
# Attention within a tree is quadratic in its nodes, so long lists of targets are split.
GROUP_NODES = 256


class Scorer:
    """Scores a tree's targets for one batch, decoding only the nodes that are asked for."""

    def __init__(self, network: Network, encoded: Encoded, tree: Tree) -> None:
        self._network = network
        self._decoder = TreeDecoder(network, encoded, tree)
        self._tree = tree.tensors(network.device)
        leaves = torch.tensor(tree.leaves, device=network.device)
        self._paths = self._tree.paths[leaves]
        # The nodes to decode for each target: all but its end marker.
        self._inputs = self._tree.parents[self._paths]
        self._done = torch.zeros(len(encoded), len(tree), dtype=torch.bool, device=network.device)
        # Each node's log-probability given its parent, and 0 until the parent is decoded.
        self._steps = torch.zeros_like(self._done, dtype=torch.float32)
        self._root_states = torch.empty(0)

    def scores(self) -> Tensor:
        """[rows, targets]: exact where a target is fully decoded, and an upper bound elsewhere."""
        return self._steps[:, self._paths].sum(2)

    def first_states(self) -> Tensor:
        """[rows, width]: the decoder's state before it has said anything."""
        self._decode(torch.zeros_like(self._done).index_fill_(1, self._paths[0, :1], True))
        return self._root_states

    def complete(self, targets: Tensor | None = None) -> Tensor:
        """Decode the targets marked in [rows, targets], or all of them, and give `scores`."""
        inputs = self._inputs.expand(len(self._done), -1, -1)
        if targets is not None:
            inputs = torch.where(targets[:, :, None], inputs, ROOT)
        self._decode(torch.zeros_like(self._done).scatter_(1, inputs.flatten(1), True))
        return self.scores()

    def contenders(
        self, weight: float = 1.0, offsets: Tensor | float = 0.0, margin: float = MARGIN
    ) -> Tensor:
        """`scores`, exact for all whose `weight * score + offset` is within `margin` of the best.

        Scores only fall as decoding goes on, so a target that trails the leader by more than the
        margin can wait, and never needs finishing if the leader stays that far ahead.
        """
        if len(self._tree.tokens) <= SMALL_TREE:
            return self.complete()
        while True:
            bounds = weight * self.scores() + offsets
            alive = bounds >= bounds.amax(1, keepdim=True) - margin
            pending = ~self._done[:, self._inputs] & alive[:, :, None]
            if not pending.any():
                return self.scores()
            first = torch.where(pending & (pending.cumsum(2) == 1), self._inputs, ROOT)
            self._decode(torch.zeros_like(self._done).scatter_(1, first.flatten(1), True))

    def _decode(self, wanted: Tensor) -> None:
        wanted = wanted & ~self._done
        if not wanted.any():
            return
        rows, nodes = wanted.nonzero(as_tuple=True)
        slots = wanted.cumsum(1) - 1
        padded = torch.full((len(wanted), int(slots.max()) + 1), NO_NODE, device=wanted.device)
        padded[rows, slots[rows, nodes]] = nodes
        states = self._decoder.extend(padded)
        if wanted[:, ROOT].any():
            self._root_states = states[nodes == ROOT]
        self._done = self._done | wanted

        children = wanted[:, self._tree.parents]
        children[:, ROOT] = False
        child_rows, child_nodes = children.nonzero(as_tuple=True)
        packed_place = (wanted.flatten().cumsum(0) - 1).view_as(wanted)
        parents = packed_place[child_rows, self._tree.parents[child_nodes]]
        for start in range(0, len(states), LOGIT_ROWS):
            log_probabilities = next_token_scores(self._network, states[start : start + LOGIT_ROWS])
            here = (parents >= start) & (parents < start + LOGIT_ROWS)
            steps = log_probabilities[parents[here] - start, self._tree.tokens[child_nodes[here]]]
            self._steps = self._steps.index_put((child_rows[here], child_nodes[here]), steps)


def next_token_scores(network: Network, states: Tensor) -> Tensor:
    scores = network.logits(states).log_softmax(1)
    # One non-finite logit spoils the normaliser, and with it every score in its row.
    if not scores[:, 0].isfinite().all():
        raise AutoSeqError(
            "The model gave scores that are not finite numbers. Its weights may be damaged, or "
            "training diverged. Try another checkpoint or seed, or the device 'cpu'."
        )
    return scores


def score_encoded(network: Network, encoded: Encoded, targets: Sequence[Tokens]) -> Tensor:
    """[rows, targets], for any number of targets."""
    scores = torch.empty(len(encoded), len(targets), device=network.device)
    for group in _groups(targets):
        tree = Tree(targets[index] for index in group)
        scores[:, group] = Scorer(network, encoded, tree).complete()
    return scores


def _groups(targets: Sequence[Tokens]) -> list[list[int]]:
    groups: list[list[int]] = []
    tree = Tree()
    for index in sorted(range(len(targets)), key=lambda index: tuple(targets[index])):
        if not groups or len(tree) >= GROUP_NODES:
            groups.append([])
            tree = Tree()
        tree.add(targets[index][:-1])
        groups[-1].append(index)
    return groups
