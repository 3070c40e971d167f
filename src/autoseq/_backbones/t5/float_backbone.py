"""A T5's own weights in 32 bits, on graphs that are built from them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from autoseq._backbones.graphs.graph import FLOAT_WEIGHTS, Weights, read_arrays, write_arrays
from autoseq._backbones.graphs.t5 import GRAPHS
from autoseq._backbones.prompts import load_prompt, save_prompt
from autoseq._backbones.t5.graph_backbone import GraphT5
from autoseq._backbones.t5.shape import Architecture
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._model.backbone import Files, Saved


class FloatT5(GraphT5):
    """It saves the weights and not the graphs, so that a GPU can still run them.

    It can always score phrases, which older models do whatever their features.
    """

    def __init__(
        self,
        shape: Architecture,
        weights: Weights,
        prompt: Prompt,
        phrases: list[Phrase],
        features: Sequence[str],
    ) -> None:
        self._shape, self._weights = shape, weights
        # They share the weights, and one that is never run is never opened.
        graphs = {name: build(shape, weights, False) for name, build in GRAPHS.items()}
        super().__init__(graphs, prompt, phrases, features, shape.width, False)

    def save(self, folder: Path) -> Saved:
        write_arrays(self._weights, folder / FLOAT_WEIGHTS)
        settings = {"features": list(self.widths), "shape": asdict(self._shape)}
        return Saved("t5", save_prompt(self.prompt, self.phrases, folder) | settings)

    def export(self, folder: Path, int8: bool) -> Saved:
        graphs = {
            name: GRAPHS[name](self._shape, self._weights, int8) for name in ("encoder", "tree")
        }
        features = list(self.widths)
        return GraphT5(graphs, self.prompt, self.phrases, features, self.width, int8).save(folder)


def load(files: Files, settings: dict[str, Any]) -> FloatT5:
    shape, (prompt, phrases) = Architecture(**settings["shape"]), load_prompt(files, settings)
    features = settings["features"]
    with files.reading(FLOAT_WEIGHTS) as file:
        return FloatT5(shape, read_arrays(file), prompt, phrases, features)
