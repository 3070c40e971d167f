"""Whether several label columns are the classes of one task, or a task each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from autoseq._core.errors import AutoSeqError, option
from autoseq._data.columns import find_column, has_column
from autoseq._data.multi_label_cells import joined_label, listed, tick
from autoseq._data.source import Source
from autoseq._tables.cells import folded, is_missing

# With fewer other words than this among its ticks, a column holds ticks and some slips.
_SHARE_OF_NAMES = 0.2


def separate_tasks(source: Source, earlier: Sequence[Source] = ()) -> list[Source]:
    """Return a source for each task. Columns that hold only ticks make one task together."""
    if len(source.label) < 2:
        return [source]
    if len(set(map(folded, source.label))) < len(source.label):
        raise AutoSeqError(f"{option('label')} names one column twice. Give each once.")
    cells = {name: _labels_in(name, [source, *earlier]) for name in source.label}
    if not any(map(_holds_class_names, cells.values())):
        return [source]
    several = {name for name, found in cells.items() if source.multi_label and _has_lists(found)}
    return [
        replace(
            source,
            label=[name],
            not_text=[*source.not_text, *source.label],
            multi_label=name in several if several else source.multi_label,
        )
        for name in source.label
    ]


def _labels_in(name: str, sources: Sequence[Source]) -> list[Any]:
    labels = []
    for table in (source.open() for source in sources):
        if has_column(table, name):
            column = find_column(table, name, option("label"))
            labels += [cells[column] for _, cells in table.rows() if not is_missing(cells[column])]
    return labels


def _holds_class_names(cells: Sequence[Any]) -> bool:
    names = sum(tick(cell) is None for cell in cells)
    return names > 1 and names >= _SHARE_OF_NAMES * len(cells)


def _has_lists(cells: Sequence[Any]) -> bool:
    return any(listed(cell) is not None or ";" in str(cell) for cell in cells) or bool(
        joined_label(cells)
    )
