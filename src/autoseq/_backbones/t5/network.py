"""The T5 network: its weights, its encoder and its output layer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from autoseq._backbones.pytorch.dropout import Dropout
from autoseq._backbones.pytorch.hardware import Hardware
from autoseq._backbones.pytorch.packing import Packing
from autoseq._backbones.t5.layers import (
    HIDDEN,
    Attention,
    Dense,
    FeedForward,
    PositionBias,
)
from autoseq._backbones.t5.shape import Architecture
from autoseq._core.batching import Tokens, batches_by_length
from autoseq._core.errors import explaining_a_full_gpu


@dataclass
class Encoded:
    """A batch of rows as the decoder needs them."""

    states: Tensor  # packed: [tokens, width]
    packing: Packing
    # Cross-attention keys and values by decoder layer, shared by all phrases and beams.
    projected: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.packing.present)

    def padding_bias(self) -> Tensor:
        return torch.where(self.packing.present, 0.0, HIDDEN)[:, None, None, :]


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, states: Tensor, packing: Packing, bias: Tensor) -> Tensor:
        normed = self.attention.norm(states)
        keys, values = self.attention.keys_and_values(normed, packing)
        states = states + self.attention(normed, packing, keys, values, bias)
        return states + self.feed_forward(states)


class DecoderLayer(nn.Module):
    """Weights only: `TreeDecoder` runs them, since it owns the caches."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.cross_attention = Attention(shape)
        self.feed_forward = FeedForward(shape)


class Network(nn.Module):
    def __init__(self, shape: Architecture, weights: dict[str, Tensor], hardware: Hardware) -> None:
        super().__init__()
        self.shape = shape
        with torch.device("meta"):
            self.embedding = nn.Parameter(torch.empty(shape.vocabulary, shape.width))
            self.output = None if shape.tied_output else nn.Parameter(self.embedding.clone())
            self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
            self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
            self.encoder_positions = PositionBias(shape, both_ways=True)
            self.decoder_positions = PositionBias(shape, both_ways=False)
            self.encoder_norm = nn.RMSNorm(shape.width, shape.epsilon)
            self.decoder_norm = nn.RMSNorm(shape.width, shape.epsilon)
            soft_prompt = nn.Parameter(torch.empty(shape.soft_prompt, shape.width))
            self.soft_prompt = soft_prompt if shape.soft_prompt else None
        self.dropout = Dropout(shape.dropout)
        self.load_state_dict(weights, assign=True)
        self.requires_grad_(False).eval().move(hardware)

    def move(self, hardware: Hardware) -> None:
        self.hardware = hardware
        with explaining_a_full_gpu():
            self.to(hardware.device, torch.float32)
        for module in self.modules():
            if isinstance(module, Dense):
                module.kernel = hardware.kernel

    @property
    def device(self) -> torch.device:
        return self.hardware.device

    @property
    def cache_capacity(self) -> int:
        """How many tokens' or nodes' keys and values fit in the memory budget."""
        each = self.shape.decoder_layers * 2 * self.shape.heads * self.shape.head_width * 4
        return self.hardware.memory_budget // each

    def batches(self, rows: Sequence[Tokens], nodes: int) -> Iterator[list[int]]:
        """Indices of batches that fit the budget with `nodes` decoder positions a row."""
        half = self.cache_capacity // 2
        lengths = [len(row) + self.shape.soft_prompt for row in rows]
        return batches_by_length(lengths, min(self.hardware.batch_tokens, half), half // nodes)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(functional.embedding(tokens, self.embedding))

    def encode(self, rows: Sequence[Tokens]) -> Encoded:
        return self.finish_encoding(self.start_encoding(rows, 0), 0)

    def start_encoding(self, rows: Sequence[Tokens], layers: int) -> list[Tensor]:
        """Each row's states after the lowest `layers` layers."""
        lengths = [len(row) for row in rows]
        states = self.embed(torch.tensor(list(chain(*rows)), device=self.device))
        if self.soft_prompt is not None:
            prefix = self.soft_prompt
            states = torch.cat([part for row in states.split(lengths) for part in (prefix, row)])
            lengths = [length + len(prefix) for length in lengths]
        packing = Packing.of_lengths(lengths, self.device)
        return list(self.run_encoder(states, packing, slice(layers)).split(lengths))

    def finish_encoding(self, started: Sequence[Tensor], layers: int) -> Encoded:
        lengths = [len(row) for row in started]
        packing = Packing.of_lengths(lengths, self.device)
        states = self.run_encoder(torch.cat(list(started)), packing, slice(layers, None))
        return Encoded(self.dropout(self.encoder_norm(states)), packing)

    def run_encoder(self, states: Tensor, packing: Packing, layers: slice) -> Tensor:
        if chosen := list(self.encoder)[layers]:
            positions = torch.arange(packing.present.shape[1], device=self.device)[None]
            bias = self.encoder_positions(positions, positions)
            bias = torch.where(packing.present[:, None, None, :], bias, HIDDEN)
            for layer in chosen:
                states = layer(states, packing, bias)
        return states

    def logits(self, states: Tensor) -> Tensor:
        """Final decoder states [n, width] to [n, vocabulary]."""
        if self.shape.scaled_output:
            states = states * self.shape.width**-0.5
        weight = self.embedding if self.output is None else self.output
        # bf16 would round a logit near 30 to a multiple of an eighth.
        exact = self.device.type != "cpu"
        return functional.linear(states, weight) if exact else self.hardware.kernel(states, weight)
