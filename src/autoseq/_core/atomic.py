"""Outputs that appear whole or not at all, and scratch folders that no kill leaves for good."""

import errno
import os
import secrets
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from autoseq._core.errors import AutoSeqError

_SCRATCH = ".autoseq-partial-"
_LOCK = ".autoseq-lock"
# A scratch folder with no draft in it may be one whose owner is about to lock it.
_GRACE_SECONDS = 60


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
            with suppress(FileNotFoundError):
                target.rename(previous)
            try:
                draft.rename(target)
            except OSError as error:
                if target.exists():
                    raise AutoSeqError(
                        f"Cannot write {target}: another run wrote it at the same moment, and "
                        "its result is there now. Give each run a path of its own."
                    ) from error
                if previous.exists():
                    previous.rename(target)
                raise


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a temporary folder for a user's data. After a kill, the next run removes it."""
    _remove_abandoned(Path(tempfile.gettempdir()))
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH))
    try:
        with _locked(scratch):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def check_writable(target: Path) -> None:
    """Fail before a long job if its output would have nowhere to go."""
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    try:
        # Only a trial tells, since `os.access` ignores Windows' access lists.
        _new_scratch(folder).rmdir()
        _remove_abandoned(folder)
    except OSError as error:
        raise AutoSeqError(
            f"Cannot write {target}: {folder} is not a writable folder. Choose another path."
        ) from error


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    # A rename is atomic only within one file system, hence beside the target.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        scratch = _new_scratch(target.parent)
        try:
            with _locked(scratch):
                yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        cure = "Free some space or choose another path."
        if error.errno in (errno.EACCES, errno.EPERM, errno.EBUSY):
            cure = "Close any program that has it open, or choose another path."
        raise AutoSeqError(
            f"Cannot write {target}: {error.strerror or error}. Nothing there was changed. {cure}"
        ) from error


def _new_scratch(parent: Path) -> Path:
    # On Windows, files made in one of `tempfile`'s folders stay private to their author.
    scratch = parent / f"{_SCRATCH}{secrets.token_hex(6)}"
    scratch.mkdir()
    return scratch


@contextmanager
def _locked(scratch: Path) -> Iterator[bool]:
    """Whether the lock was had. The system frees it when its holder ends, however that happens."""
    # Importing it takes long enough to slow `--help`.
    from filelock import FileLock

    with ExitStack() as stack:
        is_held = False
        # Some network drives have no locks, and there nothing is taken for abandoned.
        with suppress(OSError, NotImplementedError):
            stack.enter_context(FileLock(scratch / _LOCK, blocking=False, thread_local=False))
            is_held = True
        yield is_held


def _remove_abandoned(folder: Path) -> None:
    """Delete the scratch folders of runs that were killed, and spare those of running ones."""
    for scratch in folder.glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            drafts = {path.name for path in scratch.iterdir()} - {_LOCK}
            is_fresh = not drafts and time.time() - scratch.stat().st_mtime < _GRACE_SECONDS
            # Killed between the two renames, a run leaves here the only copy of the old folder.
            if is_fresh or drafts >= {"new", "previous"} or scratch.is_symlink():
                continue
            with _locked(scratch) as is_abandoned:
                pass
            if is_abandoned:
                shutil.rmtree(scratch, ignore_errors=True)


def _copy_the_rest(source: Path, draft: Path, replaced: Collection[str]) -> None:
    def skipped(folder: str, _: list[str]) -> Collection[str]:
        return replaced if Path(folder) == source else ()

    shutil.copytree(source, draft, symlinks=True, ignore=skipped, dirs_exist_ok=True)


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and a request to terminate back until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda caught, _: held.append(caught))
        for number in (signal.SIGINT, signal.SIGTERM)
        # A handler that was not set from Python could not be put back.
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if held:
        signal.raise_signal(held[0])
