"""Parquet output in flat memory."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import feather, parquet

from autoseq._data.cells import as_text

CHUNK_ROWS = 8192


def write_parquet(path: Path, names: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column's type is known only once all of it has been seen, so chunks wait on disk."""
    remaining = iter(rows)
    types, chunks = [pyarrow.null()] * len(names), list[Path]()
    while chunk := list(islice(remaining, CHUNK_ROWS)):
        arrays = [_arrow_array(column) for column in zip(*chunk, strict=True)]
        types = [_wider_type(known, array.type) for known, array in zip(types, arrays, strict=True)]
        chunks.append(path.with_name(f"{path.name}.{len(chunks)}"))
        feather.write_feather(pyarrow.table(arrays, names=names), chunks[-1])
    with parquet.ParquetWriter(path, pyarrow.schema(zip(names, types, strict=True))) as writer:
        for file in chunks:
            kept = zip(feather.read_table(file).columns, types, strict=True)
            writer.write_table(pyarrow.table([_as_type(*pair) for pair in kept], names=names))


def _arrow_array(cells: Sequence[Any]) -> Any:
    try:
        return pyarrow.array(cells)
    except (pyarrow.ArrowException, OverflowError, UnicodeError):
        return pyarrow.array([as_text(cell) for cell in cells])


def _wider_type(first: Any, second: Any) -> Any:
    try:
        schemas = [pyarrow.schema({"": first}), pyarrow.schema({"": second})]
        return pyarrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except pyarrow.ArrowException:
        return pyarrow.string()


def _as_type(array: Any, wanted: Any) -> Any:
    cells = array.to_pylist()
    if wanted == pyarrow.string():
        cells = [None if cell is None else as_text(cell) for cell in cells]
    return pyarrow.array(cells, wanted)
