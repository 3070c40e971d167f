"""A mean-pooled BERT on our own forward pass, which skips padding and needs no transformers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from autoseq._backbones.bert.network import Bert, read_bert
from autoseq._backbones.pytorch.hardware import on_plain_cpu
from autoseq._backbones.pytorch.packing import Padding
from autoseq._backbones.pytorch.weights import write_weights
from autoseq._backbones.sentence.exported import GRAPH
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._core.batching import batches_by_length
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
    def __init__(self, network: Bert, tokenizer: SentenceTokenizer) -> None:
        self.network, self.tokenizer = network, tokenizer
        self.max_tokens, self.widths = tokenizer.max_tokens, {"sentence": network.width}

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.tokenizer.coverage(texts)

    @torch.no_grad()
    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        rows, features = self.tokenizer.tokens(texts), empty_features(self.widths, len(texts))
        lengths, most_tokens = list(map(len, rows)), self.network.hardware.batch_tokens
        for batch in batches_by_length(lengths, most_tokens, len(rows)):
            states, packing = self.network.encode([rows[index] for index in batch])
            features["sentence"][batch] = unit_length(packing.row_means(states).numpy(force=True))
            advance(len(batch))
        return features

    def recipe(self, feature: str) -> object:
        return self.tokenizer.settings, self.network.hardware.arithmetic

    def save(self, folder: Path) -> Saved:
        write_weights(self.network.weights, folder)
        shape = asdict(self.network.shape)
        return Saved("bert-sentence", self.tokenizer.save(folder) | {"shape": shape})

    def exact(self) -> AbstractContextManager[None]:
        return on_plain_cpu(self.network)

    def export(self, folder: Path, int8: bool) -> Saved:
        from autoseq._backbones.pytorch.tracing import sample_rows, write_graph

        write_graph(_MeanStates(self.network), sample_rows(), ["means"], folder / GRAPH, int8)
        return Saved("sentence-onnx", self.tokenizer.save(folder) | {"int8": int8})


class _MeanStates(nn.Module):
    def __init__(self, network: Bert) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:
        packing = Padding(present)
        return packing.row_means(self.network(packing.pack(tokens), packing))


def load(files: Files, settings: dict[str, Any], device: str | None) -> BertSentenceEncoder:
    tokenizer = SentenceTokenizer.load(files, settings)
    return BertSentenceEncoder(read_bert(files, settings["shape"], device), tokenizer)
