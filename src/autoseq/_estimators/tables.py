"""Arguments that may be a table, as a path or a data frame, or plain Python values."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from autoseq._tables.frames import is_dataset

Columns = str | Sequence[str]


def is_table(data: Any) -> bool:
    return path_of(data) is not None or (hasattr(data, "columns") and not is_dataset(data))


def path_of(data: Any) -> Path | None:
    return Path(data) if isinstance(data, str | PathLike) else None
