"""A classifier as a folder of JSON and safetensors files. docs/model-format.md describes it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from autoseq._core.atomic import atomic_folder
from autoseq._model.blend import Blend, Head
from autoseq._model.classifier import Classifier
from autoseq._model.manifest import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    check_destination,
    damaged,
    read_interface,
    read_manifest,
)
from autoseq._model.sentence import SentenceEncoder, SentenceShape
from autoseq._model.summary import HeldOut, Summary
from autoseq._t5.hardware import Hardware, choose_hardware
from autoseq._t5.layers import Architecture
from autoseq._t5.network import Network
from autoseq._text.prompt import Phrase, Prompt
from autoseq._text.template import Template
from autoseq._text.vocabulary import Vocabulary

T5, TOKENIZER, BLEND = "t5.safetensors", "tokenizer.json", "blend.safetensors"
SENTENCE, SENTENCE_TOKENIZER = "sentence.safetensors", "sentence-tokenizer.json"
HELD_OUT = "held-out.safetensors"
_FILES = (MANIFEST, T5, TOKENIZER, BLEND, HELD_OUT, SENTENCE, SENTENCE_TOKENIZER)


def save_classifier(model: Classifier, folder: Path) -> None:
    check_destination(folder)
    with atomic_folder(folder, replaced=_FILES) as draft:
        manifest = json.dumps(_manifest(model), indent=1, ensure_ascii=False)
        (draft / MANIFEST).write_text(manifest + "\n", "utf-8", errors="backslashreplace")
        (draft / TOKENIZER).write_text(model.prompt.vocabulary.tokenizer.to_str(), "utf-8")
        _save_weights(model.network.state_dict(), draft / T5)
        _save_weights(_blend_weights(model.blend), draft / BLEND)
        held_out = {name: torch.tensor(array) for name, array in asdict(model.held_out).items()}
        _save_weights(held_out, draft / HELD_OUT)
        if sentence := model.sentence_encoder:
            (draft / SENTENCE_TOKENIZER).write_text(sentence.tokenizer.to_str(), "utf-8")
            _save_weights(sentence.weights, draft / SENTENCE)


def load_classifier(folder: Path, device: str | None = None) -> Classifier:
    manifest, hardware = read_manifest(folder), choose_hardware(device)
    fields, classes = read_interface(folder)
    with _reading(folder / MANIFEST):
        shape = Architecture(**manifest["t5"])
        sentence = manifest["sentence_encoder"] and SentenceShape(**manifest["sentence_encoder"])
        before, after = manifest["template"]["before"], manifest["template"]["after"]
        template = Template(tuple(before), None if after is None else tuple(after))
        phrases = [Phrase(entry["phrase"], tuple(entry["tokens"])) for entry in manifest["classes"]]
        weight, max_tokens = float(manifest["phrase_weight"]), int(manifest["max_tokens"])
        summary, shortlist = Summary(**manifest["fit"]), manifest["shortlist"]
        if not all(0 <= token < shape.vocabulary for p in phrases for token in p.tokens):
            raise ValueError("a phrase has a token outside the vocabulary")
    with _reading(folder / TOKENIZER) as file:
        prompt = Prompt(template, Vocabulary(Tokenizer.from_file(str(file))), max_tokens)
    with _reading(folder / BLEND) as file:
        weights = _finite(load_file(file))
        if any(len(tensor) != len(classes) for tensor in weights.values()):
            raise ValueError(f"it does not match the classes in {MANIFEST}")
        views = ("decoder", "sentence") if sentence else ()
        heads = {view: Head(weights[f"{view}.weight"], weights[f"{view}.bias"]) for view in views}
        blend = Blend(weight, weights["centres"], weights["log_prior"], heads, shortlist)
    with _reading(folder / HELD_OUT) as file:
        held_out = HeldOut(**{name: tensor.numpy() for name, tensor in load_file(file).items()})
    with _reading(folder / T5) as file:
        network = Network(shape, load_file(file), hardware)
    encoder = _load_sentence_encoder(folder, sentence, hardware) if sentence else None
    return Classifier(fields, classes, prompt, phrases, network, blend, summary, held_out, encoder)


def _load_sentence_encoder(
    folder: Path, shape: SentenceShape, hardware: Hardware
) -> SentenceEncoder:
    with _reading(folder / SENTENCE_TOKENIZER) as file:
        tokenizer = Tokenizer.from_file(str(file))
    with _reading(folder / SENTENCE) as file:
        return SentenceEncoder(shape, _finite(load_file(file)), tokenizer, hardware)


def _manifest(model: Classifier) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "classes": [
            {"label": label, "phrase": phrase.text, "tokens": phrase.tokens}
            for label, phrase in zip(model.classes, model.phrases, strict=True)
        ],
        "fields": model.fields.names,
        "fields_named": model.fields.given,
        "label_column": model.fields.label,
        "template": asdict(model.prompt.template),
        "max_tokens": model.prompt.max_tokens,
        "phrase_weight": model.blend.phrase_weight,
        "shortlist": model.blend.shortlist,
        "fit": asdict(model.summary),
        "t5": asdict(model.network.shape),
        "sentence_encoder": model.sentence_encoder and asdict(model.sentence_encoder.shape),
    }


def _blend_weights(blend: Blend) -> dict[str, Tensor]:
    weights = {"centres": blend.centres, "log_prior": blend.log_prior}
    for view, head in blend.heads.items():
        weights |= {f"{view}.weight": head.weight, f"{view}.bias": head.bias}
    return weights


def _save_weights(weights: Mapping[str, Tensor], file: Path) -> None:
    try:
        save_file({name: tensor.cpu().contiguous() for name, tensor in weights.items()}, file)
    except SafetensorError as error:  # how it reports a full disk
        raise OSError(str(error)) from error
    # safetensors makes its files private, but a server may run as another user.
    file.chmod((file.parent / MANIFEST).stat().st_mode)


def _finite(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError("it holds numbers that are not finite")
    return weights


@contextmanager
def _reading(file: Path) -> Iterator[Path]:
    try:
        yield file
    except Exception as error:  # tokenizers raises nothing narrower
        cause = (str(error) or type(error).__name__).splitlines()[0]
        raise damaged(file, cause) from error
