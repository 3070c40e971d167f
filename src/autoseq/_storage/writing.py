"""From a model to a folder, which appears whole or not at all."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from autoseq._backbones.registry import KINDS
from autoseq._core.atomic import atomic_folder
from autoseq._core.errors import AutoSeqError
from autoseq._model.backbone import Backbone, Saved
from autoseq._model.digests import RowDigests
from autoseq._model.model import Model
from autoseq._storage.card import CARD, is_our_card, write_card
from autoseq._storage.files import StoredFile
from autoseq._storage.manifest import check_destination, open_folder, write_json, write_manifest
from autoseq._storage.migrations import OLD_FILES
from autoseq._storage.privacy import confirming_no_text, shareable
from autoseq._storage.remembering import remember
from autoseq._storage.schema import FORMAT, FORMAT_VERSION, MANIFEST, BackboneEntry, Manifest

# Exports before version 5 had this file.
REQUIREMENTS = "autoseq-requirements.txt"

# Writes the named backbone into an empty folder.
BackboneWriter = Callable[[str, Backbone, Path], Saved]


def save_model(model: Model, folder: Path, keep_text: bool = False) -> None:
    check_destination(folder)
    if not keep_text:
        model = shareable(model)
    elif model.kept is None:
        model = confirming_no_text(model)
    with replacing_model(folder) as draft:
        write_model(model, draft, lambda _, backbone, scratch: backbone.save(scratch))


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill. The user's own files in `folder` are kept."""
    replaced = {MANIFEST, REQUIREMENTS}
    if is_our_card(folder / CARD):
        replaced.add(CARD)
    try:
        replaced.update(open_folder(folder).manifest.file_names)
    except AutoSeqError:
        replaced.update(OLD_FILES)
    with atomic_folder(folder, replaced=replaced) as draft:
        yield draft
        replaced.update(file.name for file in draft.iterdir() if file.name != CARD)


def write_model(model: Model, draft: Path, write_backbone: BackboneWriter) -> None:
    try:
        files = {
            "heads": _write_arrays(_head_arrays(model), draft / "heads.safetensors"),
            "held-out": _write_arrays(asdict(model.held_out), draft / "held-out.safetensors"),
        }
        if centres := _centre_arrays(model):
            files["centres"] = _write_arrays(centres, draft / "centres.safetensors")
        if hint := model.hint:
            arrays = {"evidence": hint.evidence, "held_out_logits": hint.held_out_logits}
            files["hint"] = _write_arrays(arrays, draft / "hint.safetensors")
        if model.digests:
            files["labelled-rows"] = _write_labelled_rows(model.digests, draft)
        backbones = {
            name: _write_backbone(model, name, draft, write_backbone) for name in model.backbones
        }
    except SafetensorError as error:  # how it reports a full disk
        raise OSError(str(error)) from error
    if model.kept:
        rows = {key: getattr(model.kept, key) for key in ("texts", "label_sets", "numbers")}
        write_json(rows, draft / "training-rows.json")
        files["training-rows"] = StoredFile.of(draft / "training-rows.json")
    manifest = _manifest(model, backbones, files)
    write_manifest(manifest, draft)
    write_card(manifest, draft / CARD)
    if model.digests and not model.kept:
        remember(manifest, model.digests)
    # safetensors makes its files private, but a server may run as another user.
    for file in draft.iterdir():
        file.chmod((draft / MANIFEST).stat().st_mode)


def _write_labelled_rows(rows: RowDigests, draft: Path) -> StoredFile:
    entries = {
        "numbers": rows.numbers,
        "label_sets": rows.label_sets,
        "values": rows.values,
        "first_copies": list(map(int, rows.anonymous().digests)),
    }
    write_json(entries, draft / "labelled-rows.json")
    return StoredFile.of(draft / "labelled-rows.json")


def _write_backbone(model: Model, name: str, draft: Path, write: BackboneWriter) -> BackboneEntry:
    """Write a backbone's files into the folder itself, each prefixed with its name."""
    scratch, files = draft / name, {}
    scratch.mkdir()
    saved = write(name, model.backbones[name].get(), scratch)
    for file in sorted(file for file in scratch.rglob("*") if file.is_file()):
        path = file.relative_to(scratch)
        files[path.as_posix()] = StoredFile.of(file.rename(draft / ".".join([name, *path.parts])))
    shutil.rmtree(scratch)
    return BackboneEntry(
        kind=saved.kind,
        runtime=KINDS[saved.kind].runtime,
        files=files,
        settings=saved.settings,
        source=model.sources[name].name,
        revision=model.sources[name].revision,
    )


def _manifest(
    model: Model, backbones: dict[str, BackboneEntry], files: dict[str, StoredFile]
) -> Manifest:
    settings = asdict(model.task)
    entries = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "task": {"kind": model.task.kind, "classes": settings.pop("classes"), "settings": settings},
        "fields": model.fields,
        "backbones": backbones,
        "judge": model.judging_backbone,
        "heads": dict(model.heads),
        "phrase_head": model.phrase_head,
        "familiarity": model.novelty,
        "cascade": model.cascade,
        "splitter": model.splitter,
        "reference": model.reference and model.reference.backbone,
        "hint": model.hint and model.hint.summary,
        "exported": model.exported,
        "files": files,
        "holds_training_text": "training-rows" in files,
        "fit": model.summary,
    }
    return Manifest.model_validate(entries, from_attributes=True)


def _head_arrays(model: Model) -> dict[str, np.ndarray]:
    arrays, heads = {"log_prior": model.log_prior}, dict(model.heads)
    for index, stage in enumerate(model.cascade.stages if model.cascade else ()):
        arrays |= {f"stage.{index}.limits": stage.limits, f"stage.{index}.bands": stage.bands}
        heads |= {f"stage.{index}.{name}": head for name, head in stage.heads.items()}
        heads |= {f"gate.{index}": stage.gate} if stage.gate else {}
    for name, head in heads.items():
        arrays |= {f"{name}.weight": head.weight, f"{name}.bias": head.bias}
    if model.phrase_head:
        arrays["centres"] = model.phrase_head.centres
    if model.novelty and model.novelty.has_single_rows:
        arrays["examples"] = model.novelty.examples
    return arrays


def _centre_arrays(model: Model) -> dict[str, np.ndarray]:
    """The novelty detector and the reference have the same centres of the labelled rows."""
    if reference := model.reference:
        labelled, unlabelled = np.split(reference.centres, [reference.labelled_groups])
        by_group = {"sizes": reference.sizes, "classes": reference.classes}
        usual = {"fits": reference.fits, "usual_evidence": np.array([reference.usual_evidence])}
        return {"labelled": labelled, "unlabelled": unlabelled} | by_group | usual
    if model.novelty and not model.novelty.has_single_rows:
        return {"labelled": model.novelty.examples}
    return {}


def _write_arrays(arrays: Mapping[str, np.ndarray], file: Path) -> StoredFile:
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file)
    return StoredFile.of(file)
