"""Any sentence-transformers model, run by that library with its own pooling, prompt and length."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.pytorch.quiet import quiet_transformers
from autoseq._backbones.sentence.exported import GRAPH
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._core.errors import AutoSeqError, explaining_a_full_gpu, option
from autoseq._core.hub import fetch, finish_download
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone, Coverage, Features, Files, Saved, empty_features

STEP_ROWS = 128
# For a model that states no length, such as a table of token vectors.
MOST_TOKENS = 8192
# These hold a model's length, prompt and casing.
_OPTIONAL_FILES = (
    "modules.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
)


class LibrarySentenceEncoder(Backbone):
    def __init__(self, model: Any) -> None:
        self.model = model
        self.max_tokens = int(min(model.max_seq_length or MOST_TOKENS, MOST_TOKENS))
        self.widths = {"sentence": model.get_embedding_dimension()}
        theirs = model.tokenizer
        if isinstance(theirs, Tokenizer):
            theirs.encode_special_tokens = True
        else:
            theirs.split_special_tokens = True  # a text's own "[SEP]" stays text
        copy = Tokenizer.from_str(getattr(theirs, "backend_tokenizer", theirs).to_str())
        prompt = model.prompts.get(model.default_prompt_name) or ""
        self.tokenizer = SentenceTokenizer(copy, self.max_tokens, prompt)

    def recipe(self, feature: str) -> object:
        # A download that was broken off gives the same weights another tokenizer or length.
        return [
            feature,
            len(self.model.tokenizer.get_vocab()),
            self.max_tokens,
            self.tokenizer.prompt,
        ]

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.tokenizer.coverage(texts)

    @explaining_a_full_gpu()
    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        strings = [self.tokenizer.joined(text) for text in texts]
        order = sorted(range(len(strings)), key=lambda index: len(strings[index]))
        features = empty_features(self.widths, len(texts))
        for start in range(0, len(order), STEP_ROWS):
            step = order[start : start + STEP_ROWS]
            features["sentence"][step] = self.model.encode(
                [strings[i] for i in step], normalize_embeddings=True, show_progress_bar=False
            )
            advance(len(step))
        return features

    def save(self, folder: Path) -> Saved:
        with quiet_transformers():
            self.model.save(str(folder), create_model_card=False, safe_serialization=True)
        return Saved("sentence-transformers", {})

    @contextmanager
    def exact(self) -> Iterator[None]:
        device = self.model.device
        try:
            self.model.cpu()
            yield
        finally:
            self.model.to(device)

    def export(self, folder: Path, int8: bool) -> Saved:
        from autoseq._backbones.pytorch.tracing import sample_rows, write_graph

        if not hasattr(self.model[0], "auto_model"):
            raise AutoSeqError("Only a sentence model that has a transformer can be exported.")
        module = _Embedding(self.model, self.tokenizer.prompt)
        write_graph(module, sample_rows(), ["means"], folder / GRAPH, int8)
        return Saved("sentence-onnx", self.tokenizer.save(folder) | {"int8": int8})


class _Embedding(nn.Module):
    def __init__(self, model: Any, prompt: str) -> None:
        super().__init__()
        self.model = model
        # All that the library tells its modules beside the tokens, such as the prompt's length.
        prepared = model.preprocess(["a"], prompt=prompt or None)
        self._facts = {k: v for k, v in prepared.items() if not isinstance(v, Tensor)}
        self._prompt_tokens = self._facts.pop("prompt_length", 0)

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:
        features = {"input_ids": tokens, "attention_mask": present.long(), **self._facts}
        for module in self.model:
            # The library's own way to leave the prompt out of the pooling cannot be traced.
            if not getattr(module, "include_prompt", True):
                past_prompt = torch.arange(tokens.shape[1]) >= self._prompt_tokens
                features["attention_mask"] = (present & past_prompt).long()
            features = module(features)
        return features["sentence_embedding"]


def open_with_library(name: str, device: str | None) -> LibrarySentenceEncoder:
    hardware = choose_hardware(device)
    finish_download(name, _OPTIONAL_FILES)
    with quiet_transformers():
        try:
            model = fetch(name, _with_a_vocabulary, device="cpu", trust_remote_code=False)
        except ValueError as error:
            if "trust_remote_code" not in str(error):
                raise
            raise AutoSeqError(
                "This sentence model needs code of its own, and autoseq runs no code from a "
                f"model's files. Fit with another {option('sentence_model')}."
            ) from error
    with explaining_a_full_gpu():
        model.to(hardware.device, torch.float32)
    return LibrarySentenceEncoder(model.eval().requires_grad_(False))


def _with_a_vocabulary(name: str, **options: Any) -> Any:
    """Without the tokenizer's files, transformers builds one that knows only special tokens."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, **options)
    special = getattr(model.tokenizer, "all_special_tokens", [])
    if len(model.tokenizer.get_vocab()) <= len(special) + 1:
        raise ValueError("it has no tokenizer")
    return model


def load(files: Files, settings: dict[str, Any], device: str | None) -> LibrarySentenceEncoder:
    """From a copy, so that the library sees the checked files and no others."""
    with tempfile.TemporaryDirectory(prefix="autoseq-", ignore_cleanup_errors=True) as scratch:
        for name in files.names:
            with files.reading(name) as file:
                source = file
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, Path(scratch, name))
        with files.reading("modules.json"):
            return open_with_library(scratch, device)
