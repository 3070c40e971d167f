"""Graphs that PyTorch traced: the exports of releases up to 0.5, and of other sentence encoders."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._backbones.graphs.batches import asked_threads
from autoseq._backbones.graphs.graph import onnxruntime
from autoseq._core.batching import Tokens
from autoseq._model.backbone import Backbone, Files, Saved

# Small batches of like length waste little on padding, which these graphs do compute.
BATCH_TOKENS = 768


class Exported(Backbone):
    """Saves by copying the files that it was opened from."""

    kind: str

    def __init__(self, files: Files, settings: dict[str, Any]) -> None:
        self._files, self._settings = files, settings

    def open_graph(self, name: str) -> Any:
        options = onnxruntime().SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, asked_threads() or 0
        # Graphs take turns, so one's idle threads must not spin on the cores that the next needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if f"{name}.data" in self._files.names:  # a graph over 2 GB keeps its weights beside it
            with self._files.reading(f"{name}.data") as file:
                weights = np.fromfile(file, dtype=np.uint8)
            options.add_external_initializers_from_files_in_memory(
                [f"{name}.data"], [weights], [len(weights)]
            )
        with self._files.reading(name) as file:
            return onnxruntime().InferenceSession(file, options, providers=["CPUExecutionProvider"])

    def save(self, folder: Path) -> Saved:
        for name in self._files.names:
            with self._files.reading(name) as file:
                source = file
            shutil.copyfile(source, folder / name)
        return Saved(self.kind, self._settings)

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.save(folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._files, self._settings)


def padded(rows: Sequence[Tokens]) -> dict[str, np.ndarray]:
    present = np.arange(max(map(len, rows))) < np.array([len(row) for row in rows])[:, None]
    tokens = np.zeros(present.shape, dtype=np.int64)
    tokens[present] = np.concatenate(rows)
    return {"tokens": tokens, "present": present}
