"""A model's networks as safetensors files, for PyTorch."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from autoseq._bert.network import Bert, BertShape
from autoseq._core.batching import Tokens
from autoseq._core.hardware import choose_hardware
from autoseq._engines.masked import MaskedEngine
from autoseq._engines.sentence import SentenceEncoder
from autoseq._engines.t5 import T5Engine
from autoseq._model.classifier import Classifier
from autoseq._model.engine import Embedder, Engine
from autoseq._storage import names
from autoseq._storage.manifest import MANIFEST, Manifest, reading
from autoseq._t5.layers import Architecture
from autoseq._t5.network import Network
from autoseq._text.prompt import Prompt
from autoseq._text.sentences import SentenceTokenizer


def write_networks(model: Classifier, draft: Path) -> dict[str, Any]:
    entries: dict[str, Any] = {"sentence_encoder": None}
    if isinstance(model.embedder, SentenceEncoder):
        _write_weights(model.embedder.network.weights, draft / names.SENTENCE)
        entries["sentence_encoder"] = asdict(model.embedder.network.shape)
    if isinstance(model.engine, MaskedEngine):
        _write_weights(model.engine.network.weights, draft / names.ROBERTA)
        entries |= {"engine": "roberta", "roberta": asdict(model.engine.network.shape)}
    if isinstance(model.engine, T5Engine):
        _write_weights(model.engine.network.state_dict(), draft / names.T5)
        entries |= {"engine": "t5", "t5": asdict(model.engine.network.shape)}
    return entries


def read_networks(
    manifest: Manifest, prompt: Prompt, targets: Sequence[Tokens], device: str | None
) -> tuple[Engine, Embedder | None]:
    folder, entries, hardware = manifest.folder, manifest.entries, choose_hardware(device)

    def bert(entry: str, file_name: str) -> Bert:
        with reading(folder / MANIFEST):
            shape = BertShape(**entries[entry])
        with reading(folder / file_name) as file:
            return Bert(shape, load_file(file), hardware)

    if entries["engine"] == "roberta":
        return MaskedEngine(bert("roberta", names.ROBERTA), prompt.vocabulary.mask, targets), None
    with reading(folder / MANIFEST):
        architecture, has_embedder = Architecture(**entries["t5"]), entries["sentence_encoder"]
    with reading(folder / names.T5) as file:
        engine = T5Engine(Network(architecture, load_file(file), hardware), targets)
    if not has_embedder:
        return engine, None
    with reading(folder / names.SENTENCE_TOKENIZER) as file:
        tokenizer = SentenceTokenizer(Tokenizer.from_file(str(file)))
    return engine, SentenceEncoder(bert("sentence_encoder", names.SENTENCE), tokenizer)


def _write_weights(weights: Mapping[str, Tensor], file: Path) -> None:
    save_file({name: tensor.cpu().contiguous() for name, tensor in weights.items()}, file)
