"""What marks a folder as a model, and where one may be saved. Needs no torch."""

import json
from pathlib import Path
from typing import Any

from autoseq._core.atomic import check_writable
from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Fields, Label

FORMAT = "autoseq-model"
FORMAT_VERSION = 1
MANIFEST = "autoseq.json"


def check_destination(folder: Path) -> None:
    """A model replaces only an earlier model or an empty folder."""
    if folder.resolve() == Path.cwd() or folder.resolve().is_mount():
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


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = _any_manifest(folder)
    if (version := manifest.get("format_version")) != FORMAT_VERSION:
        raise AutoSeqError(
            f"{folder / MANIFEST} has format version {version}, and this autoseq reads version "
            f"{FORMAT_VERSION}. Upgrade autoseq."
        )
    return manifest


def read_interface(folder: Path) -> tuple[Fields, list[Label]]:
    """What a model takes and gives, so that a table can be checked before the weights load."""
    manifest = read_manifest(folder)
    try:
        fields = Fields(
            tuple(manifest["fields"]), manifest["fields_named"], manifest["label_column"]
        )
        return fields, [entry["label"] for entry in manifest["classes"]]
    except (KeyError, TypeError) as error:
        raise damaged(folder / MANIFEST, repr(error)) from error


def damaged(file: Path, cause: object) -> AutoSeqError:
    return AutoSeqError(
        f"{file} is missing or damaged ({cause}). Copy the model folder again, or fit anew."
    )


def _any_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise AutoSeqError(f"{folder} is not a folder. Give the one that `autoseq fit -o` wrote.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(folder / MANIFEST, getattr(error, "strerror", error)) from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise damaged(folder / MANIFEST, "not an autoseq model")
    return manifest
