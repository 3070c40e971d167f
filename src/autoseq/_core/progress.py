"""How long jobs tell their caller where they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


def ignore(_: int) -> None:
    """The `Advance` for work that nobody watches."""


class Progress:
    """Reports nothing. The terminal's version draws bars."""

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[Advance]:
        yield ignore

    def note(self, message: str) -> None:
        pass
