"""A mean-pooled BERT on onnxruntime.

Its features are mean states: of the last layer, the "sentence"; of the "middle", which still holds
the wording and grammar that the last was trained to ignore; and of the "lower" quarter, which is
often enough for an easy row.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._backbones.graphs.batches import Batch, batches_of_one_length, side_by_side
from autoseq._backbones.graphs.graph import Graph, arithmetic
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import (
    Backbone,
    Coverage,
    Features,
    Files,
    Saved,
    Started,
    empty_features,
    unit_length,
)

# A batch's states then stay in the processor's cache.
BATCH_TOKENS = 512
# Of the lower layers' states. Past it, a row's are computed again if they are needed.
MOST_KEPT_BYTES = 128 * 2**20


def feature_depths(layers: int, features: Sequence[str]) -> dict[str, int]:
    """How many layers lie under each of these features, from the shallowest on."""
    depths = {"lower": max(1, layers // 4), "middle": layers // 2 + 1, "sentence": layers}
    return {name: min(depth, layers) for name, depth in depths.items() if name in features}


class GraphSentenceEncoder(Backbone):
    def __init__(
        self,
        graphs: Mapping[str, Graph],
        depths: Mapping[str, int],
        tokenizer: SentenceTokenizer,
        width: int,
        int8: bool,
    ) -> None:
        self.depths = feature_depths(depths["sentence"], list(depths)) | dict(depths)
        self.graphs, self.tokenizer, self.int8 = graphs, tokenizer, int8
        self.max_tokens = tokenizer.max_tokens
        self.widths = dict.fromkeys(reversed(self.depths), width)
        if "lower" in depths:
            self.early_features, self.early_cost = ("lower",), depths["lower"] / depths["sentence"]

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.tokenizer.coverage(texts)

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        return self._run(list(self.depths), self.tokenizer.tokens(texts), advance)[0]

    def start(self, texts: Sequence[Text], advance: ProgressCallback) -> Started:
        if not self.early_features:
            return super().start(texts, advance)
        tokens, (first, *later) = self.tokenizer.tokens(texts), self.depths
        early, states = self._run([first], tokens, advance, MOST_KEPT_BYTES)

        def finish(rows: Sequence[int], advance: ProgressCallback) -> Features:
            rows = np.asarray(rows, int).tolist()
            features = empty_features(self.widths, len(rows))
            features[first] = early[first][rows]
            kept = [place for place, row in enumerate(rows) if row in states]
            lost = [place for place, row in enumerate(rows) if row not in states]
            resumed, _ = self._run(later, [states[rows[place]] for place in kept], advance)
            again, _ = self._run([first, *later], [tokens[rows[place]] for place in lost], advance)
            for name in later:
                features[name][kept], features[name][lost] = resumed[name], again[name]
            return features

        return Started(early, finish)

    def recipe(self, feature: str) -> object:
        return self.depths[feature], self.tokenizer.settings, arithmetic(self.int8)

    def save(self, folder: Path) -> Saved:
        for name, graph in self.graphs.items():
            graph.save(folder, name)
        settings = {"depths": self.depths, "width": self.widths["sentence"], "int8": self.int8}
        return Saved("sentence-graph", self.tokenizer.save(folder) | settings)

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.save(folder)

    def _run(
        self,
        stages: Sequence[str],
        rows: Sequence[Any],
        advance: ProgressCallback,
        room_bytes: int = 0,
    ) -> tuple[Features, dict[int, np.ndarray]]:
        """Pass tokens or states through these graphs. Keep the last states while there is room."""
        features = empty_features({name: self.widths[name] for name in stages}, len(rows))
        kept: dict[int, np.ndarray] = {}

        def run(batch: Batch) -> np.ndarray:
            states = np.array([rows[index] for index in batch])
            # A tokenizer that adds no token of its own gives a blank text none.
            for name in stages if states.size else ():
                means, states = self.graphs[name].run(inputs=states)
                features[name][batch] = unit_length(means)
            return states

        batches = batches_of_one_length([len(row) for row in rows], BATCH_TOKENS)
        for batch, states in side_by_side(run, batches):
            if (room_bytes := room_bytes - states.nbytes) >= 0:
                kept.update(zip(batch, states, strict=True))
            advance(len(batch))
        return features, kept


def load(files: Files, settings: dict[str, Any]) -> GraphSentenceEncoder:
    graphs = {name: Graph.load(files, name) for name in settings["depths"]}
    tokenizer = SentenceTokenizer.load(files, settings)
    return GraphSentenceEncoder(
        graphs, settings["depths"], tokenizer, settings["width"], settings["int8"]
    )
