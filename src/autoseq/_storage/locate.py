"""A saved model, by folder or by its name on the Hugging Face hub."""

import re
from os import PathLike
from pathlib import Path

from autoseq._core.errors import AutoSeqError, cause_of
from autoseq._core.hub import login_advice
from autoseq._storage.manifest import ModelFolder, open_folder
from autoseq._storage.schema import MANIFEST

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?")


def locate(given: str | PathLike[str]) -> ModelFolder:
    """`owner/name` or `owner/name@revision` is a hub name, unless a folder `owner` is here."""
    name = _HUB_NAME.fullmatch(given) if isinstance(given, str) else None
    if name is None or Path(Path(given).parts[0]).exists():
        return open_folder(Path(given))

    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        # The manifest first, so that the name of some other model costs no large download.
        hf_hub_download(name[1], MANIFEST, revision=name[2])
        patterns = ["*.json", "*.safetensors", "*.onnx", "*.onnx.data", "*.txt", "*.model"]
        folder = snapshot_download(name[1], revision=name[2], allow_patterns=patterns)
    except Exception as error:  # the hub's and its HTTP library's errors share no base
        cause = cause_of(error)
        raise AutoSeqError(
            f"{given} is not a folder, and not an autoseq model on the hub ({cause}). "
            f"Check the path or the name.{login_advice(error)}"
        ) from error
    return open_folder(Path(folder))
