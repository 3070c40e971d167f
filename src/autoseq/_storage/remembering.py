"""What a saved model knows of single rows, which stays in the user's own cache.

An entry is found by the checksums of the model's heads and labels, so a folder may be moved.
"""

import hashlib
from dataclasses import replace

import numpy as np
from safetensors.numpy import load, save

from autoseq._backbones.cache import shared_cache
from autoseq._model.digests import RowDigests, RowVectors
from autoseq._storage.schema import Manifest

# A new layout takes a new name.
_LAYOUT = "labelled-rows-1"


def remember(manifest: Manifest, rows: RowDigests) -> None:
    if not rows.salt or not (cache := shared_cache()):
        return
    words = np.frombuffer(" ".join([rows.salt, *rows.digests]).encode(), np.uint8)
    arrays = {"digests": words} | (vars(rows.vectors) if rows.vectors else {})
    cache.put({_key(manifest): save(arrays)})


def recalled(manifest: Manifest, anonymous: RowDigests) -> RowDigests | None:
    """Return the folder's rows with their digests, if it was saved with this cache."""
    cache, key = shared_cache(), _key(manifest)
    if not cache or not (found := cache.get([key])):
        return None
    arrays = load(found[key])
    salt, *digests = arrays.pop("digests").tobytes().decode().split(" ")
    vectors = RowVectors(**arrays) if arrays else None
    return replace(anonymous, salt=salt, digests=digests, vectors=vectors)


def _key(manifest: Manifest) -> bytes:
    files = manifest.files
    checksums = [files[role].checksum for role in ("heads", "held-out", "labelled-rows")]
    return hashlib.sha256(repr([_LAYOUT, checksums]).encode()).digest()
