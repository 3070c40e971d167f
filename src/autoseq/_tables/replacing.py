"""Writing an output without losing what its path holds now."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from autoseq._core.atomic import atomic_file
from autoseq._core.errors import AutoSeqError, warn
from autoseq._core.folders import cache_folder
from autoseq._tables.snapshot import Snapshot, digest_of


@contextmanager
def replacing(output: Path, read: Snapshot | None = None) -> Iterator[Path]:
    """Yield a path to write, which replaces `output` if the block finishes.

    A file that is there already is copied first, unless it is the table that was `read`, or an
    earlier output that nobody has edited.
    """
    with atomic_file(output) as draft:
        yield draft
        digest, in_place = digest_of(draft), read is not None and read.is_of(output)
        if read and in_place:
            refuse_if_outdated(read)
        elif _holds_work(output, digest):
            warn(
                f"{output} was edited, or is not autoseq's, so a copy of it is kept as "
                f"{_keep_copy(output)}."
            )
    # A table that is rewritten in place has the user's only copy of their labels.
    remember_written(output, "" if in_place else digest)


def refuse_if_outdated(read: Snapshot | None) -> None:
    if read and read.is_outdated():
        raise AutoSeqError(
            f"{read.original} changed while autoseq was working on it, so nothing was written. "
            "Run the same command again. It will reuse the work done so far."
        )


def check_closed(output: Path) -> None:
    """Refuse a file that a spreadsheet has open, since saving it there would undo our changes."""
    if not output.is_file():
        return
    file = output.resolve()
    for lock in (file.with_name(f"~${file.name}"), file.with_name(f".~lock.{file.name}#")):
        # `Path.exists` fails on a name that is too long for the file system.
        if os.path.lexists(lock):
            raise AutoSeqError(
                f"{output} is open in a spreadsheet. Save your changes, close it first, and run "
                f"this again. If it is not open anywhere, delete the hidden file {lock}."
            )
    # Excel leaves nothing beside a CSV file, but on Windows it locks the file itself.
    if sys.platform == "win32":
        try:
            file.open("r+b").close()
        except PermissionError as error:
            raise AutoSeqError(
                f"{output} is open in another program, or is read-only. Save your changes, close "
                "it first, and run this again."
            ) from error


def check_spares_inputs(output: Path, inputs: Iterable[Path | None]) -> None:
    for table in inputs:
        if table and table.exists() and output.exists() and output.samefile(table):
            raise AutoSeqError(f"The output would replace {table}. Name another file.")


def remember_written(output: Path, digest: str | None = None) -> None:
    """Note in the cache folder that autoseq wrote the file, so that a later run may replace it."""
    # Without the record, the next run is only more careful than it need be.
    with suppress(OSError):
        if record := _record_of(output):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(digest_of(output) if digest is None else digest, "ascii")


def is_as_written(output: Path) -> bool:
    """Whether autoseq wrote the file, and nobody has edited it since."""
    with suppress(OSError, UnicodeError):
        if record := _record_of(output):
            return record.read_text("ascii") == digest_of(output)
    return False


def beside(output: Path, ending: str) -> Path:
    """Give `out` and the `ending`, for both `out.csv` and `out.csv.gz`."""
    return output.with_name(Path(output.name.removesuffix(".gz")).stem + ending)


def _holds_work(output: Path, new_digest: str) -> bool:
    if not output.is_file() or not output.stat().st_size:
        return False
    return digest_of(output) != new_digest and not is_as_written(output)


def _keep_copy(output: Path) -> Path:
    suffixes = output.name.removeprefix(beside(output, "").name)
    names = (beside(output, f"-earlier-{number}{suffixes}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with atomic_file(copy) as draft:
        shutil.copy2(output, draft)
    return copy


def _record_of(output: Path) -> Path | None:
    """The file that holds the digest of what we last wrote to `output`."""
    folder, name = cache_folder(), hashlib.sha256(os.fsencode(output.resolve())).hexdigest()
    return folder and folder / "outputs" / name
