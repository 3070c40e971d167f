"""An exported model's networks, for onnxruntime."""

from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer

from autoseq._core.batching import Tokens
from autoseq._core.errors import AutoSeqError
from autoseq._engines.onnx import OnnxEmbedder, OnnxEngine, open_graph
from autoseq._model.engine import Embedder, Engine
from autoseq._storage import names
from autoseq._storage.manifest import MANIFEST, Manifest, reading
from autoseq._text.prompt import Prompt
from autoseq._text.sentences import SentenceTokenizer


def read_networks(
    manifest: Manifest, prompt: Prompt, targets: Sequence[Tokens], device: str | None
) -> tuple[Engine, Embedder | None]:
    if device not in (None, "auto", "cpu"):
        raise AutoSeqError(f"An exported model runs on the CPU. For {device!r}, use its source.")

    def graph(name: str) -> Any:
        with reading(manifest.folder / name) as file:
            return open_graph(file)

    with reading(manifest.folder / MANIFEST):
        nodes, has_embedder = (manifest.entries["onnx"][key] for key in ("nodes", "sentence"))
    engine = OnnxEngine(graph(names.ONNX_ENCODER), graph(names.ONNX_DECODER), nodes)
    if not has_embedder:
        return engine, None
    with reading(manifest.folder / names.SENTENCE_TOKENIZER) as file:
        tokenizer = SentenceTokenizer(Tokenizer.from_file(str(file)))
    return engine, OnnxEmbedder(graph(names.ONNX_SENTENCE), tokenizer)
