"""Outputs that appear whole or not at all."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from autoseq._core.errors import AutoSeqError


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `target` only if the block finishes."""
    target = target.resolve()
    with _scratch_beside(target) as scratch:
        draft = scratch / target.name
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def atomic_folder(target: Path, replaced: Collection[str]) -> Iterator[Path]:
    """Yield a folder to fill. It replaces `target` only if the block finishes.

    Whatever `target` holds besides the `replaced` names is kept.
    """
    target = target.resolve()
    with _scratch_beside(target) as scratch:
        draft, previous = scratch / "new", scratch / "previous"
        draft.mkdir()
        yield draft
        for file in draft.iterdir():
            _flush(file)
        if target.exists():
            _copy_the_rest(target, draft, replaced)
        with _uninterrupted():
            if target.exists():
                target.rename(previous)
            try:
                draft.rename(target)
            except BaseException:
                if previous.exists():
                    previous.rename(target)
                raise


def check_writable(target: Path) -> None:
    """Fail before a long job if its output would have nowhere to go."""
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise AutoSeqError(
            f"Cannot write {target}: {folder} is not a writable folder. Choose another path."
        )


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    # A rename is atomic only within one file system, hence beside the target.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".autoseq-partial-", dir=target.parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise AutoSeqError(
            f"Cannot write {target}: {error.strerror or error}. Nothing there was changed. "
            "Free some space or choose another path."
        ) from error


def _copy_the_rest(source: Path, draft: Path, replaced: Collection[str]) -> None:
    def skipped(folder: str, _: list[str]) -> Collection[str]:
        return replaced if Path(folder) == source else ()

    shutil.copytree(source, draft, symlinks=True, ignore=skipped, dirs_exist_ok=True)


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)
