"""A codebook as Python callers pass it."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, listing
from autoseq._data.examples import Codebook, Label
from autoseq._data.files import read_codebook

Classes = Mapping[Any, str | None] | Iterable[Label] | str | PathLike[str]


def as_codebook(given: Any) -> Codebook | None:
    if given is None:
        return None
    if isinstance(given, str | PathLike):
        return read_codebook(Path(given))
    if "class" in getattr(given, "columns", ()):
        notes = given["description"] if "description" in given.columns else [None] * len(given)
        given = dict(zip(given["class"], notes, strict=True))
    if not isinstance(given, Iterable) or hasattr(given, "columns"):
        given = ()
    entries = given if isinstance(given, Mapping) else dict.fromkeys(given)
    described = {n.item() if isinstance(n, np.generic) else n: note for n, note in entries.items()}
    if len(described) < 2 or not all(isinstance(name, str | int) for name in described):
        raise AutoSeqError(
            "classes needs two or more names: as a list, a dict from name to description, or a "
            f"table with the column 'class'. It has {listing(described) or 'none'}."
        )
    notes = {
        name: note for name, note in described.items() if isinstance(note, str) and note.strip()
    }
    return Codebook(list(described), notes)
