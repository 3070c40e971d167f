"""A mean-pooled BERT in PyTorch, to be tuned or to run on a GPU."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from autoseq._backbones.bert.network import Bert, read_bert
from autoseq._backbones.pytorch.hardware import on_plain_cpu
from autoseq._backbones.pytorch.packing import Packing
from autoseq._backbones.pytorch.weights import write_weights
from autoseq._backbones.sentence.float_encoder import FloatSentenceEncoder
from autoseq._backbones.sentence.graph_encoder import GraphSentenceEncoder
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._core.batching import batches_by_length
from autoseq._core.errors import explaining_a_full_gpu
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import (
    Backbone,
    Coverage,
    Features,
    Files,
    Saved,
    empty_features,
    unit_length,
)


class BertSentenceEncoder(Backbone):
    """Its features are the "sentence" and, if asked for, the "middle", as in `graph_encoder`."""

    def __init__(self, network: Bert, tokenizer: SentenceTokenizer, middle: bool = False) -> None:
        self.network, self.tokenizer, self.max_tokens = network, tokenizer, tokenizer.max_tokens
        self._layers = {"sentence": network.shape.layers - 1}
        if middle:
            self._layers["middle"] = network.shape.layers // 2
        self.widths = dict.fromkeys(self._layers, network.width)

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.tokenizer.coverage(texts)

    @torch.no_grad()
    @explaining_a_full_gpu()
    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        rows, features = self.tokenizer.tokens(texts), empty_features(self.widths, len(texts))
        lengths, most_tokens = list(map(len, rows)), self.network.hardware.batch_tokens
        for batch in batches_by_length(lengths, most_tokens, len(rows)):
            tokens, packing = self.network.packed([rows[index] for index in batch])
            for name, means in _mean_states(self.network, self._layers, tokens, packing).items():
                features[name][batch] = unit_length(means.numpy(force=True))
            advance(len(batch))
        return features

    def lowest(self, layers: int) -> "BertSentenceEncoder":
        """With no layers, a text is the mean of its tokens' vectors, as in model2vec."""
        return BertSentenceEncoder(self.network.lowest(layers), self.tokenizer)

    def copy(self, layers: int) -> "BertSentenceEncoder":
        """Return the lowest layers with weights of their own, which may be tuned."""
        lowest = self.network.lowest(layers)
        weights = {name: weight.data.clone() for name, weight in lowest.weights.items()}
        return BertSentenceEncoder(Bert(lowest.shape, weights, lowest.hardware), self.tokenizer)

    def recipe(self, feature: str) -> object:
        return self._layers[feature], self.tokenizer.settings, self.network.hardware.arithmetic

    def save(self, folder: Path) -> Saved:
        write_weights(self.network.weights, folder)
        settings = {"shape": asdict(self.network.shape), "middle": "middle" in self.widths}
        return Saved("bert-sentence", self.tokenizer.save(folder) | settings)

    def exact(self) -> AbstractContextManager[None]:
        return on_plain_cpu(self.network)

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.as_graphs(int8).save(folder)

    def as_graphs(self, int8: bool) -> GraphSentenceEncoder:
        weights = {name: weight.numpy(force=True) for name, weight in self.network.weights.items()}
        floats = FloatSentenceEncoder(
            self.network.shape, weights, self.tokenizer, list(self.widths)
        )
        return floats.as_graphs(int8)


def _mean_states(
    network: Bert, layers: dict[str, int], tokens: Tensor, packing: Packing
) -> dict[str, Tensor]:
    by_layer = enumerate(network.each_layer(tokens, packing), start=-1)
    kept = {layer: states for layer, states in by_layer if layer in layers.values()}
    return {name: packing.row_means(kept[layer]) for name, layer in layers.items()}


def load(files: Files, settings: dict[str, Any], device: str | None) -> BertSentenceEncoder:
    tokenizer = SentenceTokenizer.load(files, settings)
    network = read_bert(files, settings["shape"], device)
    return BertSentenceEncoder(network, tokenizer, settings.get("middle", False))
