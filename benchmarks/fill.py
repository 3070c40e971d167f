"""`autoseq fill` on a long table, against an earlier release.

Usage: fill.py DATA/TASK WORK_FOLDER RELEASE_SOURCE [ROWS]

No task has so many rows, so each of its pool's texts comes several times, behind a ticket number.
The test rows come once. Each side is a whole process on one thread, and starts with an empty cache.
"""

import csv
import os
import resource
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.metrics import f1_score

from harness import Result, measure, print_markdown
from samples import rows_of

ROWS, LABELLED_ROWS, TEST_ROWS = 50_000, 100, 500


def tickets(folder: Path, rows: int) -> tuple[list[str], list[str]]:
    """The labelled rows come first, and the test rows next."""
    pool, test = (
        [row for row in zip(*rows_of(folder, part), strict=True) if row[0].strip()]
        for part in ("train", "test")
    )
    first = pool[:LABELLED_ROWS] + test[:TEST_ROWS]
    table = first + list(islice(cycle(pool[LABELLED_ROWS:]), rows - len(first)))
    return [f"{n}: {text}" for n, (text, _) in enumerate(table, 10_000)], [row[1] for row in table]


def filled(folder: Path, rows: int, source: str | None) -> Result:
    texts, truth = tickets(folder, rows)
    labels = truth[:LABELLED_ROWS] + [""] * (rows - LABELLED_ROWS)
    with TemporaryDirectory() as scratch:
        table, output = Path(scratch, "tickets.csv"), Path(scratch, "filled.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
        variables = os.environ | {"AUTOSEQ_CACHE": f"{scratch}/cache", "OMP_NUM_THREADS": "1"}
        variables |= {"PYTHONPATH": source} if source else {}
        started, command = time.perf_counter(), ["autoseq", "fill", table, "-o", output]
        subprocess.run([sys.executable, "-m", *command], env=variables, check=True, stdout=2)
        seconds = time.perf_counter() - started
        with output.open(encoding="utf-8-sig", newline="") as file:
            answers = [row["label"] for row in csv.DictReader(file)]
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    tested = slice(LABELLED_ROWS, LABELLED_ROWS + TEST_ROWS)
    return {
        "seconds": seconds,
        "processor_seconds": usage.ru_utime + usage.ru_stime,
        "fill_gigabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "macro_f1": float(f1_score(truth[tested], answers[tested], average="macro")),
    }


def main(folder: Path, work: Path, release: str, rows: int) -> None:
    table = [["Version", "Processor time", "Peak memory", "Macro-F1"]]
    for name, source in (("release", release), ("current", None)):
        run = measure(work, f"{folder.name}-{rows}-{name}", filled, folder, rows, source)
        seconds, memory = f"{run['processor_seconds']:.0f} s", f"{run['fill_gigabytes']:.2f} GB"
        table.append([name, seconds, memory, f"{100 * run['macro_f1']:.1f}"])
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int((sys.argv[4:] or [ROWS])[0]))
