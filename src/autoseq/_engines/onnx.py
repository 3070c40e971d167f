"""Exported networks on onnxruntime, with no torch."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from autoseq._core.batching import Tokens, batches_by_length
from autoseq._data.examples import Text
from autoseq._text.sentences import SentenceTokenizer

# Small batches of like length waste little on padding, which these graphs do compute.
BATCH_TOKENS = 768
# Decoder positions in one call. Each has logits over the whole vocabulary.
BATCH_NODES = 1024
# Attention among the nodes is quadratic, so the phrases of many classes are scored in groups.
GROUP_CLASSES = 64


def open_graph(file: Path) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # As torch does, so that a Ray worker keeps to its one core.
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options.intra_op_num_threads = int(threads)
    # The graphs take turns, so one's idle threads must not spin on the cores that the next needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


class OnnxEngine:
    exported = True

    def __init__(self, encoder: Any, decoder: Any, nodes: Sequence[Sequence[int]]) -> None:
        """`nodes` holds, for each class, the prefix tree's nodes that its score needs decoded."""
        self.encoder, self.decoder, self.nodes = encoder, decoder, nodes

    def batches(self, rows: Sequence[Tokens]) -> Iterator[list[int]]:
        return batches_by_length(list(map(len, rows)), BATCH_TOKENS, len(rows))

    def read(self, rows: Sequence[Tokens]) -> "_OnnxPass":
        return _OnnxPass(self, rows)


class _OnnxPass:
    def __init__(self, engine: OnnxEngine, rows: Sequence[Tokens]) -> None:
        self._engine, inputs = engine, _padded(rows)
        self._present = inputs["present"]
        self._states, self._means = engine.encoder.run(None, inputs)
        self._first_states: np.ndarray | None = None

    def scores(self, listed: np.ndarray | None = None) -> np.ndarray:
        nodes, count = self._engine.nodes, len(self._states)
        if listed is not None:
            return self._decode([_union([nodes[c] for c in row.nonzero()[0]]) for row in listed])
        groups = [slice(at, at + GROUP_CLASSES) for at in range(0, len(nodes), GROUP_CLASSES)]
        return np.hstack([self._decode([_union(nodes[g])] * count)[:, g] for g in groups])

    def contenders(self, weight: float, offsets: np.ndarray, margin: float) -> np.ndarray:
        return self.scores()

    def view(self, name: str) -> np.ndarray:
        if name == "encoder":
            return self._means
        if self._first_states is None:
            self._decode([[0]] * len(self._states))
        return np.asarray(self._first_states)

    def _decode(self, nodes: Sequence[Sequence[int]]) -> np.ndarray:
        inputs = _padded(nodes)
        wanted = np.where(inputs["present"], inputs["tokens"], -1)
        step = max(1, BATCH_NODES // wanted.shape[1])
        whole = {"states": self._states, "present": self._present, "nodes": wanted}
        outputs = [
            self._engine.decoder.run(None, {name: a[at : at + step] for name, a in whole.items()})
            for at in range(0, len(wanted), step)
        ]
        scores, self._first_states = (np.concatenate(part) for part in zip(*outputs, strict=True))
        return scores


class OnnxEmbedder:
    def __init__(self, graph: Any, tokenizer: SentenceTokenizer) -> None:
        self._graph, self.tokenizer = graph, tokenizer

    def embed(self, texts: Sequence[Text]) -> np.ndarray:
        rows, found = self.tokenizer.tokens(texts), dict[int, np.ndarray]()
        for batch in batches_by_length(list(map(len, rows)), BATCH_TOKENS, len(rows)):
            (means,) = self._graph.run(None, _padded([rows[index] for index in batch]))
            found |= dict(zip(batch, means, strict=True))
        return np.stack([found[index] for index in range(len(rows))])


def _union(groups: Sequence[Sequence[int]]) -> list[int]:
    return sorted({node for group in groups for node in group})


def _padded(rows: Sequence[Tokens]) -> dict[str, np.ndarray]:
    present = np.arange(max(map(len, rows))) < np.array([len(row) for row in rows])[:, None]
    tokens = np.zeros(present.shape, dtype=np.int64)
    tokens[present] = np.concatenate(rows)
    return {"tokens": tokens, "present": present}
