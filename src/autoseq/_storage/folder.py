"""A model as a folder, whichever engine runs it. docs/model-format.md describes the files."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from autoseq._core.atomic import atomic_folder
from autoseq._core.errors import AutoSeqError
from autoseq._core.extras import require
from autoseq._model.blend import Blend, Head, softmax
from autoseq._model.classifier import Classifier
from autoseq._model.summary import HeldOut, KeptRows, Summary
from autoseq._storage import names
from autoseq._storage.card import write_card
from autoseq._storage.manifest import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    check_destination,
    reading,
)
from autoseq._text.masked import MaskedPrompt, MaskedVocabulary
from autoseq._text.prompt import Phrase, Prompt
from autoseq._text.template import Template
from autoseq._text.vocabulary import Vocabulary

# Writes a model's networks into a folder, and gives the manifest's entries for them.
NetworkWriter = Callable[[Classifier, Path], dict[str, Any]]


def save_classifier(model: Classifier, folder: Path, keep_text: bool = True) -> None:
    if model.engine.exported:
        raise AutoSeqError("An exported model cannot be saved again. Copy its folder instead.")

    from autoseq._storage.torch_networks import write_networks

    check_destination(folder)
    with atomic_folder(folder, replaced=names.own_files(folder)) as draft:
        write_model(model if keep_text else replace(model, kept=None), draft, write_networks)


def write_model(model: Classifier, draft: Path, write_networks: NetworkWriter) -> None:
    (draft / names.TOKENIZER).write_text(model.prompt.vocabulary.tokenizer.to_str(), "utf-8")
    if model.embedder:
        tokenizer = model.embedder.tokenizer.tokenizer
        (draft / names.SENTENCE_TOKENIZER).write_text(tokenizer.to_str(), "utf-8")
    if model.kept:
        _write_json(asdict(model.kept), draft / names.KEPT_ROWS, indent=None)
    try:
        _write_arrays(_blend_arrays(model.blend), draft / names.BLEND)
        _write_arrays(asdict(model.held_out), draft / names.HELD_OUT)
        entries = _manifest(model) | write_networks(model, draft)
    except SafetensorError as error:  # how it reports a full disk
        raise OSError(str(error)) from error
    _write_json(entries, draft / MANIFEST, indent=1)
    write_card(model, entries, draft / names.CARD)
    # safetensors makes its files private, but a server may run as another user.
    for file in draft.iterdir():
        file.chmod((draft / MANIFEST).stat().st_mode)


def load_classifier(manifest: Manifest, device: str | None = None) -> Classifier:
    folder, entries = manifest.folder, manifest.entries
    with reading(folder / names.BLEND) as file:
        blend = _read_blend(file, manifest)
    with reading(folder / MANIFEST):
        phrases = [Phrase(entry["phrase"], tuple(entry["tokens"])) for entry in entries["classes"]]
        # Version 1 has the class shares only as the prior.
        shares = softmax(blend.log_prior[None])[0].tolist()
        summary = Summary(**{"class_shares": shares} | entries["fit"])
        before, after = entries["template"]["before"], entries["template"]["after"]
        template = Template(tuple(before), None if after is None else tuple(after))
        engine_name, max_tokens = entries["engine"], int(entries["max_tokens"])
    with reading(folder / names.TOKENIZER) as file:
        tokenizer = Tokenizer.from_file(str(file))
        prompt = (
            MaskedPrompt(template, MaskedVocabulary(tokenizer), max_tokens)
            if engine_name == "roberta"
            else Prompt(template, Vocabulary(tokenizer), max_tokens)
        )
    with reading(folder / MANIFEST):
        if not all(0 <= token < tokenizer.get_vocab_size() for p in phrases for token in p.tokens):
            raise ValueError("a phrase has a token outside the vocabulary")
    with reading(folder / names.HELD_OUT) as file:
        arrays = load_file(file)
        held_out = HeldOut(**{"numbers": arrays["rows"]} | arrays)  # version 1 has no numbers

    if manifest.exported:
        require("An exported model", "export", "onnxruntime")
        from autoseq._storage.onnx_networks import read_networks
    else:
        require("A model that has not been exported", None, "torch")
        from autoseq._storage.torch_networks import read_networks

    engine, embedder = read_networks(manifest, prompt, list(map(prompt.target, phrases)), device)
    return Classifier(
        manifest.fields,
        manifest.classes,
        prompt,
        phrases,
        engine,
        blend,
        summary,
        held_out,
        embedder,
        manifest.span,
        _read_kept(folder / names.KEPT_ROWS) if entries["holds_training_text"] else None,
    )


def _manifest(model: Classifier) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "holds_training_text": model.kept is not None,
        "classes": [
            {"label": label, "phrase": phrase.text, "tokens": phrase.tokens}
            for label, phrase in zip(model.classes, model.phrases, strict=True)
        ],
        "span": model.span and asdict(model.span),
        "fields": model.fields.names,
        "fields_named": model.fields.given,
        "label_column": model.fields.label,
        "template": asdict(model.prompt.template),
        "max_tokens": model.prompt.max_tokens,
        "phrase_weight": model.blend.phrase_weight,
        "shortlist": model.blend.shortlist,
        "fit": asdict(model.summary),
    }


def _blend_arrays(blend: Blend) -> dict[str, np.ndarray]:
    arrays = {"centres": blend.centres, "log_prior": blend.log_prior}
    for view, head in blend.heads.items():
        arrays |= {f"{view}.weight": head.weight, f"{view}.bias": head.bias}
    return arrays


def _read_blend(file: Path, manifest: Manifest) -> Blend:
    arrays = load_file(file)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    if any(len(array) != len(manifest.classes) for array in arrays.values()):
        raise ValueError(f"it does not match the classes in {MANIFEST}")
    views = sorted(name.removesuffix(".weight") for name in arrays if name.endswith(".weight"))
    heads = {view: Head(arrays[f"{view}.weight"], arrays[f"{view}.bias"]) for view in views}
    weight, shortlist = float(manifest.entries["phrase_weight"]), manifest.entries["shortlist"]
    return Blend(weight, arrays["centres"], arrays["log_prior"], heads, shortlist)


def _read_kept(file: Path) -> KeptRows:
    with reading(file):
        kept = json.loads(file.read_bytes())
        return KeptRows(list(map(tuple, kept["texts"])), kept["labels"], kept["numbers"])


def _write_arrays(arrays: Mapping[str, np.ndarray], file: Path) -> None:
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file)


def _write_json(content: Any, file: Path, indent: int | None) -> None:
    text = json.dumps(content, indent=indent, ensure_ascii=False)
    file.write_text(text + "\n", "utf-8", errors="backslashreplace")
