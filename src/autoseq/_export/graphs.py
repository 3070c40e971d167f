"""The networks as modules whose shapes depend on no data, and their way into ONNX."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from autoseq._bert.network import Bert
from autoseq._core.packing import Padding
from autoseq._t5.decoder import TreeDecoder
from autoseq._t5.network import Encoded, Network
from autoseq._t5.tree import NO_NODE, ROOT, Tree

OPSET = 20
_ROWS, _TOKENS, _NODES = (torch.export.Dim(name) for name in ("rows", "length", "decoded"))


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


class _Sentence(nn.Module):
    def __init__(self, network: Bert) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:
        packing = Padding(present)
        return packing.row_means(self.network(packing.pack(tokens), packing))


def needed_nodes(tree: Tree) -> list[list[int]]:
    """For each target, the nodes to decode: all on its path but its end marker."""
    return [tree.with_ancestors([leaf])[:-1] for leaf in tree.leaves]


def write_encoder(network: Network, file: Path) -> None:
    _write(_Encoder(network), _sample_rows(), ["states", "means"], file)


def write_decoder(network: Network, tree: Tree, file: Path) -> None:
    present = _sample_rows()["present"]
    inputs = {
        "states": torch.zeros(*present.shape, network.shape.width),
        "present": present,
        "nodes": torch.tensor([[ROOT, 1]] * len(present)),
    }
    _write(_Decoder(network, tree), inputs, ["scores", "first_states"], file)


def write_sentence(network: Bert, file: Path) -> None:
    _write(_Sentence(network), _sample_rows(), ["means"], file)


def _sample_rows() -> dict[str, Tensor]:
    return {"tokens": torch.ones(3, 5, dtype=torch.long), "present": torch.ones(3, 5).bool()}


def _write(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], file: Path) -> None:
    shapes = {name: {0: _ROWS, 1: _NODES if name == "nodes" else _TOKENS} for name in inputs}
    with _quiet():
        program = torch.onnx.export(
            module.eval(),
            kwargs=inputs,
            output_names=outputs,
            dynamic_shapes=shapes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
        if program is None:
            raise RuntimeError("torch gave no ONNX program")
        # Each node records its Python stack, and with it paths on this machine.
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()
        program.save(file)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
