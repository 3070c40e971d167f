"""autoseq.json: what marks a folder as a model, and says what it takes and gives."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from autoseq._core.atomic import check_writable
from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Fields
from autoseq._model.tasks import Task
from autoseq._storage.files import blaming
from autoseq._storage.migrations import upgraded_manifest
from autoseq._storage.schema import FORMAT, FORMAT_VERSION, MANIFEST, Manifest


@dataclass(frozen=True)
class ModelFolder:
    """A folder whose manifest has been read. No weights are loaded yet."""

    path: Path
    manifest: Manifest
    task: Task
    # autoseq.json as it is on disk, at whichever version.
    stored: dict[str, Any]

    @property
    def fields(self) -> Fields:
        return self.manifest.fields

    @property
    def exported(self) -> bool:
        return self.manifest.exported

    @property
    def runs_on_cpu(self) -> bool:
        """Whether its networks are graphs, of which a GPU can run none."""
        return all(entry.runtime == "onnx" for entry in self.manifest.backbones.values())


def check_destination(folder: Path) -> None:
    """A model replaces only an earlier model or an empty folder."""
    if folder.resolve() == Path.cwd() or os.path.ismount(folder.resolve()):
        raise AutoSeqError(f"Cannot replace the folder {folder} itself. Name a folder inside it.")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        try:
            _any_manifest(folder)
        except AutoSeqError as error:
            raise AutoSeqError(
                f"{folder} exists and is not an autoseq model, so it was left alone. "
                "Choose a new or empty folder."
            ) from error
    check_writable(folder)


def open_folder(folder: Path) -> ModelFolder:
    stored = _any_manifest(folder)
    version = stored.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise AutoSeqError(
            f"{folder / MANIFEST} has format version {version}, and this autoseq reads versions "
            f"up to {FORMAT_VERSION}. Upgrade autoseq."
        )
    with blaming(folder / MANIFEST):
        is_sealed = version not in (1, 2) or "checksum" in stored
        if is_sealed and stored["checksum"] != _checksum(stored):
            raise ValueError("its checksum is wrong")
        try:
            manifest = Manifest.model_validate(upgraded_manifest(stored, folder))
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
        return ModelFolder(folder, manifest, manifest.task.task(), stored)


def write_manifest(manifest: Manifest, folder: Path) -> None:
    entries = json.loads(json.dumps(manifest.model_dump()))
    write_json(entries | {"checksum": _checksum(entries)}, folder / MANIFEST, indent=1)


def write_json(content: Any, file: Path, indent: int | None = None) -> None:
    text = json.dumps(content, indent=indent, ensure_ascii=False)
    file.write_text(text + "\n", "utf-8", errors="backslashreplace")


def _checksum(entries: dict[str, Any]) -> str:
    """Checksum the parsed content, so that line ends and indentation may change."""
    content = {name: value for name, value in entries.items() if name != "checksum"}
    return f"{zlib.crc32(json.dumps(content).encode()):08x}"


def _any_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise AutoSeqError(f"{folder} is not a folder. Give the one that a model was saved to.")
    with blaming(folder / MANIFEST) as file:
        entries = json.loads(file.read_bytes())
        if not isinstance(entries, dict) or entries.get("format") != FORMAT:
            raise ValueError("not an autoseq model")
        return entries
