"""How long jobs tell their caller where they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

ProgressCallback = Callable[[int], None]


def ignore(_: int) -> None:
    """The `ProgressCallback` for work that nobody watches."""


class Progress:
    """Reports nothing. The terminal's version draws bars."""

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[ProgressCallback]:
        yield ignore

    def note(self, message: str) -> None:
        pass


class Rescaler:
    """Reports a number of steps as `total`, as when rows are read in pieces."""

    def __init__(self, advance: ProgressCallback, total: int) -> None:
        self._advance, self._total, self._reported = advance, total, 0

    def over(self, steps: int) -> ProgressCallback:
        done = 0

        def advance(more: int) -> None:
            nonlocal done
            done += more
            self.reach(self._total * done // max(1, steps))

        return advance

    def reach(self, count: int) -> None:
        if count > self._reported:
            self._advance(count - self._reported)
            self._reported = count


@contextmanager
def rescaled(advance: ProgressCallback, total: int) -> Iterator[Rescaler]:
    rescaler = Rescaler(advance, total)
    yield rescaler
    rescaler.reach(total)
