"""A network's weights as a safetensors file."""

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from autoseq._backbones.graphs.graph import FLOAT_WEIGHTS

WEIGHTS = FLOAT_WEIGHTS


def write_weights(weights: Mapping[str, Tensor], folder: Path) -> None:
    save_file(
        {name: w.detach().cpu().contiguous() for name, w in weights.items()}, folder / WEIGHTS
    )


def read_weights(file: Path) -> dict[str, Tensor]:
    """Into memory: mapped weights would change under a model whose files were overwritten."""
    return load_file(file, backend="pread")
