"""From a sentence encoder that has no graph of ours to an ONNX file."""

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from autoseq._backbones.pytorch.int8 import quantise
from autoseq._core.errors import AutoSeqError, cause_of

OPSET = 20
_ROWS, _TOKENS = torch.export.Dim("rows"), torch.export.Dim("length")


def sample_rows() -> dict[str, Tensor]:
    present = torch.arange(5) < torch.tensor([[5], [4], [2]])
    return {"tokens": torch.ones(3, 5, dtype=torch.long), "present": present}


def write_graph(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], file: Path, int8: bool
) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # the exporter imports onnxruntime
    shapes = {name: {0: _ROWS, 1: _TOKENS} for name in inputs}
    with _quiet(), _explained():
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
    if int8:
        quantise(file)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except torch.onnx.OnnxExporterError as error:
        raise AutoSeqError(
            f"PyTorch cannot write this network as ONNX ({cause_of(error.__cause__ or error)}). "
            "Use the model as it is, or distill it."
        ) from error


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
