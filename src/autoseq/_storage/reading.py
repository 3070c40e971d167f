"""From a folder to a model. Its networks and training rows load when first needed."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from autoseq._backbones.registry import load_backbone
from autoseq._core.deferred import Deferred
from autoseq._model.backbone import Backbone
from autoseq._model.cascade import Cascade, Stage
from autoseq._model.digests import RowDigests, RowVectors
from autoseq._model.heads import LinearHead, PhraseHead
from autoseq._model.hint import HintModel
from autoseq._model.model import CheckpointId, Model
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pairs import comparison_widths
from autoseq._model.reference import Reference
from autoseq._model.summary import HeldOut, KeptRows
from autoseq._storage import migrations
from autoseq._storage.files import StoredFiles, damaged
from autoseq._storage.manifest import ModelFolder
from autoseq._storage.remembering import recalled
from autoseq._storage.schema import MANIFEST, CascadeEntry, FeatureEntry, Manifest

Arrays = dict[str, np.ndarray]


def load_model(folder: ModelFolder, device: str | None = None) -> Model:
    manifest, classes = folder.manifest, len(folder.task.classes)
    files = StoredFiles(folder.path, {str(role): file for role, file in manifest.files.items()})
    centres = Arrays()
    if "centres" in files.names:
        with files.reading("centres") as file:
            centres = _finite_arrays(file)
    with files.reading("heads") as file:
        arrays = migrations.upgraded_heads(_finite_arrays(file), folder.stored)
        by_class = [a for name, a in arrays.items() if not name.startswith(("examples", "gate."))]
        if any(len(array) != classes for array in by_class):
            raise ValueError(f"it does not match the classes in {MANIFEST}")
        heads, log_prior = _heads(manifest.heads, arrays), arrays["log_prior"]
        cascade = _cascade(manifest.cascade, arrays) if manifest.cascade else None
        phrase_head = novelty = None
        if manifest.phrase_head:
            phrase_head = PhraseHead(**dict(manifest.phrase_head), centres=arrays["centres"])
        if entry := manifest.familiarity:
            examples = (
                arrays["examples"] if entry.similarity_spread is None else centres["labelled"]
            )
            novelty = NoveltyDetector(**dict(entry), examples=examples)
    with files.reading("held-out") as file:
        stored = load_file(file, backend="pread")
        held_out = HeldOut(**migrations.upgraded_held_out(stored, folder.stored))
        if not held_out.logits.shape == held_out.targets.shape == (len(held_out), classes):
            raise ValueError(f"it does not match the classes in {MANIFEST}")
    every_head = list(heads.values())
    for stage in cascade.stages if cascade else ():
        every_head += filter(None, [*stage.heads.values(), stage.gate])
    kept_rows = remembered_rows = None
    rows = _read_labelled_rows(files)
    if "training-rows" in files.names:
        kept_rows = Deferred(partial(_read_kept_rows, folder, files, held_out))
    elif rows and not rows.salt:
        remembered_rows = Deferred(partial(recalled, manifest, rows))
    return Model(
        fields=manifest.fields,
        task=folder.task,
        backbones={
            name: Deferred(partial(_read_backbone, folder, name, every_head, device))
            for name in manifest.backbones
        },
        sources={
            name: CheckpointId(e.source, e.revision) for name, e in manifest.backbones.items()
        },
        heads=heads,
        log_prior=log_prior,
        summary=manifest.fit,
        held_out=held_out,
        judge=manifest.judge,
        phrase_head=phrase_head,
        splitter=manifest.splitter,
        novelty=novelty,
        cascade=cascade,
        reference=_reference(manifest, files, centres, len(rows.numbers) if rows else 0),
        hint=_hint(manifest, files),
        kept_rows=kept_rows,
        row_digests=rows,
        remembered_rows=remembered_rows,
        exported=manifest.exported,
    )


def _finite_arrays(file: Path) -> Arrays:
    arrays = load_file(file, backend="pread")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    return arrays


def _cascade(entry: CascadeEntry, arrays: Arrays) -> Cascade:
    stages = []
    for index, stage in enumerate(entry.stages):
        heads = _heads(stage.heads, arrays, f"stage.{index}.")
        gate = _heads({"": stage.gate}, arrays, f"gate.{index}")[""] if stage.gate else None
        limits, bands = (arrays[f"stage.{index}.{name}"] for name in ("limits", "bands"))
        stages.append(Stage(heads, limits, bands, stage.reached, gate))
    return Cascade(tuple(stages), entry.escalated)


def _reference(
    manifest: Manifest, files: StoredFiles, centres: Arrays, labelled_rows: int
) -> Reference | None:
    if manifest.reference is None:
        return None
    if "reference" in files.names:
        with files.reading("reference") as file:
            rows = load_file(file, backend="pread")
            return migrations.upgraded_reference(manifest.reference, rows, labelled_rows)
    with files.reading("centres"):
        labelled, sizes, classes = centres["labelled"], centres["sizes"], centres["classes"]
        vectors = np.vstack([labelled, centres["unlabelled"]])
        if not len(vectors) == len(sizes) == len(classes):
            raise ValueError("its centres, sizes and classes do not match")
        fits, usual = centres["fits"], centres["usual_evidence"].item()
        return Reference(manifest.reference, vectors, sizes, classes, fits, len(labelled), usual)


def _hint(manifest: Manifest, files: StoredFiles) -> HintModel | None:
    if manifest.hint is None:
        return None
    with files.reading("hint") as file:
        arrays = _finite_arrays(file)
        return HintModel(manifest.hint, arrays["evidence"], arrays["held_out_logits"])


def _heads(
    entries: dict[str, FeatureEntry], arrays: Arrays, prefix: str = ""
) -> dict[str, LinearHead]:
    return {
        name: LinearHead(
            arrays[f"{prefix}{name}.weight"], arrays[f"{prefix}{name}.bias"], **dict(entry)
        )
        for name, entry in entries.items()
    }


def _read_backbone(
    folder: ModelFolder, name: str, heads: list[LinearHead], device: str | None
) -> Backbone:
    entry = folder.manifest.backbones[name]
    try:
        files = StoredFiles(folder.path, entry.files)
        backbone = load_backbone(entry.kind, files, entry.settings, device)
    except (KeyError, TypeError) as error:
        raise damaged(folder.path / MANIFEST, f"{name}: {error!r}") from error
    widths = comparison_widths(backbone) | dict(backbone.widths)
    for head in heads:
        if head.backbone == name and head.weight.shape[1:] != (widths.get(head.feature),):
            file = folder.path / folder.manifest.files["heads"].name
            raise damaged(file, "it belongs to a network of another size")
    return backbone


def _read_labelled_rows(files: StoredFiles) -> RowDigests | None:
    if "labelled-rows" in files.names:
        with files.reading("labelled-rows") as file:
            rows = json.loads(file.read_bytes())
            return RowDigests(None, list(map(str, rows.pop("first_copies"))), **rows)
    if "row-digests" not in files.names:
        return None
    vectors = None
    if "row-vectors" in files.names:
        with files.reading("row-vectors") as file:
            vectors = RowVectors(**load_file(file, backend="pread"))
    with files.reading("row-digests") as file:
        return RowDigests(**json.loads(file.read_bytes()), vectors=vectors)


def _read_kept_rows(folder: ModelFolder, files: StoredFiles, held_out: HeldOut) -> KeptRows:
    with files.reading("training-rows") as file:
        rows = migrations.upgraded_training_rows(json.loads(file.read_bytes()), folder.stored)
        kept = KeptRows(list(map(tuple, rows["texts"])), rows["label_sets"], rows["numbers"])
        needed = max(folder.manifest.fit.training_rows, held_out.rows.max(initial=-1) + 1)
        if not needed <= len(kept.texts) == len(kept.label_sets) == len(kept.numbers):
            raise ValueError("it has fewer rows than the model learnt from")
        if any(
            label not in range(len(folder.task.classes)) for s in kept.label_sets for label in s
        ):
            raise ValueError("it has a label that is not a class")
        return kept
