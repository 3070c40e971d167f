"""Every kind of backbone that a folder can name. A folder never chooses what code runs."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from autoseq._backbones.runtime import Runtime as Runtime
from autoseq._backbones.runtime import asks_for_gpu, runtime_for
from autoseq._core.errors import option, warn
from autoseq._model.backbone import Backbone, Files


@dataclass(frozen=True)
class Kind:
    """Its modules are imported only when needed, as their runtimes are slow to start."""

    # Has `load(files, settings)`, for onnxruntime.
    onnx_module: str | None = None
    # Has `load(files, settings, device)`, for PyTorch.
    torch_module: str | None = None

    @property
    def runtime(self) -> Runtime:
        """The one that wrote its files."""
        return "torch" if self.torch_module else "onnx"


KINDS = {
    # Our own graphs, which are in 8 bits unless they were exported from 32.
    "t5-graph": Kind("autoseq._backbones.t5.graph_backbone"),
    "sentence-graph": Kind("autoseq._backbones.sentence.graph_encoder"),
    # Weights in 32 bits. On the CPU, graphs are built from them as they load.
    "t5": Kind("autoseq._backbones.t5.float_backbone", "autoseq._backbones.t5.backbone"),
    "bert-sentence": Kind(
        "autoseq._backbones.sentence.float_encoder", "autoseq._backbones.sentence.bert"
    ),
    "roberta": Kind(torch_module="autoseq._backbones.bert.masked"),
    "sentence-transformers": Kind(torch_module="autoseq._backbones.sentence.library"),
    # Graphs that PyTorch traced.
    "t5-onnx": Kind("autoseq._backbones.t5.exported"),
    "sentence-onnx": Kind("autoseq._backbones.sentence.exported"),
}


def load_backbone(
    kind: str, files: Files, settings: dict[str, Any], device: str | None
) -> Backbone:
    onnx_module, torch_module = KINDS[kind].onnx_module, KINDS[kind].torch_module
    without_graph = None if onnx_module else f"A model with a {kind} network"
    if torch_module and runtime_for(device, without_graph) == "torch":
        return import_module(torch_module).load(files, settings, device)
    if asks_for_gpu(device):
        warn(
            "This model was made for the CPU, and runs there. For one that runs on the GPU, "
            f"fit with {option('device', device)}."
        )
    return import_module(str(onnx_module)).load(files, settings)
