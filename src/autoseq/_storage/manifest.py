"""autoseq.json: what marks a folder as a model, and says what it takes and gives."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoseq._core.atomic import check_writable
from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Fields, Label, Span

FORMAT = "autoseq-model"
FORMAT_VERSION = 2
MANIFEST = "autoseq.json"


@dataclass(frozen=True)
class Manifest:
    """Enough to check a table against, before any weights load."""

    folder: Path
    fields: Fields
    classes: list[Label]
    span: Span | None
    method: str
    exported: bool
    entries: dict[str, Any]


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


def read_manifest(folder: Path) -> Manifest:
    entries = _any_manifest(folder)
    if (version := entries.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise AutoSeqError(
            f"{folder / MANIFEST} has format version {version}, and this autoseq reads versions "
            f"up to {FORMAT_VERSION}. Upgrade autoseq."
        )
    with reading(folder / MANIFEST):
        if version == 1:
            entries = _from_version_1(entries)
        fields = Fields(tuple(entries["fields"]), entries["fields_named"], entries["label_column"])
        classes = [entry["label"] for entry in entries["classes"]]
        span = entries["span"] and Span(**entries["span"])
        method, exported = entries["fit"]["method"], entries["engine"] == "onnx"
        return Manifest(folder, fields, classes, span, method, exported, entries)


@contextmanager
def reading(file: Path) -> Iterator[Path]:
    """Blame `file` for whatever goes wrong."""
    try:
        yield file
    except Exception as error:  # tokenizers and onnxruntime raise nothing narrower
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise AutoSeqError(
            f"{file} is missing or damaged ({cause.splitlines()[0]}). "
            "Copy the model folder again, or fit anew."
        ) from error


def _from_version_1(entries: dict[str, Any]) -> dict[str, Any]:
    return entries | {"engine": "t5", "span": None, "holds_training_text": False}


def _any_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise AutoSeqError(f"{folder} is not a folder. Give the one that `autoseq fit -o` wrote.")
    with reading(folder / MANIFEST) as file:
        entries = json.loads(file.read_bytes())
        if not isinstance(entries, dict) or entries.get("format") != FORMAT:
            raise ValueError("not an autoseq model")
        return entries
