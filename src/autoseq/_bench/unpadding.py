"""Spares a peer the arithmetic on padding, which is half of SetFit's fit on a processor."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn

from autoseq._backbones.pytorch.hardware import Kernel
from autoseq._backbones.pytorch.packing import Packing


@contextmanager
def skipping_padding(network: Any, kernel: Kernel) -> Iterator[None]:
    """The linear layers of a BERT-like encoder compute only the real tokens, with `kernel`.

    Nothing reads a padding position, and dropout keeps its shapes and so its draws. The gradients
    are therefore the library's own, up to rounding.
    """
    layers: list[Any] = [part for part in network.encoder.modules() if isinstance(part, nn.Linear)]

    def forward(**inputs: Any) -> Any:
        packing = Packing(inputs["attention_mask"].bool())
        for layer in layers:
            layer.forward = partial(_packed_forward, layer, kernel, packing)
        return type(network).forward(network, **inputs)

    # Not a hook, since sentence-transformers calls `forward` itself.
    network.forward = forward
    try:
        yield
    finally:
        for module in (network, *layers):
            vars(module).pop("forward", None)


def _packed_forward(layer: nn.Linear, kernel: Kernel, packing: Packing, states: Tensor) -> Tensor:
    # The wide states between a feed-forward's two layers stay packed.
    packed = states if states.dim() == 2 else packing.pack(states)
    outputs = kernel(packed, layer.weight) + layer.bias
    return outputs if layer.out_features > layer.in_features else packing.pad(outputs)
