"""Every kind of backbone that a folder can name. A folder never chooses what code runs."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from autoseq._core.extras import require
from autoseq._model.backbone import Backbone, Files

Runtime = Literal["torch", "onnx"]


@dataclass(frozen=True)
class Kind:
    # Has `load(files, settings, device)`. It is imported only when needed, as its runtime is slow.
    module: str
    runtime: Runtime


KINDS = {
    "t5": Kind("autoseq._backbones.t5.backbone", "torch"),
    "t5-onnx": Kind("autoseq._backbones.t5.exported", "onnx"),
    "roberta": Kind("autoseq._backbones.bert.masked", "torch"),
    "bert-sentence": Kind("autoseq._backbones.sentence.bert", "torch"),
    "sentence-transformers": Kind("autoseq._backbones.sentence.library", "torch"),
    "sentence-onnx": Kind("autoseq._backbones.sentence.exported", "onnx"),
}


def load_backbone(
    kind: str, files: Files, settings: dict[str, Any], device: str | None
) -> Backbone:
    if KINDS[kind].runtime == "torch":
        require("A model that has not been exported", None, "torch")
    return import_module(KINDS[kind].module).load(files, settings, device)
