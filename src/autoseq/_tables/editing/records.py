"""Edits JSON and JSON Lines. Each row keeps its own keys, and a document its shape."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autoseq._tables.editing.edits import EditPlan
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.formats import label_studio
from autoseq._tables.formats import records as reader
from autoseq._tables.formats.records import Record, Records
from autoseq._tables.origin import open_text
from autoseq._tables.writing import json_value


def edit_json_lines(plan: EditPlan, draft: Path) -> None:
    origin = plan.table.origin
    with open_text(draft, "w", origin.encoding, "backslashreplace") as stream:
        for _, record in _edited(plan, reader.line_records(origin)):
            stream.write(_dumped(record, origin.encoding) + "\n")


def edit_json(plan: EditPlan, draft: Path) -> None:
    origin = plan.table.origin
    document = reader.read_document(origin)
    edit = _edited_tasks if label_studio.are_tasks(document) else _edited_document
    document = edit(plan, document)
    with open_text(draft, "w", origin.encoding, "backslashreplace") as stream:
        stream.write(_dumped(document, origin.encoding, indent=1) + "\n")


def _edited_document(plan: EditPlan, document: Any) -> Any:
    records = dict(_edited(plan, reader.document_records(plan.table.path, document)))
    if (wrapper := reader.rows_key(document)) is not None:
        return document | {wrapper: list(records.values())}
    if reader.holds_columns(document):
        return _as_columns(document, plan.names, records)
    return list(records.values())


def _edited_tasks(plan: EditPlan, tasks: Any) -> Any:
    questions = label_studio.questions_in(tasks, plan.table.columns)
    rows = _edited(plan, label_studio.flat_rows(plan.table.path, tasks, questions))
    return [label_studio.with_row(tasks[number - 1], row, questions) for number, row in rows]


def _edited(plan: EditPlan, records: Records) -> Iterator[tuple[int, Record]]:
    names = dict(zip(plan.table.columns, plan.names, strict=False))
    style = HouseStyle(plan)
    for (number, record), edit in plan.matched(records):
        record = {names[key]: value for key, value in record.items()}
        if edit:
            changes = style.changes(edit)
            record |= {plan.names[column]: json_value(v) for column, v in changes.items()}
        if edit is None or edit.keep:
            yield number, record


def _as_columns(
    document: dict[str, Any], names: list[str], records: dict[int, Record]
) -> dict[str, Any]:
    if all(isinstance(column, list) for column in document.values()):
        return {name: [record.get(name) for record in records.values()] for name in names}
    keys = list(reader.rows_of_columns(document))
    return {
        name: {keys[number - 1]: row[name] for number, row in records.items() if name in row}
        for name in names
    }


def _dumped(value: Any, encoding: str, indent: int | None = None) -> str:
    is_unicode = encoding.lower().startswith("utf")
    return json.dumps(value, ensure_ascii=not is_unicode, default=str, indent=indent)
