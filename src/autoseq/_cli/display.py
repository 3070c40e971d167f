"""Results on standard output."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from autoseq._core.terminal import printable
from autoseq._tables.cells import as_text

Value = TypeVar("Value")


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut or wrapped, so that phrases can be copied."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(c.ljust(width) for c, width in zip(line, widths, strict=True)).rstrip())


def by_name(by_class: Mapping[Any, Value]) -> dict[str, Value]:
    """JSON's keys are strings."""
    return {as_text(name): value for name, value in by_class.items()}


def with_interval(share: float, low: float, high: float) -> str:
    return f"{share:.0%} ({low:.0%} to {high:.0%})"


def as_argument(value: object) -> str:
    """For a command that the user can paste."""
    text = str(value)
    if sys.platform != "win32" or shlex.quote(text) == text:
        return printable(shlex.quote(text))
    # cmd keeps single quotes. A program's parser halves the backslashes before a double quote.
    return printable('"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""') + '"')


def as_arguments(values: Iterable[object]) -> str:
    return " ".join(map(as_argument, values))


def program() -> str:
    """Return how the user starts autoseq. In a clone, it is not on their path."""
    return f"{os.environ.get('AUTOSEQ_LAUNCHER', '')} autoseq".lstrip()
