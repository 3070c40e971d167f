"""Runs each measurement in a process of its own, so that its peak memory is its own."""

import json
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Result = dict[str, Any]
# Peers' accuracy does not change with autoseq, so each such run is paid for once.
PEER_RUNS = Path(__file__).parent / "results" / "peers"


def measure(work: Path, name: str, job: Callable[..., Result], *arguments: Any) -> Result:
    """The job's result and `gigabytes`. It is kept in `work`, so that a stopped run resumes."""
    file = work / f"{name}.json"
    if not file.exists():
        print(f"Measuring {name}", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            result = pool.submit(_with_peak_memory, job, *arguments).result()
        work.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".partial").write_text(json.dumps(result))
        file.with_suffix(".partial").replace(file)
    return json.loads(file.read_bytes())


@contextmanager
def timed() -> Iterator[Result]:
    """Processor time, which other jobs do not inflate, or the clock's if threads beat that."""
    result: Result = {}
    processor, clock = time.process_time(), time.perf_counter()
    yield result
    result["seconds"] = min(time.process_time() - processor, time.perf_counter() - clock)


def rows_a_second(predict: Callable[[list[str]], Any], texts: list[str], warm_up: int = 4) -> float:
    """After the first `warm_up` texts have been predicted once."""
    predict(texts[:warm_up])
    with timed() as result:
        predict(texts)
    return len(texts) / result["seconds"]


def cost(result: Result) -> str:
    decimals = 1 if result["seconds"] < 100 else 0
    return f"{result['seconds']:,.{decimals}f} s, {result['gigabytes']:.1f} GB"


def print_markdown(rows: list[list[str]]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print(f"| {' | '.join(row)} |")


def _with_peak_memory(job: Callable[..., Result], *arguments: Any) -> Result:
    warnings.simplefilter("ignore")
    result = job(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024
    return result | {"gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}
