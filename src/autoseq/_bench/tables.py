"""Stored results as tables: a row for each task, a column for each method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, pstdev
from typing import Any

from autoseq._bench.grid import Cell
from autoseq._bench.results import stored

NOT_RUN = "-"
# (task, column) to a value for each split, or None for a split that was not run.
_Values = dict[tuple[str, str], list[float | None]]


@dataclass(frozen=True)
class ResultTable:
    title: str
    header: list[str]
    rows: list[list[str]]


def result_tables(cells: list[Cell], results: Path) -> Iterator[ResultTable]:
    measured = [(cell, stored(results, cell.run)) for cell in cells]

    def table(
        title: str, columns: Callable[[str, dict[str, Any]], dict[str, float]]
    ) -> ResultTable:
        found = [
            (cell, columns(cell.method, result) if result else {}) for cell, result in measured
        ]
        names = {name: cell.method for cell, row in found for name in row}
        values: _Values = {}
        for cell, row in found:
            for name in (name for name, method in names.items() if method == cell.method):
                values.setdefault((cell.task, name), []).append(row.get(name))
        return _layout(title, list(dict.fromkeys(cell.task for cell in cells)), values)

    accuracy = table("Accuracy, %", lambda method, result: {method: 100 * result["accuracy"]})
    yield _with_columns(accuracy, [cell.method for cell in cells])
    yield table("Fitting time, s", lambda method, result: {method: result["fit_seconds"]})
    yield table("Calibration error, %", lambda method, result: {method: 100 * result["ece"]})
    yield table(
        "Points of accuracy lost without a part",
        lambda method, result: {
            f"{method} less {part}": 100 * (result["accuracy"] - remaining)
            for part, remaining in result.get("accuracy_without", {}).items()
        },
    )


def _layout(title: str, tasks: list[str], values: _Values) -> ResultTable:
    columns = list(dict.fromkeys(column for _, column in values))
    rows = [[task, *(_summary(values[task, column]) for column in columns)] for task in tasks]
    means = []
    for column in columns:
        every = [value for task in tasks for value in values[task, column]]
        done = [value for value in every if value is not None]
        # A mean over fewer runs than its neighbours' would not compare with them.
        means.append(f"{mean(done):.1f}" if len(done) == len(every) else NOT_RUN)
    return ResultTable(title, ["Task", *columns], [*rows, ["Mean", *means]])


def _with_columns(table: ResultTable, columns: list[str]) -> ResultTable:
    """Show a method that has no result at all, too."""
    missing = [column for column in dict.fromkeys(columns) if column not in table.header]
    rows = [row + [NOT_RUN] * len(missing) for row in table.rows]
    return ResultTable(table.title, table.header + missing, rows)


def _summary(values: list[float | None]) -> str:
    done = [value for value in values if value is not None]
    if not done:
        return NOT_RUN
    text = f"{mean(done):.1f}" + (f" ({pstdev(done):.1f})" if len(done) > 1 else "")
    return text if len(done) == len(values) else f"{text} [{len(done)} of {len(values)}]"
