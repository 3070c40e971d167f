"""Products with a frozen weight in bfloat16, which halve a training step on a recent processor."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from autoseq._backbones.pytorch.hardware import bound_onednn_caches, onednn


def rounding_is_faster(device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
        # ONEDNN_MAX_CPU_ISA can forbid what the processor has.
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


class RoundedWeight:
    """Copies of a weight and its transpose in oneDNN's own layout, made when first needed."""

    def __init__(self, weight: Tensor) -> None:
        bound_onednn_caches()
        self._weight = weight

    def __call__(self, inputs: Tensor) -> Tensor:
        return _RoundedProduct.apply(inputs, self)

    @cached_property
    def for_outputs(self) -> Tensor:
        return _reordered(self._weight)

    @cached_property
    def for_gradients(self) -> Tensor:
        return _reordered(self._weight.T)


class _RoundedProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: RoundedWeight) -> Tensor:
        context.weight = weight
        return onednn(inputs.bfloat16(), weight.for_outputs).float()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return onednn(gradient.bfloat16(), context.weight.for_gradients).float(), None


def _reordered(weight: Tensor) -> Tensor:
    usual_rows = 256  # of the inputs, by which oneDNN picks the layout
    return torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16().contiguous(), usual_rows)
