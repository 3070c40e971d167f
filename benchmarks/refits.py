"""What the feature cache saves. Usage: refits.py DATA WORK_FOLDER

Each ratio is of processor seconds in one process, which starts with an empty cache.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from autoseq import AutoSeqClassifier
from autoseq._backbones.frozen import Frozen
from autoseq._training.auto import lesson
from harness import Result, measure, print_markdown
from samples import load_split

ROWS, MORE_ROWS = 100, 10


def refits(data: Path) -> Result:
    rows = load_split(data / "trec", 13, 19, 1).train
    rows = rows.take(sorted(range(len(rows.labels)), key=lambda row: (row % 19, row)))
    seconds = dict.fromkeys(("reading", "learning", "first", "second"), 0.0)

    def clocked(name: str, work: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            started = time.process_time()
            result = work(*arguments, **options)
            seconds[name] += time.process_time() - started
            return result

        return run

    def fit_on(count: int) -> None:
        AutoSeqClassifier(device="cpu").fit(rows.texts[:count], rows.labels[:count])

    with tempfile.TemporaryDirectory() as cache:
        os.environ["AUTOSEQ_CACHE"] = cache
        with (
            patch.object(Frozen, "read", clocked("reading", Frozen.read)),
            patch.object(lesson, "learn", clocked("learning", lesson.learn)),
        ):
            clocked("first", fit_on)(ROWS)
        clocked("second", fit_on)(ROWS + MORE_ROWS)
    return seconds


def main(data: Path, work: Path) -> None:
    seconds = measure(work, "refits", refits, data)

    def row(title: str, slow: str, quick: str) -> list[str]:
        ratio = seconds[slow] / seconds[quick]
        return [title, f"{seconds[slow]:.1f} s", f"{seconds[quick]:.2f} s", f"{ratio:.1f}x"]

    print_markdown(
        [
            ["Work", "Slow", "Quick", "Ratio"],
            row(f"Reading {ROWS} rows, and learning from their features", "reading", "learning"),
            row(f"A first fit, and a second with {MORE_ROWS} more rows", "first", "second"),
        ]
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
