"""BERT and RoBERTa, on packed rows. Weights keep their transformers names."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from autoseq._backbones.bert.shape import BertShape
from autoseq._backbones.graphs.checkpoint import load_tokenizer as load_tokenizer
from autoseq._backbones.graphs.checkpoint import read_json
from autoseq._backbones.pytorch.hardware import PLAIN_CPU, Hardware, choose_hardware
from autoseq._backbones.pytorch.packing import Packing
from autoseq._backbones.pytorch.weights import WEIGHTS, read_weights
from autoseq._core.batching import Tokens
from autoseq._core.errors import explaining_a_full_gpu
from autoseq._core.hub import model_file
from autoseq._model.backbone import Files

DROPOUT = 0.1
_WORDS = "embeddings.word_embeddings.weight"


class Bert(nn.Module):
    def __init__(self, shape: BertShape, weights: dict[str, Tensor], hardware: Hardware) -> None:
        super().__init__()
        self.shape = shape
        self.weights = {
            name: nn.Parameter(weight, requires_grad=False) for name, weight in weights.items()
        }
        self.registered = nn.ParameterList(self.weights.values())
        self.width = weights[_WORDS].shape[1]
        self.eval().move(hardware)
        self.encode([[0]])  # a missing weight fails here, and not at the first text

    def move(self, hardware: Hardware) -> None:
        self.hardware, self.device = hardware, hardware.device
        with explaining_a_full_gpu():
            self.to(hardware.device, torch.float32)

    def lowest(self, layers: int) -> "Bert":
        """A network of these layers alone, which shares their weights."""
        dropped = tuple(f"encoder.layer.{layer}." for layer in range(layers, self.shape.layers))
        kept = {
            name: weight.data
            for name, weight in self.weights.items()
            if not name.startswith(dropped)
        }
        return Bert(replace(self.shape, layers=min(layers, self.shape.layers)), kept, self.hardware)

    def encode(self, rows: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        tokens, packing = self.packed(rows)
        return self.forward(tokens, packing), packing

    def packed(self, rows: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        packing = Packing.of_lengths([len(row) for row in rows], self.device)
        return torch.tensor(list(chain(*rows)), device=self.device), packing

    def forward(self, tokens: Tensor, packing: Packing) -> Tensor:
        """Packed tokens to packed states."""
        return deque(self.each_layer(tokens, packing), maxlen=1).pop()

    def each_layer(self, tokens: Tensor, packing: Packing) -> Iterator[Tensor]:
        """The tokens' own vectors, and then each layer's states."""
        positions = packing.pack(packing.present.cumsum(1) - 1) + self.shape.first_position
        states = (
            functional.embedding(tokens, self.weights[_WORDS])
            + functional.embedding(positions, self.weights["embeddings.position_embeddings.weight"])
            + self.weights["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._dropout(self._norm(states, "embeddings.LayerNorm"))
        yield states
        for layer in range(self.shape.layers):
            states = self._layer(states, packing, f"encoder.layer.{layer}")
            yield states

    def word_scores(self, states: Tensor) -> Tensor:
        """RoBERTa's log-probabilities of every token at these masks."""
        states = functional.gelu(self._dense(states, "lm_head.dense"))
        states = self._norm(states, "lm_head.layer_norm")
        logits = functional.linear(states, self.weights[_WORDS], self.weights["lm_head.bias"])
        return logits.log_softmax(1)

    def _layer(self, states: Tensor, packing: Packing, name: str) -> Tensor:
        queries, keys, values = (
            packing.pad(self._dense(states, f"{name}.attention.self.{part}"))
            .unflatten(2, (self.shape.heads, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        visible = packing.present[:, None, None, :]
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=visible, dropout_p=DROPOUT if self.training else 0.0
        )
        mixed = packing.pack(mixed.transpose(1, 2)).flatten(1)
        states = states + self._dropout(self._dense(mixed, f"{name}.attention.output.dense"))
        states = self._norm(states, f"{name}.attention.output.LayerNorm")
        inner = functional.gelu(self._dense(states, f"{name}.intermediate.dense"))
        states = states + self._dropout(self._dense(inner, f"{name}.output.dense"))
        return self._norm(states, f"{name}.output.LayerNorm")

    def _dense(self, inputs: Tensor, name: str) -> Tensor:
        product = self.hardware.kernel(inputs, self.weights[f"{name}.weight"])
        return product.add_(self.weights[f"{name}.bias"])

    def _norm(self, inputs: Tensor, name: str) -> Tensor:
        weight, bias = (self.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(inputs, weight.shape, weight, bias, self.shape.epsilon)

    def _dropout(self, states: Tensor) -> Tensor:
        return functional.dropout(states, DROPOUT, self.training)


def load_bert(name: str, family: str, hardware: Hardware) -> Bert:
    """A published checkpoint of the `family` "bert" or "roberta"."""
    shape = BertShape.of(read_json(name, "config.json"), family)
    stored = read_weights(model_file(name, "model.safetensors"))
    weights = {key.removeprefix(f"{family}."): weight for key, weight in stored.items()}
    used = {
        key: weight
        for key, weight in weights.items()
        if key.startswith(("embeddings.", "encoder.", "lm_head.")) and weight.is_floating_point()
    }
    return Bert(shape, used, hardware)


def read_bert(files: Files, shape: dict[str, Any], device: str | None) -> Bert:
    """One that a model folder holds."""
    hardware, sizes = choose_hardware(device), BertShape(**shape)
    with files.reading(WEIGHTS) as file:
        network = Bert(sizes, read_weights(file), PLAIN_CPU)
    network.move(hardware)  # outside the block, since a full GPU is no fault of the file
    return network
