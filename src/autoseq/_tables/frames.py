"""Data frames as tables: read as a file is, and given back as a changed copy."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, listing
from autoseq._tables.cells import as_text, is_blank
from autoseq._tables.editing.edits import EditPlan
from autoseq._tables.editing.label_style import HouseStyle
from autoseq._tables.origin import Origin
from autoseq._tables.table import Row, Table

# What messages call a data frame, where they would name a file.
FRAME_NAME = Path("The data frame")


def is_dataset(data: Any) -> bool:
    """Whether it is a Hugging Face `Dataset`, told without importing that library."""
    if isinstance(data, Mapping) and data and all(map(is_dataset, data.values())):
        raise AutoSeqError(
            f"This DatasetDict holds the splits {listing(data)}. Pass one of them, as in "
            f"dataset[{next(iter(data))!r}]."
        )
    return hasattr(data, "features") and hasattr(data, "column_names")


def as_pandas(data: Any) -> Any:
    """Take a pandas frame, or one that converts to it: Polars, Arrow or a Hugging Face Dataset."""
    if is_dataset(data):
        return _with_class_names(data)
    frame = data.to_pandas() if hasattr(data, "to_pandas") else data
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise AutoSeqError(
            f"A table is a file's path or a data frame, not a {type(data).__name__}. "
            "For a list of texts, pass pandas.DataFrame({'text': texts})."
        )
    return frame


def read_frame(frame: Any) -> Table:
    """Rows are numbered by position from 0, as `iloc` counts them."""
    columns = [_cells(frame.iloc[:, column]) for column in range(frame.shape[1])]

    def rows() -> Iterator[Row]:
        return enumerate(map(list, zip(*columns, strict=True)))

    origin = Origin(FRAME_NAME, FRAME_NAME, suffix="", encoding="utf-8")
    return Table(origin, [as_text(name) for name in frame.columns], rows, typed=True)


def edited_frame(frame: Any, plan: EditPlan) -> Any:
    """Return a copy of `frame` with the plan's cells. Its index and other columns stay."""
    import pandas

    changes: dict[int, dict[int, Any]] = {}
    style = HouseStyle(plan)
    for row, edit in enumerate(plan.edits):
        for column, value in style.changes(edit).items():
            changes.setdefault(column, {})[row] = value
    copy, names = frame.copy(), list(frame.columns)
    for column, name in plan.header_changes.items():
        names[column : column + 1] = [name]
    for column, values in sorted(changes.items()):
        is_new = column >= frame.shape[1]
        old = [None] * len(frame) if is_new else _cells(frame.iloc[:, column])
        cells = [values.get(row, cell) for row, cell in enumerate(old)]
        series = pandas.Series(cells, index=frame.index, dtype=_type_with_gaps(cells))
        if is_new:
            copy.insert(column, names[column], series)
        elif _has_categories_for(frame.iloc[:, column], cells):
            copy.isetitem(column, series.astype(frame.dtypes.iloc[column]))
        else:
            copy.isetitem(column, series)
    copy.columns = names
    return copy


def _with_class_names(dataset: Any) -> Any:
    """Return a pandas frame in which each `ClassLabel` has its name, and -1 is a gap."""
    import pandas

    frame = pandas.DataFrame(list(dataset.with_format(None)), columns=dataset.column_names)
    for column, feature in dataset.features.items():
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            named = [_named(codes, names) for codes in frame[column].tolist()]
            frame[column] = pandas.Series(named, dtype=object)
    return frame


def _named(codes: Any, names: list[str]) -> Any:
    if isinstance(codes, list):
        return [names[code] for code in codes]
    # A gap makes pandas hold the codes as floats, and NaN fails this comparison.
    return names[int(codes)] if codes is not None and codes >= 0 else None


def _cells(series: Any) -> list[Any]:
    values = series.astype(object).where(series.notna(), None).tolist()
    values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    filled = [value for value in values if not is_blank(value)]
    # pandas holds whole numbers as floats once a column has a gap.
    if all(isinstance(value, float) and value.is_integer() for value in filled):
        return [None if is_blank(value) else int(value) for value in values]
    return values


def _type_with_gaps(cells: list[Any]) -> str | None:
    """Flags and codes keep their meaning beside empty cells, so that they can select rows."""
    kinds = {type(cell) for cell in cells}
    if kinds == {int, type(None)}:
        return "Int64"
    return "boolean" if kinds == {bool, type(None)} else None


def _has_categories_for(series: Any, cells: list[Any]) -> bool:
    if series.dtype != "category":
        return False
    return all(cell is None or cell in series.cat.categories.tolist() for cell in cells)
