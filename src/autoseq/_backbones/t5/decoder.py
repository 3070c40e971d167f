"""T5's decoder, run over the nodes of a prefix tree."""

from typing import cast

import torch
from torch import Tensor

from autoseq._backbones.pytorch.packing import Packing
from autoseq._backbones.t5.layers import HIDDEN
from autoseq._backbones.t5.network import DecoderLayer, Encoded, Network
from autoseq._backbones.t5.tree import NO_NODE, ROOT, Tree


class TreeDecoder:
    """Decodes nodes for a batch of rows. A node attends to its ancestors, which are cached."""

    def __init__(self, network: Network, encoded: Encoded, tree: Tree) -> None:
        self._network = network
        self._encoded = encoded
        self._tree = tree
        self._nodes: Tensor | None = None
        self._cache: dict[int, tuple[Tensor, Tensor]] = {}

    def extend(self, nodes: Tensor) -> Tensor:
        """The packed final states of `nodes`, whose ancestors are among them or came earlier.

        `nodes` is [rows, n], filled up with NO_NODE, or in every call [1, n] for all rows alike.
        """
        network, encoded = self._network, self._encoded
        self._nodes = nodes if self._nodes is None else torch.cat([self._nodes, nodes], 1)
        bias = self.ancestor_bias(nodes, self._nodes)
        nodes = nodes.expand(len(encoded), -1)
        packing = Packing(nodes != NO_NODE)
        states = network.embed(self._tree.tensors(network.device).tokens[packing.pack(nodes)])
        return self.run_layers(states, packing, bias)

    def run_layers(self, states: Tensor, packing: Packing, bias: Tensor) -> Tensor:
        network, encoded = self._network, self._encoded
        padding_bias = encoded.padding_bias()
        for depth, layer in enumerate(cast(list[DecoderLayer], network.decoder)):
            itself, cross = layer.attention, layer.cross_attention
            normed = itself.norm(states)
            keys, values = self._append(depth, *itself.keys_and_values(normed, packing))
            states = states + itself(normed, packing, keys, values, bias)
            if depth not in encoded.projected:
                encoded.projected[depth] = cross.keys_and_values(encoded.states, encoded.packing)
            keys, values = encoded.projected[depth]
            states = states + cross(cross.norm(states), packing, keys, values, padding_bias)
            states = states + layer.feed_forward(states)
        return network.dropout(network.decoder_norm(states))

    def keep_only(self, nodes: Tensor) -> None:
        """Free every cached node but these. For nodes that all rows share."""
        if self._nodes is None:
            return
        kept = torch.isin(self._nodes[0], nodes).nonzero().squeeze(1)
        self._nodes = self._nodes[:, kept]
        for depth, (keys, values) in self._cache.items():
            self._cache[depth] = keys.index_select(2, kept), values.index_select(2, kept)

    def _append(self, depth: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if depth in self._cache:
            earlier_keys, earlier_values = self._cache[depth]
            keys = torch.cat([earlier_keys, keys], 2)
            values = torch.cat([earlier_values, values], 2)
        self._cache[depth] = keys, values
        return keys, values

    def ancestor_bias(self, queries: Tensor, keys: Tensor) -> Tensor:
        tree = self._tree.tensors(self._network.device)
        key_depths = tree.depths[keys]
        at_key_depth = key_depths[:, None, :].expand(-1, queries.shape[1], -1)
        is_ancestor = tree.paths[queries].gather(2, at_key_depth) == keys[:, None, :]
        bias = self._network.decoder_positions(tree.depths[queries], key_depths)
        return torch.where(is_ancestor[:, None], bias, HIDDEN)


def first_states(network: Network, encoded: Encoded, tree: Tree) -> Tensor:
    """[rows, width]: a frozen decoder's state at the root alone.

    With one query a row, it is cheaper to project the query than every token's key and value.
    That saves an eighth of T5's work on a row.
    """
    root = tree.tensors(network.device).tokens[ROOT].expand(len(encoded))
    states, by_head = network.embed(root), (network.shape.heads, -1)
    tokens, padding_bias = encoded.packing.pad(encoded.states), encoded.padding_bias()[:, 0]
    for layer in cast(list[DecoderLayer], network.decoder):
        itself, cross = layer.attention, layer.cross_attention
        states = states + itself.adapter(itself.o(itself.v(itself.norm(states))))
        queries = cross.q(cross.norm(states)).unflatten(1, by_head)
        queries = torch.einsum("rhd,hdw->rhw", queries, cross.k.weight.unflatten(0, by_head))
        mixed = (queries @ tokens.mT + padding_bias).softmax(2) @ tokens
        values = torch.einsum("rhw,hdw->rhd", mixed, cross.v.weight.unflatten(0, by_head))
        states = states + cross.adapter(cross.o(values.flatten(1)))
        states = states + layer.feed_forward(states)
    return network.decoder_norm(states)
