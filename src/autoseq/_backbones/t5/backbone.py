"""T5 in PyTorch, for the paper's methods and for GPUs. `graph_backbone` names its features."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autoseq._backbones.prompts import load_prompt, prompt_coverage, prompt_recipe, save_prompt
from autoseq._backbones.pytorch.hardware import PLAIN_CPU, choose_hardware, on_plain_cpu
from autoseq._backbones.pytorch.weights import WEIGHTS, read_weights, write_weights
from autoseq._backbones.t5.decoder import first_states
from autoseq._backbones.t5.float_backbone import FloatT5
from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.scoring import Scorer
from autoseq._backbones.t5.shape import Architecture
from autoseq._backbones.t5.tree import Tree
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._core.errors import explaining_a_full_gpu
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import (
    Backbone,
    Coverage,
    Features,
    Files,
    PhraseQuery,
    Saved,
    empty_features,
    unit_length,
)


class T5Backbone(Backbone):
    def __init__(
        self, network: Network, prompt: Prompt, phrases: list[Phrase], features: Sequence[str] = ()
    ) -> None:
        self.network, self.prompt, self.phrases = network, prompt, phrases
        self.tree, self.max_tokens = Tree(map(prompt.target, phrases)), prompt.max_tokens
        self.widths = {
            name: len(phrases) if name == "phrases" else network.shape.width for name in features
        }

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return prompt_coverage(self.prompt, texts)

    @explaining_a_full_gpu()
    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        features = empty_features(self.widths, len(texts))
        nodes = len(self.tree) if "phrases" in features else 1
        for batch, encoded in self._encoded(texts, nodes, advance):
            if "phrases" in features:
                scorer = Scorer(self.network, encoded, self.tree)
                features["phrases"][batch] = scorer.complete().numpy(force=True)
                states = scorer.first_states()
            else:
                states = first_states(self.network, encoded, self.tree)
            if "decoder" in features:
                features["decoder"][batch] = unit_length(states.numpy(force=True))
            if "encoder" in features:
                means = encoded.packing.row_means(encoded.states)
                features["encoder"][batch] = unit_length(means.numpy(force=True))
        return features

    @explaining_a_full_gpu()
    def score_phrases(
        self, texts: Sequence[Text], query: PhraseQuery, advance: ProgressCallback
    ) -> np.ndarray:
        scores, device = np.empty((len(texts), len(self.phrases)), np.float32), self.network.device
        offsets = torch.tensor(query.offsets, dtype=torch.float32, device=device)
        for batch, encoded in self._encoded(texts, len(self.tree), advance):
            scorer = Scorer(self.network, encoded, self.tree)
            if query.listed is None:
                found = scorer.contenders(query.weight, offsets, query.margin)
            else:
                found = scorer.complete(torch.tensor(query.listed[batch], device=device))
            scores[batch] = found.numpy(force=True)
        return scores

    def recipe(self, feature: str) -> object:
        return *prompt_recipe(self.prompt, self.phrases, feature), self.network.hardware.arithmetic

    def save(self, folder: Path) -> Saved:
        write_weights(self.network.state_dict(), folder)
        return Saved("t5", self._settings(folder) | {"shape": asdict(self.network.shape)})

    def exact(self) -> AbstractContextManager[None]:
        return on_plain_cpu(self.network)

    def export(self, folder: Path, int8: bool) -> Saved:
        weights = {name: w.numpy(force=True) for name, w in self.network.state_dict().items()}
        floats = FloatT5(self.network.shape, weights, self.prompt, self.phrases, list(self.widths))
        return floats.export(folder, int8)

    def _settings(self, folder: Path) -> dict[str, Any]:
        return save_prompt(self.prompt, self.phrases, folder) | {"features": list(self.widths)}

    def _encoded(
        self, texts: Sequence[Text], nodes: int, advance: ProgressCallback
    ) -> Iterator[tuple[list[int], Encoded]]:
        rows = self.prompt.tokens(texts)
        for batch in self.network.batches(rows, nodes):
            yield batch, self.network.encode([rows[index] for index in batch])
            advance(len(batch))


def load(files: Files, settings: dict[str, Any], device: str | None) -> T5Backbone:
    hardware, shape = choose_hardware(device), Architecture(**settings["shape"])
    prompt, phrases = load_prompt(files, settings)
    with files.reading(WEIGHTS) as file:
        network = Network(shape, read_weights(file), PLAIN_CPU)
    network.move(hardware)  # outside the block, since a full GPU is no fault of the file
    return T5Backbone(network, prompt, phrases, settings["features"])
