"""Folders of earlier versions, in the terms of the current one. Nothing on disk is changed.

Versions 1 and 2 are first put in the terms of version 3, to which version 4 only adds.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from autoseq._model.centres import Groups
from autoseq._model.pruning import SMALL_TREE
from autoseq._model.reference import Reference
from autoseq._model.tasks import softmax
from autoseq._storage.files import blaming
from autoseq._trust.new_kinds import calibrated

Entries = dict[str, Any]
Arrays = dict[str, np.ndarray]

_BLEND = "blend.safetensors"
_GRAPHS = ("encoder.onnx", "decoder.onnx", "sentence.onnx")
# All that such a folder can hold.
OLD_FILES = (
    *("tokenizer.json", "sentence-tokenizer.json", _BLEND, "held-out.safetensors"),
    *("training-rows.json", "t5.safetensors", "roberta.safetensors", "sentence.safetensors"),
    *_GRAPHS,
    *(f"{graph}.data" for graph in _GRAPHS),
)
_STATES = ("encoder", "decoder")
_VERSION_4_BAND = 0.05


def upgraded_manifest(entries: Entries, folder: Path) -> Entries:
    if entries["format_version"] >= 5:
        return entries
    if entries["format_version"] < 3:
        entries = _as_version_3(entries, folder)
    if cascade := entries.get("cascade"):
        stage = {"heads": cascade["heads"], "reached": 1.0, "gate": None}
        cascade = {"stages": [stage], "escalated": cascade["escalated"]}
    return entries | {
        "judge": next(iter(entries["backbones"]), ""),
        "cascade": cascade,
        "exported": all(entry["runtime"] == "onnx" for entry in entries["backbones"].values()),
    }


def _as_version_3(entries: Entries, folder: Path) -> Entries:
    with blaming(folder / _BLEND) as file:
        blend = load_file(file)
        shares = softmax(blend["log_prior"][None])[0].tolist()
    if entries["format_version"] == 1:
        entries = entries | {"engine": "t5", "span": None, "holds_training_text": False}
        entries["fit"] = {"class_shares": shares} | entries["fit"]
    return _from_version_2(entries, folder, [name for name in _STATES if f"{name}.weight" in blend])


def upgraded_heads(arrays: Arrays, stored: Entries) -> Arrays:
    if stored["format_version"] == 4:
        bands = {"stage.0.bands": np.full(len(arrays["log_prior"]), _VERSION_4_BAND)}
        return bands | {re.sub(r"^cascade\.", "stage.0.", name): a for name, a in arrays.items()}
    # Where every phrase is scored beside other heads, the scores are a feature like any other.
    if stored["format_version"] >= 3 or not _scores_every_phrase(stored):
        return arrays
    weight, centres = float(stored["phrase_weight"]), arrays["centres"]
    return arrays | {
        "phrases.weight": weight * np.eye(len(centres)),
        "phrases.bias": -weight * centres,
    }


def upgraded_held_out(arrays: Arrays, stored: Entries) -> Arrays:
    if stored["format_version"] >= 3:
        return arrays
    return {
        "logits": arrays["logits"],
        "targets": np.eye(len(stored["classes"]), dtype=np.float32)[arrays["labels"]],
        "rows": arrays["rows"],
        "numbers": arrays.get("numbers", arrays["rows"]),  # version 1 has no row numbers
    }


def upgraded_reference(backbone: str, rows: Arrays, labelled_rows: int) -> Reference | None:
    """Version 4 has a vector for each row, the labelled ones first."""
    vectors, classes = rows["vectors"].astype(np.float32), rows["classes"]
    if len(vectors) != len(classes) or not np.isfinite(vectors).all():
        raise ValueError("its vectors and classes do not match")
    labelled = Groups.of(vectors[:labelled_rows], classes[:labelled_rows])
    found = Reference.of(backbone, labelled, vectors[labelled_rows:], classes[labelled_rows:])
    return found and calibrated(found, vectors)


def upgraded_training_rows(rows: Entries, stored: Entries) -> Entries:
    if stored["format_version"] >= 3:
        return rows
    return rows | {"label_sets": [[label] for label in rows["labels"]]}


def _from_version_2(old: Entries, folder: Path, states: list[str]) -> Entries:
    lead = "roberta" if old["engine"] == "roberta" else "t5"
    features = [*states, "phrases"] if _scores_every_phrase(old) else states
    backbones = {lead: _prompted_backbone(old, folder, features)}
    heads = {name: {"backbone": lead, "feature": name} for name in features}
    if _has_sentence_encoder(old):
        backbones["sentence"] = _sentence_backbone(old, folder)
        heads["sentence"] = {"backbone": "sentence", "feature": "sentence"}
    files = {"heads": _BLEND, "held-out": "held-out.safetensors"}
    if old["holds_training_text"]:
        files["training-rows"] = "training-rows.json"
    phrases = [entry["phrase"] for entry in old["classes"]]
    return {
        "format": old["format"],
        "format_version": old["format_version"],
        "task": {
            "kind": "regression" if old["span"] else "single-label",
            "classes": [entry["label"] for entry in old["classes"]],
            "settings": old["span"] or {},
        },
        "fields": {
            "names": old["fields"],
            "given": old["fields_named"],
            "label": old["label_column"],
        },
        "backbones": backbones,
        "heads": heads,
        "phrase_head": None if _scores_every_phrase(old) else _phrase_head(old, lead),
        "familiarity": None,
        "splitter": None,
        "files": _unchecked(files),
        "holds_training_text": old["holds_training_text"],
        "fit": old["fit"] | {"phrases": phrases, "length_limit": f"{old['max_tokens']} tokens"},
    }


def _has_sentence_encoder(old: Entries) -> bool:
    return bool(old["onnx"]["sentence"] if "onnx" in old else old["sentence_encoder"])


def _scores_every_phrase(old: Entries) -> bool:
    return _has_sentence_encoder(old) and old["shortlist"] is None


def _phrase_head(old: Entries, backbone: str) -> Entries:
    # T5 says an end marker after a phrase and, where there is a blank, a sentinel before it.
    markers = 0 if backbone == "roberta" else 1 if old["template"]["after"] is None else 2
    nodes = sum(len(entry["tokens"]) + markers for entry in old["classes"])
    return {
        "backbone": backbone,
        "weight": old["phrase_weight"],
        "pruned": nodes >= SMALL_TREE and not _has_sentence_encoder(old),
        "shortlist": old["shortlist"],
    }


def _prompted_backbone(old: Entries, folder: Path, features: list[str]) -> Entries:
    settings = {
        "template": old["template"],
        "max_tokens": old["max_tokens"],
        "phrases": [{"text": e["phrase"], "tokens": e["tokens"]} for e in old["classes"]],
        "features": features,
    }
    files, engine = {"tokenizer.json": "tokenizer.json"}, old["engine"]
    if engine == "onnx":
        kind, files = "t5-onnx", files | _graph_files(folder, _GRAPHS[:2])
        settings |= {"nodes": old["onnx"]["nodes"], "int8": old["onnx"]["int8"]}
    else:
        kind, files = engine, files | {"weights.safetensors": f"{engine}.safetensors"}
        settings["shape"] = old[engine]
    return _backbone(kind, files, settings, old["fit"]["base_model"], old["fit"]["base_revision"])


def _sentence_backbone(old: Entries, folder: Path) -> Entries:
    settings: Entries = {"tokenizer": {"max_tokens": 256, "prompt": "", "shares_room": False}}
    files = {"tokenizer.json": "sentence-tokenizer.json"}
    if old["engine"] == "onnx":
        kind, files = "sentence-onnx", files | _graph_files(folder, _GRAPHS[2:])
        settings["int8"] = old["onnx"]["int8"]
    else:
        kind, files = "bert-sentence", files | {"weights.safetensors": "sentence.safetensors"}
        settings["shape"] = old["sentence_encoder"]
    return _backbone(kind, files, settings, old["fit"]["options"].get("sentence_model"), None)


def _backbone(
    kind: str, files: dict[str, str], settings: Entries, source: str | None, revision: str | None
) -> Entries:
    return {
        "kind": kind,
        "runtime": "onnx" if kind.endswith("onnx") else "torch",
        "files": _unchecked(files),
        "settings": settings,
        "source": source,
        "revision": revision,
    }


def _graph_files(folder: Path, graphs: tuple[str, ...]) -> dict[str, str]:
    weights = [f"{graph}.data" for graph in graphs if (folder / f"{graph}.data").exists()]
    return {name: name for name in (*graphs, *weights)}


def _unchecked(files: dict[str, str]) -> Entries:
    return {role: {"name": name, "checksum": None} for role, name in files.items()}
