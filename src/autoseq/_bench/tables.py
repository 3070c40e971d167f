"""Stored results as tables: a row for each task, a column for each method."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, pstdev
from typing import Any

from autoseq._bench.grid import Cell
from autoseq._bench.results import stored, stored_earlier
from autoseq._core.errors import counted, warn

NOT_RUN = "-"
Result = dict[str, Any]
Outcomes = list[tuple[Cell, Result | None]]
# (task, column) to a value for each split, or None for a split that was not run.
_Values = dict[tuple[str, str], list[float | None]]


@dataclass(frozen=True)
class ResultTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    averaged: bool = True


def read_outcomes(cells: list[Cell], results: Path, or_earlier: bool) -> Outcomes:
    """With `or_earlier`, an earlier version's result stands in for one that this has not run."""
    outcomes, old = [], 0
    for cell in cells:
        result = stored(results, cell.run)
        if result is None and or_earlier:
            result = stored_earlier(results, cell.run)
            if result is not None:
                old += 1
        outcomes.append((cell, result and _with_score(result, cell)))
    if old:
        warn(f"An earlier version of autoseq made {counted(old, 'result')} shown here.")
    return outcomes


def _with_score(result: Result, cell: Cell) -> Result:
    """Version 0.1 stored accuracy alone, which is the score only where it is the task's metric."""
    if "score" not in result and cell.prompted_task.metric == "accuracy":
        return result | {"score": result["accuracy"]}
    return result


def score(result: Result | None) -> float | None:
    """In the task's own metric, as a percentage, or None if that was not measured."""
    return 100 * result["score"] if result and "score" in result else None


def scores(results: Iterable[Result | None]) -> list[float]:
    return [value for value in map(score, results) if value is not None]


def result_tables(outcomes: Outcomes) -> Iterator[ResultTable]:
    def table(title: str, columns: Callable[[str, Result], dict[str, float]]) -> ResultTable:
        found = [
            (cell, columns(cell.method, result) if result else {}) for cell, result in outcomes
        ]
        names = {name: cell.method for cell, row in found for name in row}
        values: _Values = {}
        for cell, row in found:
            for name in (name for name, method in names.items() if method == cell.method):
                values.setdefault((cell.task, name), []).append(row.get(name))
        return _layout(title, list(dict.fromkeys(cell.task for cell, _ in outcomes)), values)

    def plain(title: str, key: str, scale: int = 1) -> ResultTable:
        return table(
            title, lambda method, result: {method: scale * result[key]} if key in result else {}
        )

    methods = [cell.method for cell, _ in outcomes]
    yield _with_columns(plain("Accuracy, %", "accuracy", 100), methods)
    others = [
        plain("Macro-F1, %", "macro_f1", 100),
        table("Fitting time, s", _fitting_time),
        plain("Calibration error, %", "ece", 100),
        table("Points of accuracy lost without a part", _ablation),
    ]
    if any(
        cell.prompted_task.metric != "accuracy" or cell.prompted_task.open_answer
        for cell, _ in outcomes
    ):
        others.insert(0, plain("Each task's own metric, %", "score", 100))
    yield from (other for other in others if len(other.header) > 1)


def _fitting_time(method: str, result: Result) -> dict[str, float]:
    """A fit that may have found its features in the cache does not compare with a fresh one."""
    if "fit_seconds" not in result:
        return {}
    return {f"{method} (cache on)" if result.get("cached") else method: result["fit_seconds"]}


def _ablation(method: str, result: Result) -> dict[str, float]:
    return {
        f"{method} less {part}": 100 * (result["accuracy"] - remaining)
        for part, remaining in result.get("accuracy_without", {}).items()
    }


def _layout(title: str, tasks: list[str], values: _Values) -> ResultTable:
    columns = list(dict.fromkeys(column for _, column in values))
    rows = [
        [task, *(summary(values.get((task, column), [])) for column in columns)] for task in tasks
    ]
    means = []
    for column in columns:
        every = [value for task in tasks for value in values.get((task, column), [None])]
        done = [value for value in every if value is not None]
        # A mean over fewer runs than its neighbours' would not compare with them.
        means.append(f"{mean(done):.1f}" if len(done) == len(every) else NOT_RUN)
    return ResultTable(title, ["Task", *columns], [*rows, ["Mean", *means]])


def _with_columns(table: ResultTable, columns: list[str]) -> ResultTable:
    """Show a method that has no result at all, too."""
    missing = [column for column in dict.fromkeys(columns) if column not in table.header]
    rows = [row + [NOT_RUN] * len(missing) for row in table.rows]
    return ResultTable(table.title, table.header + missing, rows)


def summary(values: Sequence[float | None]) -> str:
    done = [value for value in values if value is not None]
    if not done:
        return NOT_RUN
    text = f"{mean(done):.1f}" + (f" ({pstdev(done):.1f})" if len(done) > 1 else "")
    return text if len(done) == len(values) else f"{text} [{len(done)} of {len(values)}]"
