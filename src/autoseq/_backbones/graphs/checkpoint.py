"""A published checkpoint's configuration, tokenizer and weights, with no PyTorch."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from autoseq._core.hub import has_file, model_file

WEIGHTS, SHARDS, TOKENIZER = "model.safetensors", "model.safetensors.index.json", "tokenizer.json"


class CheckpointWeights(Mapping[str, np.ndarray]):
    """Each is read as float32 when it is asked for, so that the checkpoint is never in memory."""

    def __init__(self, name: str, renamed: Callable[[str], str]) -> None:
        import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)

        names = [WEIGHTS]
        if not has_file(name, WEIGHTS):
            names = sorted(set(read_json(name, SHARDS)["weight_map"].values()))
        files = [safe_open(model_file(name, file), "numpy", backend="pread") for file in names]
        self._places = {renamed(key): (file, key) for file in files for key in list(file.keys())}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._places:
            raise ValueError(f"it lacks the weights {name}")
        file, key = self._places[name]
        return file.get_tensor(key).astype(np.float32, copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def has_safetensors(name: str) -> bool:
    return has_file(name, WEIGHTS) or has_file(name, SHARDS)


def read_json(name: str, file_name: str) -> Any:
    return json.loads(model_file(name, file_name).read_bytes())


def load_tokenizer(name: str) -> Tokenizer:
    return Tokenizer.from_file(str(model_file(name, TOKENIZER)))
