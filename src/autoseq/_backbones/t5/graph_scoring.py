"""The log-probability of each target given each row, from the graph that decodes a prefix tree."""

import numpy as np

from autoseq._backbones.graphs.graph import Graph
from autoseq._backbones.t5.tree import ROOT, Tree
from autoseq._model.pruning import SMALL_TREE

# Decoder positions in one call. Each has logits over the whole vocabulary.
BATCH_NODES = 128
# Attention among the nodes is quadratic, so the targets of many classes are scored in groups.
GROUP_TARGETS = 64
HIDDEN = np.float32(-1e30)


class GraphScorer:
    """Scores a tree's targets for one batch, decoding only the nodes that are asked for."""

    def __init__(self, graph: Graph, states: np.ndarray, tree: Tree) -> None:
        self._graph, self._states, self._tree = graph, states, tree.arrays()
        self._paths = self._tree.paths[tree.leaves]
        # The nodes to decode for each target: all but its end marker.
        self._inputs = self._tree.parents[self._paths]
        # Each node's log-probability given its parent, and 0 until the parent is decoded.
        self._steps = np.zeros((len(states), len(tree)), np.float32)
        self._first_states = np.zeros((len(states), states.shape[2]), np.float32)
        self._has_decoded = False

    def scores(self) -> np.ndarray:
        """[rows, targets]: exact where a target is fully decoded, and an upper bound elsewhere."""
        return self._steps[:, self._paths].sum(2)

    def first_states(self) -> np.ndarray:
        """[rows, width]: the decoder's state before it has said anything."""
        if not self._has_decoded:
            self._decode_for_all_rows(np.array([ROOT]))
        return self._first_states

    def complete(self, targets: np.ndarray | None = None) -> np.ndarray:
        """Decode the targets marked in [rows, targets], or all of them, and give `scores`."""
        if targets is None:
            targets = np.ones((len(self._steps), len(self._paths)), bool)
        # A row's place in a group is its rank among that row's own targets.
        groups = np.where(targets, (targets.cumsum(1) - 1) // GROUP_TARGETS, -1)
        for group in range(groups.max() + 1):
            rows, chosen = np.nonzero(groups == group)
            wanted = np.zeros(self._steps.shape, bool)
            wanted[rows[:, None], self._inputs[chosen]] = True
            self._decode(wanted)
        return self.scores()

    def contenders(self, weight: float, offsets: np.ndarray, margin: float) -> np.ndarray:
        """`scores`, exact for all whose `weight * score + offset` is within `margin` of the best.

        Scores only fall as decoding goes on. So once the targets that start best are finished, any
        whose start already trails the best of those by the margin needs no more work.
        """
        if len(self._tree.tokens) <= SMALL_TREE:
            return self.complete()
        is_shared = (self._inputs == self._inputs[0]).all(0)
        self._decode_for_all_rows(self._inputs[0, is_shared])
        bounds = weight * self.scores() + offsets
        leading = bounds >= bounds.max(1, keepdims=True) - margin
        bounds = weight * self.complete(leading) + offsets
        best = np.where(leading, bounds, -np.inf).max(1, keepdims=True)
        return self.complete(~leading & (bounds >= best - margin))

    def _decode_for_all_rows(self, nodes: np.ndarray) -> None:
        wanted = np.zeros(self._steps.shape, bool)
        wanted[:, nodes] = True
        self._decode(wanted)

    def _decode(self, wanted: np.ndarray) -> None:
        """`wanted` is [rows, nodes], and has every ancestor of a node that it has."""
        rows = np.flatnonzero(wanted.any(1))
        step = max(1, BATCH_NODES // wanted.sum(1).max())
        for start in range(0, len(rows), step):
            self._decode_rows(rows[start : start + step], wanted[rows[start : start + step]])
        self._has_decoded = True

    def _decode_rows(self, rows: np.ndarray, wanted: np.ndarray) -> None:
        tree, places = self._tree, wanted.cumsum(1) - 1
        # A row with fewer nodes than the others is filled up with ones that nothing attends to.
        nodes = np.argsort(~wanted, axis=1, kind="stable")[:, : places.max() + 1]
        depths = tree.depths[nodes]
        is_ancestor = tree.paths[nodes[:, :, None], depths[:, None, :]] == nodes[:, None, :]
        children = wanted[:, tree.parents]
        children[:, ROOT] = False
        row, child = np.nonzero(children)
        parent = row * nodes.shape[1] + places[row, tree.parents[child]]
        self._steps[rows[row], child], self._first_states[rows] = self._graph.run(
            states=self._states[rows],
            tokens=tree.tokens[nodes],
            depths=depths,
            hidden=np.where(is_ancestor, np.float32(0), HIDDEN)[:, None],
            steps=np.column_stack([parent, tree.tokens[child]]),
        )
