"""Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._core.extras import require_extra
from autoseq._tables.cells import is_blank
from autoseq._tables.origin import Origin
from autoseq._tables.table import Row, Table

BATCH_ROWS = 4096


def read_parquet(origin: Origin, expected: Sequence[str]) -> Table:
    require_extra(f"Reading {origin.path}", "parquet")
    with opened(origin) as file:
        names = file.schema_arrow.names
    indices = data_columns(names)

    def rows() -> Iterator[Row]:
        with opened(origin) as file:
            batches = file.iter_batches(batch_size=BATCH_ROWS)
            columns = ([python_values(batch[index]) for index in indices] for batch in batches)
            records = (record for batch in columns for record in zip(*batch, strict=True))
            for number, record in enumerate(records, 1):
                if len(indices) == 1 or not all(map(is_blank, record)):
                    yield number, list(record)

    return Table(origin, [names[index] for index in indices], rows, typed=True)


def data_columns(names: Sequence[str]) -> list[int]:
    """Return the indices of all columns but pandas' index."""
    return [index for index, name in enumerate(names) if not name.startswith("__index_level")]


def python_values(array: Any) -> list[Any]:
    try:
        return array.to_pylist()
    except (ValueError, OverflowError):
        # Python's own types hold no nanoseconds, and no year past 9999.
        return array.cast(_times_as_text(array.type)).to_pylist()


def _times_as_text(kind: Any) -> Any:
    import pyarrow

    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_times_as_text(field.type)) for field in kind])
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(kind.key_type, _times_as_text(kind.item_type))
    if pyarrow.types.is_nested(kind):
        return pyarrow.large_list(_times_as_text(kind.value_type))
    return pyarrow.string() if pyarrow.types.is_temporal(kind) else kind


@contextmanager
def opened(origin: Origin) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(origin.file) as file:
            yield file
    except ArrowException as error:
        raise AutoSeqError(
            f"{origin.path} is not a readable Parquet file ({error}). Export it again."
        ) from error
