"""Results on standard output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from autoseq._core.terminal import printable


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut or wrapped, so that phrases can be copied."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(c.ljust(width) for c, width in zip(line, widths, strict=True)).rstrip())
