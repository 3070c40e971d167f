"""Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._data.cells import is_blank
from autoseq._data.table import Row, Table


def read_parquet(path: Path, expected: Sequence[str], encoding: str) -> Table:
    with _opened(path) as file:
        columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]

    def rows() -> Iterator[Row]:
        with _opened(path) as file:
            batches = file.iter_batches(batch_size=4096, columns=columns)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                if len(columns) == 1 or not all(map(is_blank, record.values())):
                    yield number, [record[name] for name in columns]

    return Table(path, columns, rows, typed=True)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield file
    except ArrowException as error:
        raise AutoSeqError(
            f"{path} is not a readable Parquet file ({error}). Export it again."
        ) from error
