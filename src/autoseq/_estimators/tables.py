"""Arguments that may be a table, as a path or a data frame, or plain Python values."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, counted
from autoseq._data.array_targets import is_absent
from autoseq._data.arrays import read_texts
from autoseq._data.examples import Fields
from autoseq._data.groups import GroupColumn
from autoseq._data.source import Source
from autoseq._tables.frames import is_dataset
from autoseq._workflows.bulk import Texts
from autoseq._workflows.count.tables import CountedRows

Columns = str | Sequence[str]


def is_table(data: Any) -> bool:
    return path_of(data) is not None or (hasattr(data, "columns") and not is_dataset(data))


def path_of(data: Any) -> Path | None:
    return Path(data) if isinstance(data, str | PathLike) else None


def counted_rows(data: Any, by: Any, fields: Fields, **options: Any) -> CountedRows:
    """`by` is None, a column's name or a value for each text. `options` are those of a `Source`."""
    if path_of(data) and not isinstance(by, str | None):
        raise AutoSeqError("To count a file by group, give by the name of one of its columns.")
    if path_of(data) or isinstance(by, str) or (options["text"] and by is None):
        return CountedRows.read(Source.of(data, **options), fields, by)
    every_text = read_texts(data, fields)[1]
    rows = [row for row, text in enumerate(every_text) if all(map(str.strip, text))]
    table = CountedRows("X", Texts(lambda: (every_text[row] for row in rows), len(rows)))
    if by is None:
        return table
    if not hasattr(by, "__len__") or len(by) != len(every_text):
        texts = counted(len(every_text), "text")
        raise AutoSeqError(f"by needs a column's name, or a value for each of the {texts}.")
    cells = [None if is_absent(value) else value for value in by]
    name = str(getattr(by, "name", None) or "group")
    return replace(table, by=GroupColumn("X", name, rows, [cells[row] for row in rows]))
