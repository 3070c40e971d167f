"""A sentence encoder that PyTorch traced, on onnxruntime."""

from collections.abc import Sequence
from typing import Any

from autoseq._backbones.onnx import BATCH_TOKENS, Exported, padded
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._core.batching import batches_by_length
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import Coverage, Features, Files, empty_features, unit_length

GRAPH = "sentence.onnx"


class ExportedSentenceEncoder(Exported):
    kind = "sentence-onnx"

    def __init__(self, files: Files, settings: dict[str, Any]) -> None:
        super().__init__(files, settings)
        self.tokenizer = SentenceTokenizer.load(files, settings)
        self._graph, self.max_tokens = self.open_graph(GRAPH), self.tokenizer.max_tokens
        # A graph has one output, or the middle layer's too.
        outputs = zip(("sentence", "middle"), self._graph.run(None, padded([[0, 0]])), strict=False)
        self.widths = {name: output.shape[1] for name, output in outputs}

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.tokenizer.coverage(texts)

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        rows, features = self.tokenizer.tokens(texts), empty_features(self.widths, len(texts))
        for batch in batches_by_length(list(map(len, rows)), BATCH_TOKENS, len(rows)):
            outputs = self._graph.run(None, padded([rows[index] for index in batch]))
            for name, means in zip(features, outputs, strict=True):
                features[name][batch] = unit_length(means)
            advance(len(batch))
        return features


load = ExportedSentenceEncoder
