"""A private copy of a user's file, so that every pass over a table sees the same rows."""

import hashlib
import re
import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autoseq._core.atomic import private_folder
from autoseq._core.errors import AutoSeqError

STANDARD_INPUT = Path("-")
_BLOCK_BYTES = 2**20
_SIGNATURES = {
    ".xlsx": rb"PK\x03\x04",
    ".parquet": rb"PAR1",
    ".sav": rb"\$FL[23]@",
    ".jsonl": rb'(\xef\xbb\xbf)?\{".*\}\r?\n\{',
    ".json": rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[{"])',
}


@dataclass(frozen=True)
class Snapshot:
    # The user's file. None for standard input.
    original: Path | None
    copy: Path

    @cached_property
    def digest(self) -> str:
        return digest_of(self.copy)

    def is_outdated(self) -> bool:
        """Whether the user's file has been saved with other content since the copy was made."""
        original = self.original
        return original is not None and original.is_file() and digest_of(original) != self.digest

    def is_of(self, path: Path) -> bool:
        original = self.original
        return bool(original and original.exists() and path.exists() and path.samefile(original))


def take_snapshot(path: Path) -> Snapshot:
    """Copy a file, or standard input. The copy is deleted once nothing refers to it."""
    is_piped = path == STANDARD_INPUT
    if is_piped and sys.stdin.isatty():
        raise AutoSeqError("Nothing is piped to standard input. Pipe a table in, or give its path.")
    if not is_piped and not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise AutoSeqError(f"{path} {problem}. Give the path of a table.")
    source = sys.stdin.buffer if is_piped else path.open("rb")
    with source, _blaming_the_temporary_folder(path):
        start = source.read(_BLOCK_BYTES)
        lifetime = ExitStack()
        folder = lifetime.enter_context(private_folder())
        name = f"input{_suffix_for(start)}" if is_piped else path.name
        snapshot = Snapshot(None if is_piped else path, folder / name)
        weakref.finalize(snapshot, lifetime.close)
        with snapshot.copy.open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(source, copy, _BLOCK_BYTES)
    return snapshot


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _suffix_for(start: bytes) -> str:
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start)), ".csv")


@contextmanager
def _blaming_the_temporary_folder(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AutoSeqError(
            f"Cannot copy {path} to the temporary folder: {error.strerror or error}. "
            "Free some space there, or set TMPDIR to another folder."
        ) from error
