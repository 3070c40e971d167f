"""A grid of tasks, methods and splits. Each finished run is stored, so that it can resume."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from autoseq._bench.methods import BENCH_METHODS
from autoseq._bench.peers import PEERS
from autoseq._bench.results import Run, environment, store, stored
from autoseq._bench.sources import TaskData
from autoseq._bench.splits import PUBLISHED_SHOTS, Split, make_split
from autoseq._bench.tasks import BenchTask, find_task
from autoseq._core.cluster import connected
from autoseq._core.errors import AutoSeqError, AutoSeqWarning, warn
from autoseq._core.installed import version
from autoseq._core.progress import Progress
from autoseq._training.methods import METHODS
from autoseq._training.settings import Settings


@dataclass(frozen=True)
class Cell:
    task: str  # as typed: a folder's name, perhaps with ":shots"
    method: str  # as typed: a method's name, perhaps with ":preset"
    run: Run
    prompted_task: BenchTask  # the task with the method's prompt
    split: Split

    @property
    def title(self) -> str:
        return f"{self.method} on {self.task}, split {self.run.split}"


def plan_grid(
    source: TaskData,
    *,
    tasks: list[str],
    methods: list[str],
    seeds: list[int],
    test_rows: int,
    on_pool: bool,
    fit_options: dict[str, Any],
) -> list[Cell]:
    """Plan each run whose method suits its task. `fit_options` holds options that peers ignore."""
    options = {method: _options(method, fit_options) for method in methods}

    @cache
    def split_of(name: str, *, shots: int, seed: int, prompt: str | None, full: bool) -> Split:
        prompted_task = (prompt and find_task(name).with_prompt(prompt)) or find_task(name)
        return make_split(source, prompted_task, seed, shots, test_rows, full=full, on_pool=on_pool)

    cells = []
    for task, seed, method in product(dict.fromkeys(tasks), dict.fromkeys(seeds), options):
        (name, shots), kind = _name_and_shots(task), method.partition(":")[0]
        if prompted_task := _task_for_method(find_task(name), kind, options[method]):
            bench_method = BENCH_METHODS.get(kind, BENCH_METHODS["auto"])
            split = split_of(
                name, shots=shots, seed=seed, prompt=bench_method.prompt, full=bench_method.full
            )
            run = Run(
                task=Path(name).name,
                split=seed,
                method=kind,
                shots=shots,
                test_rows=test_rows,
                data_digest=split.digest(),
                options=options[method],
            )
            cells.append(
                Cell(task=task, method=method, run=run, prompted_task=prompted_task, split=split)
            )
    # A split at a time, so that a grid stopped early still has every task and method.
    return sorted(cells, key=lambda cell: seeds.index(cell.run.split))


def run_grid(
    cells: list[Cell], results: Path, *, device: str | None, ray: str | None, progress: Progress
) -> int:
    """Run every cell that has no result yet, and count those that fail."""
    # Two names for one run, as in `auto` and `auto:balanced`, share it.
    pending = list({c.run.file_name(): c for c in cells if stored(results, c.run) is None}.values())
    failures = 0
    for cell, outcome in _outcomes(pending, device, ray, progress):
        try:
            store(results, cell.run, *outcome())
        except Exception as error:  # hours of other runs should not be lost to one
            warn(f"{cell.title} failed, and will be tried again next time: {error}")
            failures += 1
    return failures


def _outcomes(
    cells: list[Cell], device: str | None, ray: str | None, progress: Progress
) -> Iterator[tuple[Cell, Callable[[], Any]]]:
    if ray is None or not cells:
        for number, cell in enumerate(cells, 1):
            progress.note(f"Run {number} of {len(cells)}: {cell.title}")
            yield cell, partial(_run, cell, device, progress)
        return
    with connected(ray, device) as cluster:
        finished = cluster.as_finished(_run_remotely, [(cell, device) for cell in cells])
        for number, (index, outcome) in enumerate(finished, 1):
            progress.note(f"Run {number} of {len(cells)} ended: {cells[index].title}")
            yield cells[index], outcome


def _run(cell: Cell, device: str | None, progress: Progress) -> tuple[dict[str, Any], ...]:
    from autoseq._bench.measure import measure

    return measure(cell.run, cell.prompted_task, cell.split, device, progress), environment()


def _run_remotely(item: tuple[Cell, str | None]) -> tuple[dict[str, Any], ...]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AutoSeqWarning)
        return _run(*item, Progress())


def _name_and_shots(task: str) -> tuple[str, int]:
    name, _, shots = task.partition(":")
    if shots and not (shots.isdecimal() and int(shots)):
        raise AutoSeqError(f"--task needs a name or name:rows, as in intents:8, not {task!r}.")
    return name, int(shots or PUBLISHED_SHOTS)


def _task_for_method(task: BenchTask, method: str, options: dict[str, Any]) -> BenchTask | None:
    if method in PEERS:
        return None if task.open_answer or task.span else task
    return BENCH_METHODS[method].task_for(task, has_phrases="phrases" in options)


def _options(method: str, fit_options: dict[str, Any]) -> dict[str, Any]:
    if method in PEERS:
        return PEERS[method].options
    name, _, preset = method.partition(":")
    if name not in BENCH_METHODS:
        raise AutoSeqError(
            f"--method needs one of {', '.join([*BENCH_METHODS, *PEERS])}, not {method!r}."
        )
    bench_method = BENCH_METHODS[name]
    preset = bench_method.preset or preset or fit_options["preset"]
    # This refuses a preset that the method lacks.
    Settings(method=name if METHODS[bench_method.method].frozen else "autoseq", preset=preset)
    if not bench_method.takes_phrases:
        fit_options = {key: value for key, value in fit_options.items() if key != "phrases"}
    # --model names a T5, which these have no use for.
    models = {"model": None, "search_model": None} if name in ("pet", "encoder") else {}
    # A new version of autoseq runs its own methods again, but not the peers.
    return {**fit_options, **models, "preset": preset, "version": version()}
