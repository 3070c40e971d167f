"""The one way in for tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from autoseq._core.errors import AutoSeqError
from autoseq._data.formats.delimited import read_delimited
from autoseq._data.formats.parquet import read_parquet
from autoseq._data.formats.records import read_json, read_json_lines
from autoseq._data.formats.workbook import read_workbook
from autoseq._data.table import Row, Table

_READERS: dict[str, Callable[[Path, Sequence[str], str], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    ".json": read_json,
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    ".parquet": read_parquet,
}


def read_table(path: Path, expected: Sequence[str], encoding: str | None = None) -> Table:
    """Open a table by its extension. The `expected` column names help to find its header."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise AutoSeqError(f"{path} {problem}. Give the path of a table.")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise AutoSeqError(
            f"{path}: the extension does not name a table format. Use one of {' '.join(_READERS)}"
        )
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise AutoSeqError(f"--encoding needs a name such as cp1252, not {encoding!r}.") from error
    with _explained(path, encoding):
        table = reader(path, expected, encoding or "utf-8-sig")

    def rows() -> Iterator[Row]:
        with _explained(path, encoding):
            yield from table.rows()

    return replace(table, rows=rows)


@contextmanager
def _explained(path: Path, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise AutoSeqError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel: CSV UTF-8), "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except OSError as error:
        raise AutoSeqError(f"Cannot read {path}: {error.strerror or error}.") from error
