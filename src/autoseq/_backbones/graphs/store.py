"""Graphs that were built once, kept beside the feature cache. One that fails only costs time."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from autoseq._backbones.graphs.graph import BUILDER_VERSION, Graph
from autoseq._core.atomic import atomic_file
from autoseq._core.folders import cache_folder

# The least recently used go first. Flan-T5 base takes 230 MB, and Flan-T5 large 700.
MOST_BYTES = 2 * 2**30

Graphs = dict[str, Graph]


def built_once(identity: str, build: Callable[[], Graphs]) -> Graphs:
    """`identity` must change whenever the weights, the precision or the choice of graphs does."""
    if (folder := cache_folder()) is None:
        return build()
    digest = hashlib.sha256(f"{BUILDER_VERSION} {identity}".encode()).hexdigest()
    file = folder / "graphs" / f"{digest[:32]}.safetensors"
    with suppress(OSError, SafetensorError, KeyError, ValueError):
        return _read(file)
    graphs = build()
    with suppress(OSError, SafetensorError):
        _write(graphs, file)
    return graphs


def stored_files() -> list[Path]:
    folder = cache_folder()
    return list(folder.glob("graphs/*.safetensors")) if folder else []


def clear_graphs() -> None:
    for file in stored_files():
        file.unlink(missing_ok=True)
    if folder := cache_folder():
        with suppress(OSError):  # it is not there, or another run is writing to it
            (folder / "graphs").rmdir()


def _read(file: Path) -> Graphs:
    arrays = load_file(file, backend="pread")
    if arrays.pop("checksum") != _checksum(arrays):
        raise ValueError("its checksum is wrong")
    with suppress(OSError):  # a cache that is only readable still serves
        file.touch()
    return {
        name: Graph(
            arrays[name].tobytes(),
            {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{name}/")},
        )
        for name in arrays
        if "/" not in name
    }


def _write(graphs: Graphs, file: Path) -> None:
    arrays = {}
    for name, graph in graphs.items():
        arrays[name] = np.frombuffer(graph.model, np.uint8)
        arrays |= {f"{name}/{key}": array for key, array in graph.weights.items()}
    file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(exist_ok=True)
    with atomic_file(file) as draft:
        save_file(arrays | {"checksum": np.array([_checksum(arrays)])}, draft)
    size = 0
    for stored in sorted(stored_files(), key=lambda stored: -stored.stat().st_mtime_ns):
        size += stored.stat().st_size
        if size > MOST_BYTES and stored != file:
            stored.unlink()


def _checksum(arrays: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum
