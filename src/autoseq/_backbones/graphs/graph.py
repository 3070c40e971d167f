"""A graph with its weights: running it, and its two files in a model folder."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from autoseq._core.errors import AutoSeqError, cause_of
from autoseq._model.backbone import Files

Weights = Mapping[str, np.ndarray]

# Raise it whenever a graph's results change: the caches of graphs and of features depend on it.
BUILDER_VERSION = 2
# A network's own weights in a model folder.
FLOAT_WEIGHTS = "weights.safetensors"
# onnxruntime copies weights into a quicker layout, which past this size is not worth the memory.
MOST_REPACKED_BYTES = 2**30
# Threads that want one graph at once must not each make a copy of its weights.
_OPENING = threading.Lock()


@dataclass(frozen=True, eq=False)
class Graph:
    # An ONNX model, whose large initializers are only named there.
    model: bytes
    weights: Weights

    def run(self, **inputs: np.ndarray) -> list[np.ndarray]:
        try:
            with _OPENING:
                session, _ = self._session
            return session.run(None, inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise AutoSeqError(
                f"onnxruntime cannot run the network ({cause_of(error)}). Memory may be short, or "
                "the model damaged: close other programs, copy the model again, or fit anew."
            ) from error

    def save(self, folder: Path, name: str) -> None:
        (folder / f"{name}.onnx").write_bytes(self.model)
        write_arrays(self.weights, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, files: Files, name: str) -> "Graph":
        with files.reading(f"{name}.safetensors") as file:
            weights = read_arrays(file)
        with files.reading(f"{name}.onnx") as file:
            return cls(file.read_bytes(), weights)

    @cached_property
    def _session(self) -> tuple[Any, list[Any]]:
        """The session, and the views of the weights that it relies on."""
        runtime = onnxruntime()
        options = runtime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1  # `batches` says why one
        # The graphs are written with the fused operators, so there is nothing left to optimise.
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Plans are kept by shape, and nearly every batch has a new one.
        options.enable_mem_pattern = False
        if sum(array.nbytes for array in self.weights.values()) > MOST_REPACKED_BYTES:
            options.add_session_config_entry("session.disable_prepacking", "1")
        views = [runtime.OrtValue.ortvalue_from_numpy(array) for array in self.weights.values()]
        options.add_external_initializers(list(self.weights), views)
        return runtime.InferenceSession(self.model, options, ["CPUExecutionProvider"]), views

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.model, self.weights)


def arithmetic(int8: bool) -> str:
    """Features are alike wherever this is."""
    return f"int8, version {BUILDER_VERSION}" if int8 else "float32"


def read_arrays(file: Path) -> dict[str, np.ndarray]:
    """Into memory: mapped weights would change under a model whose files were overwritten."""
    return load_file(file, backend="pread")


def write_arrays(arrays: Weights, file: Path) -> None:
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file)


def onnxruntime() -> Any:
    # It reads this as it is imported, and otherwise sends usage data.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
