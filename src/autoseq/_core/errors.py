"""The one error and the one warning that callers need to know."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_SPEAKS_OF_FLAGS = ContextVar("speaks_of_flags", default=False)


class AutoSeqError(ValueError):
    """Input, settings or a saved model that autoseq cannot use. The message names the cure."""


class AutoSeqWarning(UserWarning):
    """Something that did not stop the job but may change how far its result can be trusted."""


def warn(message: str) -> None:
    warnings.warn(message, AutoSeqWarning, stacklevel=2)


def option(name: str, value: object = None) -> str:
    """A setting as the caller would type it: a flag in a command, and an argument in Python."""
    if _SPEAKS_OF_FLAGS.get():
        flag = "--" + name.replace("_", "-")
        return flag if value is None or value is True else f"{flag} {value}"
    return name if value is None else f"{name}={value!r}"


def task_option(regression: bool) -> str:
    """How the caller asks for numbers, or for classes."""
    if _SPEAKS_OF_FLAGS.get():
        return "--regression" if regression else "--no-regression"
    return "an AutoSeqRegressor" if regression else "an AutoSeqClassifier"


@contextmanager
def speaking_of_flags() -> Iterator[None]:
    token = _SPEAKS_OF_FLAGS.set(True)
    try:
        yield
    finally:
        _SPEAKS_OF_FLAGS.reset(token)


@contextmanager
def explaining_a_full_gpu() -> Iterator[None]:
    """Also a decorator. CUDA's error has a class of its own, but that of MPS has only its words."""
    try:
        yield
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError" and "out of memory" not in str(error):
            raise
        raise AutoSeqError(
            "The GPU has too little free memory for the model. Close other programs that use it, "
            f"or choose {option('device', 'cpu')}."
        ) from error


def cause_of(error: BaseException) -> str:
    """A library's error as one clause of our own message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message, with control characters escaped."""
    first = [_clip(repr(item)) for item in islice(items, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def row_numbers(numbers: Sequence[int]) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, 5)}"


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def _clip(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
