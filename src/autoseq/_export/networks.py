"""A model's networks as ONNX files, with 32-bit or 8-bit weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from autoseq._bert.network import Bert
from autoseq._core.hardware import Hardware, plain_product
from autoseq._core.progress import Progress
from autoseq._engines.sentence import SentenceEncoder
from autoseq._engines.t5 import T5Engine
from autoseq._export import graphs
from autoseq._export.int8 import quantise
from autoseq._model.classifier import Classifier
from autoseq._storage import names
from autoseq._t5.network import Network


def write_networks(
    model: Classifier, draft: Path, int8: bool, progress: Progress
) -> dict[str, Any]:
    engine, embedder = model.engine, model.embedder
    if not isinstance(engine, T5Engine):
        raise TypeError("Only a T5 can be exported.")
    with progress.stage("Exporting T5's encoder"):
        graphs.write_encoder(engine.network, draft / names.ONNX_ENCODER)
    with progress.stage("Exporting T5's decoder"):
        graphs.write_decoder(engine.network, engine.tree, draft / names.ONNX_DECODER)
    if isinstance(embedder, SentenceEncoder):
        with progress.stage("Exporting the sentence encoder"):
            graphs.write_sentence(embedder.network, draft / names.ONNX_SENTENCE)
    if int8:
        with progress.stage("Rounding the weights to 8 bits"):
            for file in draft.glob("*.onnx"):
                quantise(file)
    nodes = graphs.needed_nodes(engine.tree)
    return {"engine": "onnx", "onnx": {"int8": int8, "sentence": bool(embedder), "nodes": nodes}}


@contextmanager
def on_plain_cpu(model: Classifier) -> Iterator[None]:
    """The fast kernels have no ONNX form, and a GPU's are too coarse to compare against."""
    parts = (getattr(part, "network", None) for part in (model.engine, model.embedder))
    before = {part: part.hardware for part in parts if isinstance(part, Network | Bert)}
    plain = Hardware(torch.device("cpu"), plain_product)
    try:
        for network in before:
            network.move(plain)
        yield
    finally:
        for network, hardware in before.items():
            network.move(hardware)
