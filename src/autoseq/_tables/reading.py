"""The one way in for tables."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from autoseq._core.errors import AutoSeqError, option
from autoseq._tables.formats.delimited import read_delimited
from autoseq._tables.formats.parquet import read_parquet
from autoseq._tables.formats.records import read_json, read_json_lines
from autoseq._tables.formats.spss import SPSS_FILES, read_spss
from autoseq._tables.formats.workbook import WORKBOOKS, read_workbook
from autoseq._tables.origin import Origin, is_compressed, origin_of
from autoseq._tables.table import Row, Table

_READERS: dict[str, Callable[[Origin, Sequence[str]], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    ".json": read_json,
    **dict.fromkeys(WORKBOOKS, read_workbook),
    ".parquet": read_parquet,
    **dict.fromkeys(SPSS_FILES, read_spss),
}


def read_table(
    path: Path, expected: Sequence[str], encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Open a table by its extension. The `expected` column names help to find its header."""
    with _explained(path, encoding):
        origin = origin_of(path, encoding, sheet)
    reader = _READERS.get(origin.suffix)
    if reader is None:
        raise AutoSeqError(
            f"{path}: the extension does not name a table format. Use one of {' '.join(_READERS)}"
        )
    if is_compressed(path) and reader in (read_workbook, read_parquet, read_spss):
        raise AutoSeqError(f"{path}: only text formats are read through gzip. Unpack it first.")
    with _explained(origin.path, encoding):
        table = reader(origin, expected)

    def rows() -> Iterator[Row]:
        with _explained(origin.path, encoding):
            yield from table.rows()

    return replace(table, rows=rows)


@contextmanager
def _explained(path: Path, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise AutoSeqError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel: CSV UTF-8), "
            f"or name its encoding, as in {option('encoding', 'cp1252')}."
        ) from error
    except (EOFError, zlib.error) as error:
        raise AutoSeqError(f"{path} is cut short or damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise AutoSeqError(f"Cannot read {path}: {error.strerror or error}.") from error
