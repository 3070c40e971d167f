"""T5's building blocks, on packed rows."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from autoseq._backbones.pytorch.dropout import Dropout, attention, dropout
from autoseq._backbones.pytorch.hardware import Kernel, plain_product
from autoseq._backbones.pytorch.packing import Packing
from autoseq._backbones.t5.shape import Architecture

# Finite, so that a padding query, which sees nothing, gives no NaN.
HIDDEN = -1e30
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}


class Dense(nn.Module):
    """A linear map, plus whatever trainable correction is attached to it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.kernel: Kernel = plain_product
        # Stands in for the product in training steps, where its rounding is lost in the dropout.
        self.rounded: Callable[[Tensor], Tensor] | None = None
        self.correction: nn.Module | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training and self.rounded is not None:
            outputs = self.rounded(inputs)
        else:
            outputs = self.kernel(inputs, self.weight)
        return outputs if self.correction is None else outputs + self.correction(inputs)


class Adapter(nn.Module):
    """A bottleneck beside a sub-layer's output (Houlsby et al. 2019)."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.zeros(shape.adapter_width, shape.width))
        self.up = nn.Parameter(torch.zeros(shape.width, shape.adapter_width))

    def forward(self, states: Tensor) -> Tensor:
        # ReLU with no bias keeps the change in proportion to T5's states, which vary hugely.
        return states + functional.linear(functional.linear(states, self.down).relu(), self.up)


def optional_adapter(shape: Architecture) -> nn.Module:
    return Adapter(shape) if shape.adapter_width else nn.Identity()


class Attention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.norm = nn.RMSNorm(shape.width, shape.epsilon)
        joined = shape.heads * shape.head_width
        self.q, self.k, self.v = (Dense(shape.width, joined) for _ in range(3))
        self.o = Dense(joined, shape.width)
        self.adapter = optional_adapter(shape)

    def keys_and_values(self, states: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        """Each is [rows, heads, width, head_width]."""
        return self._by_head(self.k(states), packing), self._by_head(self.v(states), packing)

    def forward(
        self, normed: Tensor, packing: Packing, keys: Tensor, values: Tensor, bias: Tensor
    ) -> Tensor:
        rate = self.shape.dropout if self.training else 0.0
        mixed = attention(self._by_head(self.q(normed), packing), keys, values, bias, rate)
        return dropout(self.adapter(self.o(packing.pack(mixed.transpose(1, 2)).flatten(1))), rate)

    def _by_head(self, packed: Tensor, packing: Packing) -> Tensor:
        return packing.pad(packed).unflatten(2, (self.shape.heads, -1)).transpose(1, 2)


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(shape.width, shape.epsilon)
        self.wi = Dense(shape.width, shape.inner_width)
        self.gate = Dense(shape.width, shape.inner_width) if shape.gated else None
        self.wo = Dense(shape.inner_width, shape.width)
        self.adapter = optional_adapter(shape)
        self.activation = ACTIVATIONS[shape.activation]
        self.dropout = Dropout(shape.dropout)

    def forward(self, states: Tensor) -> Tensor:
        normed = self.norm(states)
        inner = self.activation(self.wi(normed))
        if self.gate is not None:
            inner = inner * self.gate(normed)
        return self.dropout(self.adapter(self.wo(self.dropout(inner))))


class PositionBias(nn.Module):
    """What each head adds to its attention for the distance from query to key."""

    def __init__(self, shape: Architecture, both_ways: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(shape.position_buckets, shape.heads))
        self.both_ways = both_ways
        self.max_distance = shape.max_distance

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Positions [rows, n] and [rows, m] to a bias [rows, heads, n, m]."""
        ahead = keys[:, None, :] - queries[:, :, None]
        buckets = len(self.weight) // 2 if self.both_ways else len(self.weight)
        distance = ahead.abs() if self.both_ways else (-ahead).clamp(min=0)
        exact = buckets // 2
        spread = torch.log(distance.clamp(min=1) / exact) / math.log(self.max_distance / exact)
        far = (exact + (spread * (buckets - exact)).long()).clamp(max=buckets - 1)
        bucket = torch.where(distance < exact, distance, far)
        if self.both_ways:
            bucket = bucket + (ahead > 0) * buckets
        return functional.embedding(bucket, self.weight).permute(0, 3, 1, 2).contiguous()
