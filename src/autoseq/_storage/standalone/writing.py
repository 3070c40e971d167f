"""From a model that has only sentence encoders to the files that `predict.py` reads."""

import json
import shutil
import tempfile
from dataclasses import asdict
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import compose, numpy_helper

from autoseq._backbones.graphs.graph import read_arrays
from autoseq._backbones.sentence.exported import GRAPH
from autoseq._backbones.sentence.tokenizer import TOKENIZER
from autoseq._core.errors import AutoSeqError
from autoseq._model import pieces, relevance
from autoseq._model.backbone import Backbone
from autoseq._model.model import Model
from autoseq._model.novelty import NEIGHBOURS
from autoseq._storage.manifest import write_json

FORMAT, FORMAT_VERSION = "autoseq-standalone", 1
SETTINGS, SCRIPT = "model.json", "predict.py"
LIBRARIES = ("numpy", "onnxruntime", "tokenizers")


def write_standalone(model: Model, draft: Path, int8: bool) -> None:
    encoders = {
        name: _write_encoder(name, backbone.get(), draft, int8)
        for name, backbone in model.backbones.items()
    }
    weights: dict[str, np.ndarray] = {}
    for head in model.heads.values():
        feature = f"{head.backbone}.{head.feature}"
        weights[feature] = weights.get(feature, 0) + head.weight.astype(np.float64)
    bias = np.sum([head.bias for head in model.heads.values()], 0, np.float64)
    arrays: dict[str, Any] = weights | {"bias": bias, "log_prior": model.log_prior}
    rule = splitter = None
    if model.splitter:
        limits = {"most_bytes": pieces.MOST_BYTES, "most_pieces": pieces.MOST_PIECES}
        splitter = asdict(model.splitter) | limits
    if splitter and (novelty := model.novelty):
        arrays["origin"], arrays["examples"], spread = novelty.centred
        rule = {
            "feature": f"{novelty.backbone}.{novelty.feature}",
            "neighbours": NEIGHBOURS if getattr(novelty, "has_single_rows", True) else 1,
            "sharpness": relevance.SHARPNESS / spread,
            "least": relevance.LEAST_RELEVANCE,
        }
    np.savez(draft / "arrays.npz", **arrays)
    shutil.copyfile(Path(__file__).with_name(SCRIPT), draft / SCRIPT)
    requirements = [f"{name}=={metadata.version(name)}\n" for name in LIBRARIES]
    (draft / "requirements.txt").write_text("".join(requirements), "utf-8")
    settings = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "files": sorted([SETTINGS, *(file.name for file in draft.iterdir())]),
        "task": {"kind": model.task.kind} | asdict(model.task),
        "fields": model.fields.names,
        "joined": model.fields.joined,
        "encoders": encoders,
        "heads": list(weights),
        "splitter": splitter,
        "relevance": rule,
        "decisiveness_power": relevance.DECISIVENESS_POWER,
    }
    write_json(settings, draft / SETTINGS, indent=1)


def files_to_replace(folder: Path) -> list[str]:
    """It replaces only an earlier standalone export or an empty folder."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return []
    try:
        settings = json.loads((folder / SETTINGS).read_bytes())
        if settings["format"] == FORMAT:
            return list(settings["files"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise AutoSeqError(
        f"{folder} exists and is not a standalone export, so it was left alone. "
        "Choose a new or empty folder."
    )


def _write_encoder(name: str, backbone: Backbone, draft: Path, int8: bool) -> dict[str, Any]:
    """One ONNX file that holds its weights, with an output for each of the "features"."""
    with tempfile.TemporaryDirectory(dir=draft) as folder:
        scratch = Path(folder)
        saved = backbone.export(scratch, int8)
        if saved.kind == "sentence-graph":
            features = list(saved.settings["depths"])
            onnx.save(_chained(scratch, features), draft / f"{name}.onnx")
        elif (scratch / f"{GRAPH}.data").exists():
            raise AutoSeqError("A network of over 2 GB is too large for a standalone export.")
        else:
            features = list(backbone.widths)
            (scratch / GRAPH).rename(draft / f"{name}.onnx")
        (scratch / TOKENIZER).rename(draft / f"{name}.{TOKENIZER}")
    widths = {feature: backbone.widths[feature] for feature in features}
    return saved.settings["tokenizer"] | {"features": widths}


def _chained(folder: Path, stages: list[str]) -> onnx.ModelProto:
    """Each stage takes the states of the one before, and only their means come out."""
    whole = _with_weights(folder, stages[0])
    del whole.graph.output[1:]
    for before, stage in pairwise(stages):
        graph = _with_weights(folder, stage).graph
        link = onnx.helper.make_node("Identity", [f"{before}.states"], [f"{stage}.inputs"])
        whole.graph.node.extend([link, *graph.node])
        whole.graph.initializer.extend(graph.initializer)
        whole.graph.output.append(graph.output[0])
    return whole


def _with_weights(folder: Path, stage: str) -> onnx.ModelProto:
    model = onnx.load(folder / f"{stage}.onnx", load_external_data=False)
    weights = read_arrays(folder / f"{stage}.safetensors")
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    return compose.add_prefix(model, f"{stage}.")
