"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._tables.cells import is_blank
from autoseq._tables.formats import label_studio
from autoseq._tables.origin import Origin
from autoseq._tables.table import MAX_WHOLE_BYTES, Row, Table, check_size, check_width, empty_table

Record = dict[str, Any]
Records = Iterator[tuple[int, Record]]


def read_json_lines(origin: Origin, expected: Sequence[str]) -> Table:
    with origin.open_text() as stream:
        is_one_list = stream.read(100).lstrip().startswith("[")
    if is_one_list:
        return read_json(replace(origin, suffix=".json"), expected)
    return _table(origin, lambda: line_records(origin))


def read_json(origin: Origin, expected: Sequence[str]) -> Table:
    try:
        document = read_document(origin)
    except AutoSeqError as error:
        # Hugging Face's `to_json` writes JSON Lines under this extension.
        if getattr(error.__cause__, "msg", "") == "Extra data":
            lines = replace(origin, suffix=".jsonl")
            return _table(lines, lambda: line_records(lines))
        raise
    if label_studio.are_tasks(document):
        questions = label_studio.questions_in(document, expected)
        records = list(label_studio.flat_rows(origin.path, document, questions))
    else:
        records = list(document_records(origin.path, document))
    return _table(origin, lambda: iter(records))


def line_records(origin: Origin) -> Records:
    for number, line in enumerate(origin.lines(), 1):
        if line.strip():
            yield number, _record(origin.path, number, _parse(origin.path, line.strip(), number))


def read_document(origin: Origin) -> Any:
    check_size(origin.path, origin.file.stat().st_size)
    parts, size = [], 0
    with origin.open_text() as stream:
        # A compressed file's size says nothing of what it holds.
        while size <= MAX_WHOLE_BYTES and (part := stream.read(2**20)):
            parts.append(part)
            size += len(part)
    check_size(origin.path, size)
    if not any(map(str.strip, parts)):
        raise empty_table(origin.path)
    return _parse(origin.path, "".join(parts), 1)


def document_records(path: Path, document: Any) -> Records:
    """Return the rows of a list, of a list in a wrapper, or of pandas' object of columns."""
    if (wrapper := rows_key(document)) is not None:
        rows = document[wrapper]
    elif holds_columns(document):
        rows = list(rows_of_columns(document).values())
    else:
        rows = document if isinstance(document, list) else [document]
    return ((number, _record(path, number, row)) for number, row in enumerate(rows, 1))


def rows_key(document: Any) -> str | None:
    """Return the key under which a wrapper keeps its list of rows."""
    keys = _lists_of_objects(document) if isinstance(document, dict) else []
    return keys[0] if len(keys) == 1 else None


def holds_columns(document: Any) -> bool:
    if not isinstance(document, dict) or _lists_of_objects(document):
        return False
    return all(isinstance(value, list | dict) for value in document.values())


def rows_of_columns(document: dict[str, Any]) -> dict[Any, Record]:
    records: dict[Any, Record] = {}
    for name, column in document.items():
        for key, cell in column.items() if isinstance(column, dict) else enumerate(column):
            records.setdefault(key, {})[name] = cell
    return records


def _lists_of_objects(document: dict[str, Any]) -> list[str]:
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    return [key for key, value in lists.items() if isinstance(value[0], dict)]


def _record(path: Path, number: int, row: Any) -> Record:
    if isinstance(row, str):
        return {"text": row}
    if not isinstance(row, dict):
        raise AutoSeqError(
            f'{path}, row {number}: not an object. Write each row as {{"text": "...", ...}}.'
        )
    return row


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


def _table(origin: Origin, records: Callable[[], Records]) -> Table:
    columns: dict[str, None] = {}
    for _, record in records():
        columns |= dict.fromkeys(record)
        check_width(origin.path, len(columns))
    if not columns:
        raise empty_table(origin.path)

    def rows() -> Iterator[Row]:
        for number, record in records():
            if len(columns) == 1 or not all(map(is_blank, record.values())):
                yield number, [record.get(name) for name in columns]

    return Table(origin, list(columns), rows, typed=True)
