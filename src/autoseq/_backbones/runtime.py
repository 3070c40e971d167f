"""Which library runs a network. The settings decide, and never what happens to be installed."""

import re
from typing import Literal

from autoseq._core.errors import AutoSeqError, option
from autoseq._core.extras import require_extra

Runtime = Literal["torch", "onnx"]


def asks_for_gpu(device: str | None) -> bool:
    if device in (None, "auto", "cpu"):
        return False
    if not re.fullmatch(r"cuda(:\d+)?|mps", str(device)):
        raise AutoSeqError(
            f"The device {device!r} is not available here. Choose from: cpu, cuda, cuda:0, mps."
        )
    return True


def runtime_for(device: str | None, without_graph: str | None = None) -> Runtime:
    """`without_graph` names the network if only PyTorch can run it. That is then made sure of."""
    if asks_for_gpu(device):
        require_extra(option("device", device), "train")
    elif without_graph:
        require_extra(without_graph, "train")
    else:
        return "onnx"
    return "torch"
