"""A BERT's own weights in 32 bits, on graphs that are built from them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from autoseq._backbones.bert.shape import BertShape
from autoseq._backbones.graphs.bert import bert_graphs
from autoseq._backbones.graphs.graph import FLOAT_WEIGHTS, Weights, read_arrays, write_arrays
from autoseq._backbones.sentence.graph_encoder import GraphSentenceEncoder, feature_depths
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._model.backbone import Files, Saved


class FloatSentenceEncoder(GraphSentenceEncoder):
    """It saves the weights and not the graphs, so that a GPU can still run them."""

    def __init__(
        self,
        shape: BertShape,
        weights: Weights,
        tokenizer: SentenceTokenizer,
        features: Sequence[str],
    ) -> None:
        self._shape, self._weights = shape, weights
        depths = feature_depths(shape.layers, features)
        width = len(weights["embeddings.LayerNorm.bias"])
        super().__init__(
            bert_graphs(shape, weights, False, depths), depths, tokenizer, width, False
        )

    def as_graphs(self, int8: bool) -> GraphSentenceEncoder:
        graphs = bert_graphs(self._shape, self._weights, int8, self.depths)
        width = self.widths["sentence"]
        return GraphSentenceEncoder(graphs, self.depths, self.tokenizer, width, int8)

    def save(self, folder: Path) -> Saved:
        write_arrays(self._weights, folder / FLOAT_WEIGHTS)
        settings = {"shape": asdict(self._shape), "middle": "middle" in self.widths}
        return Saved("bert-sentence", self.tokenizer.save(folder) | settings)

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.as_graphs(int8).save(folder)


def load(files: Files, settings: dict[str, Any]) -> FloatSentenceEncoder:
    tokenizer, shape = SentenceTokenizer.load(files, settings), BertShape(**settings["shape"])
    features = ["middle", "sentence"] if settings.get("middle") else ["sentence"]
    with files.reading(FLOAT_WEIGHTS) as file:
        return FloatSentenceEncoder(shape, read_arrays(file), tokenizer, features)
