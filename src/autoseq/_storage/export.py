"""A model as graphs alone, which must agree with their source before they are kept.

The default's networks are graphs already, so its export is a copy that holds no text.
"""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, option, warn
from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone, Saved
from autoseq._model.model import Model
from autoseq._storage.manifest import check_destination, open_folder
from autoseq._storage.privacy import shareable
from autoseq._storage.reading import load_model
from autoseq._storage.schema import MANIFEST
from autoseq._storage.writing import replacing_model, write_model

METHODS = ("auto", "encoder", "distill", "autoseq", "autoword", "manual")
CHECKED_ROWS = 200
TOLERANCE = 1e-4
# With 8-bit weights: the share of labels that must stay the same, and that should.
LEAST_AGREEMENT, GOOD_AGREEMENT = 0.9, 0.98
SMALL_DIFFERENCE = 0.1


def export_model(
    model: Model, folder: Path, int8: bool, texts: Sequence[Text], progress: Progress
) -> dict[str, float]:
    """Return the `rows` compared, the share with the `same_label`, and the `largest_difference`."""
    _check_exportable(model, folder)
    are_made_up = not texts and model.kept is None
    texts = rows_to_check(model, texts)

    def export(name: str, backbone: Backbone, scratch: Path) -> Saved:
        with progress.stage(f"Exporting {model.sources[name].name or name}"):
            return backbone.export(scratch, int8)

    with replacing_model(folder) as draft, ExitStack() as stack:
        for backbone in model.backbones.values():
            stack.enter_context(backbone.get().exact())
        write_model(replace(shareable(model), exported=True), draft, export)
        agreement = _compare(model, load_model(open_folder(draft)), texts, progress)
        judge(agreement, int8, are_made_up)
    return agreement


def _check_exportable(model: Model, folder: Path) -> None:
    method = model.summary.method
    if model.exported and method != "distill":
        raise AutoSeqError("This model is already an export. Export its source instead.")
    if method not in METHODS:
        raise AutoSeqError(
            f"A model fitted with the method {method!r} cannot be exported. "
            f"Fit with one of {', '.join(METHODS)}, or use this folder as it is."
        )
    check_destination(folder)
    if (folder / MANIFEST).exists() and not open_folder(folder).exported:
        raise AutoSeqError(
            f"An export cannot replace the fitted model {folder}. Name another folder."
        )


def rows_to_check(model: Model, given: Sequence[Text]) -> list[Text]:
    """Those given, or else any kept training rows, and rows of uneven length made of phrases."""
    if given:
        return list(given)[:CHECKED_ROWS]
    rng, words = random.Random(0), " ".join(model.summary.phrases).split()
    made = [
        tuple(" ".join(rng.choices(words, k=length)) for _ in model.fields.text_names)
        for length in ((1, 60, 400) if model.kept else (*(1, 2, 3, 5, 8, 13, 21, 60) * 4, 400))
    ]
    kept = [text for text in model.kept.texts if text] if model.kept else []
    return made + rng.sample(kept, min(len(kept), CHECKED_ROWS - len(made)))


def _compare(source: Model, export: Model, texts: list[Text], progress: Progress) -> dict[str, Any]:
    with progress.stage("Comparing it with its source", 2 * len(texts)) as advance:
        wanted, got = (m.predict_quietly(texts, advance).probabilities for m in (source, export))
    alone = export.predict_quietly(texts[:1]).probabilities
    return {
        "rows": len(texts),
        "same_label": float(source.task.agree(got, wanted).mean()),
        "largest_difference": float(np.abs(np.vstack([wanted - got, wanted[:1] - alone])).max()),
    }


def judge(agreement: dict[str, Any], int8: bool, are_made_up: bool) -> None:
    same, largest = agreement["same_label"], agreement["largest_difference"]
    finding = (
        f"gives the same answer as its source on {same:.1%} of {counted(agreement['rows'], 'row')}"
    )
    if not int8 and largest > TOLERANCE:
        raise AutoSeqError(
            f"The export's probabilities differ from its source's by {largest:.2g}, over the limit "
            f"of {TOLERANCE:g}, so nothing was written. Upgrade onnxruntime and try again."
        )
    if int8 and are_made_up:
        # Made-up rows often lie between two classes, where any rounding changes the answer.
        if largest <= SMALL_DIFFERENCE:
            return
        finding += f" made up of its class names ({option('check')} takes real texts)"
    if same < LEAST_AGREEMENT:
        cure = f" Leave {option('int8')} out." if int8 else ""
        raise AutoSeqError(f"The export {finding}, so nothing was written.{cure}")
    if int8 and same < GOOD_AGREEMENT:
        warn(f"The int8 export {finding}. Evaluate it before you rely on it.")
