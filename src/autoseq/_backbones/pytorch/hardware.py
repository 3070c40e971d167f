"""The device to run on, its fastest matrix product and how much memory a batch may take."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from autoseq._core.errors import AutoSeqError

# (inputs [n, in], weight [out, in]) to outputs [n, out], all float32.
Kernel = Callable[[Tensor, Tensor], Tensor]
# The layers of one pass share their shapes, so a few kernels serve them all.
KEPT_ONEDNN_KERNELS = 48


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    kernel: Kernel
    # Bytes of attention keys and values that may be held at once.
    memory_budget: int = 2**30
    batch_tokens: int = 2048

    @property
    def arithmetic(self) -> str:
        """Features are alike, to float32's rounding, wherever this is."""
        return "bfloat16" if self.kernel is bfloat16_product else "float32"


def plain_product(inputs: Tensor, weight: Tensor) -> Tensor:
    return functional.linear(inputs, weight)


PLAIN_CPU = Hardware(torch.device("cpu"), plain_product)


def bfloat16_product(inputs: Tensor, weight: Tensor) -> Tensor:
    """Only the product is rounded. Sums, norms and softmaxes around it stay in float32."""
    return functional.linear(inputs.bfloat16(), weight.bfloat16()).float()


def onednn_product(inputs: Tensor, weight: Tensor) -> Tensor:
    return _OneDnnProduct.apply(inputs, weight)


class _OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(inputs if weight.requires_grad else None, weight)
        return onednn(inputs, weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        inputs, weight = context.saved_tensors
        for_inputs, for_weight = context.needs_input_grad
        # On transposed operands, oneDNN keeps its lead only with AVX-512.
        product = onednn if torch.backends.cpu.get_cpu_capability() == "AVX512" else plain_product
        return (
            product(gradient, weight.T) if for_inputs else None,
            product(gradient.T, inputs.T) if for_weight else None,
        )


def onednn(inputs: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight, None, "none", [], "")


class Movable(Protocol):
    hardware: Hardware

    def move(self, hardware: Hardware) -> None: ...


@contextmanager
def on_plain_cpu(network: Movable) -> Iterator[None]:
    """The fast kernels have no ONNX form, and a GPU's are too coarse to compare against."""
    before = network.hardware
    try:
        network.move(PLAIN_CPU)
        yield
    finally:
        network.move(before)


def choose_hardware(name: str | None) -> Hardware:
    device = _device(name)
    if device.type == "cuda":
        # fp16 overflows in T5, so a GPU without bf16 stays in float32.
        native = torch.cuda.get_device_capability(device)[0] >= 8
        memory = torch.cuda.get_device_properties(device).total_memory
        return Hardware(device, bfloat16_product if native else plain_product, memory // 6, 16384)
    if device.type == "cpu" and _onednn_is_faster():
        bound_onednn_caches()
        return Hardware(device, onednn_product)
    return Hardware(device, plain_product)


def _onednn_is_faster() -> bool:
    """PyTorch's default, MKL, is slow on AMD processors, the only ones with SSE4a."""
    return (
        bool(torch.cpu.get_capabilities().get("sse4a"))
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def bound_onednn_caches() -> None:
    """oneDNN and PyTorch each keep 1,024 compiled kernels, of about 0.6 MB, one for each shape.

    Packed rows give nearly every batch a new shape. Both read their size at the first product.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(KEPT_ONEDNN_KERNELS))


def _device(name: str | None) -> torch.device:
    available = [f"cuda:{index}" for index in _usable_gpus()]
    if available:
        available.append("cuda")
    if torch.backends.mps.is_available():
        available.append("mps")
    available.append("cpu")
    if name is None or name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise AutoSeqError(
            f"The device {name!r} is not available here. Choose from: {', '.join(available)}."
        )
    return torch.device(available[0] if name == "cuda" else name)


def _usable_gpus() -> list[int]:
    """torch counts every card, also one whose driver or architecture is too old for its build."""
    if not torch.cuda.is_available():
        return []
    built_for = [int(n) for name in torch.cuda.get_arch_list() for n in re.findall(r"_(\d+)", name)]
    capabilities = map(torch.cuda.get_device_capability, range(torch.cuda.device_count()))
    return [
        index
        for index, (major, minor) in enumerate(capabilities)
        if 10 * major + minor >= min(built_for, default=0)
    ]
