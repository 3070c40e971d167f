"""Where a table's bytes are, and how they become text."""

import codecs
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO, cast

from autoseq._core.errors import AutoSeqError, option
from autoseq._tables.snapshot import Snapshot, take_snapshot

# A row of many long cells fits, and a file with no line ends cannot fill the memory.
MAX_LINE_CHARACTERS = 50_000_000


@dataclass(frozen=True)
class Origin:
    # As messages name it.
    path: Path
    # The copy that is read.
    file: Path
    # The extension that names its format.
    suffix: str
    encoding: str
    sheet: str | None = None
    # None for a data frame.
    snapshot: Snapshot | None = None
    # As the user gave it, for a format that otherwise says its own.
    named_encoding: str | None = None

    def open_text(self) -> TextIO:
        return open_text(self.file, "r", self.encoding)

    def lines(self) -> Iterator[str]:
        with self.open_text() as stream:
            read = partial(stream.readline, MAX_LINE_CHARACTERS + 1)
            for number, line in enumerate(iter(read, ""), 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise AutoSeqError(
                        f"{self.path}, line {number} is over the limit of {MAX_LINE_CHARACTERS:,} "
                        "characters. Shorten its longest cell, or remove the row."
                    )
                yield line


def origin_of(path: Path, encoding: str | None, sheet: str | None) -> Origin:
    snapshot, named = take_snapshot(path), encoding
    path, file = snapshot.original or Path("standard input"), snapshot.copy
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise AutoSeqError(
            f"{option('encoding')} needs a name such as cp1252, not {encoding!r}."
        ) from error
    if not encoding or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        with _open(file, "rb") as stream:
            # The standard library's reader of byte order marks. With none, it says UTF-8.
            encoding = json.detect_encoding(stream.read(4))
    return Origin(path, file, format_suffix(file), encoding, sheet, snapshot, named)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


def open_text(file: Path, mode: str, encoding: str, errors: str = "strict") -> TextIO:
    return cast(TextIO, _open(file, f"{mode}t", encoding=encoding, errors=errors, newline=""))


def _open(file: Path, mode: str, **options: Any) -> Any:
    return gzip.open(file, mode, **options) if is_compressed(file) else file.open(mode, **options)
