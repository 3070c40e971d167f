"""A grid of tasks, methods and splits, run one cell at a time so that it can resume."""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from autoseq._bench.peers import PEERS
from autoseq._bench.results import Run, store, stored
from autoseq._bench.splits import PUBLISHED_SHOTS, Split, load_split
from autoseq._core.errors import AutoSeqError, warn
from autoseq._core.progress import Progress
from autoseq._methods.settings import METHODS, Settings


@dataclass(frozen=True)
class Cell:
    task: str  # as typed: a folder's name, perhaps with ":shots"
    method: str  # as typed: a method's name, perhaps with ":preset"
    run: Run
    split: Split


def plan_grid(
    data: Path,
    tasks: list[str],
    methods: list[str],
    seeds: list[int],
    test_rows: int,
    shared: dict[str, Any],
) -> list[Cell]:
    """`shared` holds the options of autoseq's own methods. Peers take none of them."""
    options = {method: _options(method, shared) for method in methods}
    cells = []
    for seed in dict.fromkeys(seeds):
        for task in dict.fromkeys(tasks):
            name, _, typed_shots = task.partition(":")
            if typed_shots and not (typed_shots.isdecimal() and int(typed_shots)):
                raise AutoSeqError(
                    f"--task needs a name or name:rows, as in intents:8, not {task!r}."
                )
            shots = int(typed_shots or PUBLISHED_SHOTS)
            split = load_split(data / name, seed, shots, test_rows)
            for method, own in options.items():
                kind = method.partition(":")[0]
                run = Run(Path(name).name, seed, kind, shots, test_rows, split.digest(), own)
                cells.append(Cell(task, method, run, split))
    return cells


def run_grid(cells: list[Cell], results: Path, device: str | None, progress: Progress) -> int:
    """Run every cell that has no result yet, and count those that fail."""
    from autoseq._bench.measure import measure

    failures = 0
    pending = [cell for cell in cells if stored(results, cell.run) is None]
    for number, cell in enumerate(pending, 1):
        title = f"{cell.method} on {cell.task}, split {cell.run.split}"
        progress.note(f"Run {number} of {len(pending)}: {title}")
        try:
            store(results, cell.run, measure(cell.run, cell.split, device, progress))
        except Exception as error:  # hours of other runs should not be lost to one
            warn(f"{title} failed, and will be tried again next time: {error}")
            failures += 1
    return failures


def _options(method: str, shared: dict[str, Any]) -> dict[str, Any]:
    if method in PEERS:
        return PEERS[method].options
    name, _, preset = method.partition(":")
    if name not in METHODS:
        raise AutoSeqError(
            f"--method needs one of {', '.join([*METHODS, *PEERS])}, not {method!r}."
        )
    settings = Settings(method=name, preset=preset or "balanced")
    # A new version of autoseq runs its own methods again, but not the peers.
    return {**shared, "preset": settings.preset, "version": metadata.version("autoseq")}
