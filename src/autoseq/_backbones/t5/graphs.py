"""T5 as ONNX graphs, whose shapes depend on no data."""

from pathlib import Path

import torch
from torch import Tensor, nn

from autoseq._backbones.pytorch.packing import Padding
from autoseq._backbones.pytorch.tracing import sample_rows, write_graph
from autoseq._backbones.t5.decoder import TreeDecoder
from autoseq._backbones.t5.exported import DECODER, ENCODER
from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.tree import NO_NODE, ROOT, Tree


class _Encoder(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        network, packing = self.network, Padding(present)
        states = network.run_encoder(network.embed(packing.pack(tokens)), packing, slice(None))
        states = network.encoder_norm(states)
        return packing.pad(states), packing.row_means(states)


class _Decoder(nn.Module):
    """The phrases' prefix tree is built in. Each row names the nodes that it wants decoded."""

    def __init__(self, network: Network, tree: Tree) -> None:
        super().__init__()
        self.network, self._tree, self._tensors = network, tree, tree.tensors(network.device)
        self._embedded = network.embed(self._tensors.tokens)
        self._paths = self._tensors.paths[tree.leaves]

    def forward(self, states: Tensor, present: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
        network, tree, packing = self.network, self._tensors, Padding(nodes != NO_NODE)
        decoder = TreeDecoder(network, Encoded(states.flatten(0, 1), Padding(present)), self._tree)
        bias = decoder.ancestor_bias(nodes, nodes)
        decoded = decoder.run_layers(self._embedded[packing.pack(nodes)], packing, bias)
        next_scores = packing.pad(network.logits(decoded).log_softmax(1)[:, tree.tokens])
        steps = torch.where(nodes[:, :, None] == tree.parents, next_scores, 0).sum(1)
        scores = torch.where(self._paths != ROOT, steps[:, self._paths], 0).sum(2)
        return scores, packing.pad(decoded)[:, 0]


def write_graphs(network: Network, tree: Tree, folder: Path, int8: bool) -> list[list[int]]:
    """Gives, for each target, the nodes to decode: all on its path but its end marker."""
    rows = sample_rows()
    decoder_inputs = {
        "states": torch.zeros(*rows["present"].shape, network.shape.width),
        "present": rows["present"],
        "nodes": torch.tensor([[ROOT, 1]] * len(rows["present"])),
    }
    write_graph(_Encoder(network), rows, ["states", "means"], folder / ENCODER, int8)
    decoder = _Decoder(network, tree)
    write_graph(decoder, decoder_inputs, ["scores", "first_states"], folder / DECODER, int8)
    return [tree.with_ancestors([leaf])[:-1] for leaf in tree.leaves]
