"""Edits a Parquet file. The columns that do not change are carried as Arrow has them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Any

import pyarrow

from autoseq._tables.cells import folded, is_blank, sheet_value
from autoseq._tables.editing.edits import EditPlan
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.formats.parquet import BATCH_ROWS, data_columns, opened, python_values
from autoseq._tables.parquet_writing import arrow_array, write_chunks


def edit_parquet(plan: EditPlan, draft: Path) -> None:
    with opened(plan.table.origin) as file:
        schema = file.schema_arrow
        places = data_columns(schema.names)
        new = len(plan.names) - len(places)
        places += range(len(schema), len(schema) + new)
        fields = [*schema, *[pyarrow.field("", pyarrow.null())] * new]
        for place, name in zip(places, plan.names, strict=True):
            fields[place] = fields[place].with_name(name)
        chunks = _edited(plan, file, places, len(fields))
        write_chunks(draft, pyarrow.schema(fields, schema.metadata), chunks)


def _edited(plan: EditPlan, file: Any, places: list[int], width: int) -> Iterator[list[Any]]:
    matched, style = plan.matched(zip(count(1))), HouseStyle(plan)
    for batch in file.iter_batches(batch_size=BATCH_ROWS):
        edits = [edit for _, edit in islice(matched, len(batch))]
        arrays = [*batch.columns, *[pyarrow.nulls(len(batch))] * (width - batch.num_columns)]
        changes: dict[int, dict[int, Any]] = {}
        for row, edit in enumerate(edits):
            for column, value in style.changes(edit).items() if edit else ():
                changes.setdefault(places[column], {})[row] = value
        for place, values in changes.items():
            arrays[place] = _with_values(arrays[place], values)
        kept = [edit is None or edit.keep for edit in edits]
        yield arrays if all(kept) else [array.filter(pyarrow.array(kept)) for array in arrays]


def _with_values(array: Any, values: dict[int, Any]) -> Any:
    """In the column's own type, if that can hold them."""
    kind = array.type.value_type if pyarrow.types.is_dictionary(array.type) else array.type
    if pyarrow.types.is_string(kind) or pyarrow.types.is_large_string(kind):
        values = {row: sheet_value(value) for row, value in values.items()}
    elif pyarrow.types.is_list(kind) or pyarrow.types.is_large_list(kind):
        values = {row: v if v is None or isinstance(v, list) else [v] for row, v in values.items()}
    cells = [values.get(row, cell) for row, cell in enumerate(python_values(array))]
    with suppress(pyarrow.ArrowException):
        result = arrow_array(cells).cast(kind).cast(array.type)
        held = python_values(result)
        if all(isinstance(v, float) or folded(held[row]) == folded(v) for row, v in values.items()):
            return result
    # As with pandas' column of no values, which has the type of NaN.
    return arrow_array([None if is_blank(cell) else cell for cell in cells])
