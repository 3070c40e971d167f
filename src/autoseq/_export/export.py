"""A model as an ONNX folder, which must agree with its source before it is kept."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._core.atomic import atomic_folder
from autoseq._core.errors import AutoSeqError, counted, warn
from autoseq._core.extras import require
from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._model.classifier import Classifier
from autoseq._storage import names
from autoseq._storage.folder import load_classifier, write_model
from autoseq._storage.manifest import MANIFEST, check_destination, read_manifest
from autoseq._text.checks import TextTally

METHODS = ("auto", "autoseq", "autoword", "manual")
CHECKED_ROWS = 200
TOLERANCE = 1e-4
# With 8-bit weights: the share of labels that must stay the same, and that should.
LEAST_AGREEMENT, GOOD_AGREEMENT = 0.9, 0.98
# In regression, a value stays "the same" within this share of the range.
SAME_VALUE = 0.05


def check_exportable(method: str, exported: bool, folder: Path) -> None:
    if exported:
        raise AutoSeqError("This model is already an export. Export its source instead.")
    if method not in METHODS:
        raise AutoSeqError(
            f"A model fitted with the method {method!r} cannot be exported. "
            f"Fit with one of {', '.join(METHODS)}, or use this folder as it is, with PyTorch."
        )
    check_destination(folder)
    if (folder / MANIFEST).exists() and not read_manifest(folder).exported:
        raise AutoSeqError(
            f"An export cannot replace the fitted model {folder}. Name another folder."
        )
    require("Exporting", "export", "onnx", "onnxscript", "onnxruntime")


def export_classifier(
    model: Classifier, folder: Path, int8: bool, texts: Sequence[Text], progress: Progress
) -> dict[str, float]:
    """Gives the `rows` compared, the share with the `same_label`, and the `largest_difference`."""
    check_exportable(model.summary.method, model.engine.exported, folder)
    texts = list(texts or _rows_to_check(model))[:CHECKED_ROWS]

    from autoseq._export.networks import on_plain_cpu, write_networks

    with atomic_folder(folder, replaced=names.own_files(folder)) as draft, on_plain_cpu(model):
        writer = partial(write_networks, int8=int8, progress=progress)
        write_model(replace(model, kept=None), draft, writer)
        (draft / names.REQUIREMENTS).write_text("\n".join(runtime_requirements()) + "\n", "utf-8")
        agreement = _compare(model, load_classifier(read_manifest(draft)), texts, progress)
        _judge(agreement, int8)
    return agreement


def runtime_requirements() -> list[str]:
    """autoseq's own, less what only fitting and exporting need."""
    left_out = ("torch", "transformers", "sentencepiece", "protobuf")
    plain = [line for line in metadata.requires("autoseq") or () if "extra ==" not in line]
    return [*(line for line in plain if not line.startswith(left_out)), "onnxruntime>=1.23"]


def _rows_to_check(model: Classifier) -> list[Text]:
    """Training rows if they were kept, and rows of uneven length made from the phrases."""
    dice, words = random.Random(0), " ".join(phrase.text for phrase in model.phrases).split()
    made = [
        tuple(" ".join(dice.choices(words, k=length)) for _ in model.fields.names)
        for length in ((1, 60) if model.kept else (1, 2, 3, 5, 8, 13, 21, 60) * 4)
    ]
    kept = model.kept.texts if model.kept else []
    return made + dice.sample(kept, min(len(kept), CHECKED_ROWS))


def _compare(
    source: Classifier, export: Classifier, texts: list[Text], progress: Progress
) -> dict[str, Any]:
    tally = TextTally(source.prompt.max_tokens)
    with progress.stage("Comparing it with its source", 2 * len(texts)) as advance:
        wanted, got = (m.chunk_probabilities(texts, tally, advance) for m in (source, export))
    alone = export.chunk_probabilities(texts[:1], tally)
    differences = np.abs(wanted - got).max(1)
    same = differences <= SAME_VALUE if source.span else wanted.argmax(1) == got.argmax(1)
    largest = max(differences.max(), np.abs(wanted[:1] - alone).max())
    return {
        "rows": len(texts),
        "same_label": float(same.mean()),
        "largest_difference": float(largest),
    }


def _judge(agreement: dict[str, Any], int8: bool) -> None:
    same, largest = agreement["same_label"], agreement["largest_difference"]
    finding = (
        f"gives the same answer as its source on {same:.1%} of {counted(agreement['rows'], 'row')}"
    )
    if not int8 and largest > TOLERANCE:
        raise AutoSeqError(
            f"The export's probabilities differ from its source's by {largest:.2g}, over the limit "
            f"of {TOLERANCE:g}, so nothing was written. Upgrade onnxruntime and try again."
        )
    if int8 and same < LEAST_AGREEMENT:
        raise AutoSeqError(f"The int8 export {finding}, so nothing was written. Leave int8 out.")
    if int8 and same < GOOD_AGREEMENT:
        warn(f"The int8 export {finding}. Evaluate it before you rely on it.")
