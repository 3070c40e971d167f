"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._data.cells import is_blank
from autoseq._data.table import Row, Table, check_size, check_width, empty_table

Records = Callable[[], Iterator[tuple[int, Any]]]


def read_json_lines(path: Path, expected: Sequence[str], encoding: str) -> Table:
    def records() -> Iterator[tuple[int, Any]]:
        with path.open(encoding=encoding) as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield number, _parse(path, line.strip(), number)

    return _table(path, records)


def read_json(path: Path, expected: Sequence[str], encoding: str) -> Table:
    check_size(path, path.stat().st_size)
    text = path.read_text(encoding=encoding)
    if not text.strip():
        raise empty_table(path)
    try:
        document = _parse(path, text, 1)
    except AutoSeqError as error:
        # Hugging Face's `to_json` writes JSON Lines under this extension.
        if getattr(error.__cause__, "msg", "") == "Extra data":
            return read_json_lines(path, expected, encoding)
        raise
    records = _records(document)
    return _table(path, lambda: enumerate(records, 1))


def _records(document: Any) -> list[Any]:
    """A list of objects, bare or in a wrapper, or pandas' object of columns."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if lists or not all(isinstance(value, list | dict) for value in values):
        return [document]
    records: dict[Any, dict[str, Any]] = {}
    for name, column in document.items():
        for key, cell in column.items() if isinstance(column, dict) else enumerate(column):
            records.setdefault(key, {})[name] = cell
    return list(records.values())


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise AutoSeqError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON at character "
            f"{error.colno} ({error.msg}). Mend the line, or export the file again."
        ) from error
    except (RecursionError, ValueError) as error:
        raise AutoSeqError(
            f"{path}, line {first_line}: the JSON is nested too deeply or holds too long a number. "
            "Give each row as one flat object."
        ) from error


def _table(path: Path, records: Records) -> Table:
    columns: dict[str, None] = {}
    for number, record in records():
        if not isinstance(record, dict):
            raise AutoSeqError(
                f'{path}, row {number}: not an object. Write each row as {{"text": "...", ...}}.'
            )
        columns |= dict.fromkeys(record)
        check_width(path, len(columns))
    if not columns:
        raise empty_table(path)

    def rows() -> Iterator[Row]:
        for number, record in records():
            if len(columns) == 1 or not all(map(is_blank, record.values())):
                yield number, [record.get(name) for name in columns]

    return Table(path, list(columns), rows, typed=True)
