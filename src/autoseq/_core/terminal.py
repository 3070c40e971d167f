"""Progress on standard error: bars on a terminal, and occasional lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from autoseq._core.progress import Progress, ProgressCallback

LOG_SECONDS = 15


def printable(text: object) -> str:
    """Users' text with its control characters escaped, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


class TerminalProgress(Progress):
    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[ProgressCallback]:
        console = Console(stderr=True)
        if not console.is_terminal:
            yield self._logger(title, total)
            return
        columns = [
            bars.TextColumn("{task.description:<34}", markup=False),
            bars.BarColumn(bar_width=20),
            bars.TimeElapsedColumn(),
        ]
        if total is not None:
            columns += [
                bars.MofNCompleteColumn(),
                bars.TimeRemainingColumn(),
                bars.TextColumn("left"),
            ]
        with bars.Progress(
            *columns, console=console, redirect_stdout=False, speed_estimate_period=600
        ) as display:
            task = display.add_task(printable(title), total=total)
            yield lambda steps: display.advance(task, steps)
            if total is None:
                display.update(task, total=1, completed=1)

    def note(self, message: str) -> None:
        print(printable(message), file=sys.stderr, flush=True)

    def _logger(self, title: str, total: int | None) -> ProgressCallback:
        self.note(title)
        started = logged = time.monotonic()
        done = 0

        def advance(steps: int) -> None:
            nonlocal done, logged
            done, now = done + steps, time.monotonic()
            if total and done and now - logged >= LOG_SECONDS:
                left = (now - started) * (total - done) / done
                self.note(f"{title}: {done:,} of {total:,}, about {left:,.0f} s left")
                logged = now

        return advance
