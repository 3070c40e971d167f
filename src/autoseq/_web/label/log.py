"""Everything that the user has done, on disk: a header, and then one line of JSON a step."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from filelock import FileLock, Timeout
from pydantic import BaseModel

from autoseq._core.atomic import atomic_file
from autoseq._core.errors import AutoSeqError, listing
from autoseq._tables.cells import folded

FORMAT, VERSION = "autoseq-labels", 3

RowAction = Literal["label", "clear", "skip", "correct"]
ClassAction = Literal["add", "accept", "describe", "rename", "split", "remove"]
# Undo passes over these.
Record = Literal["column", "propose", "draft", "begin", "write", "read", "settle"]


class Correction(BaseModel, frozen=True):
    text: tuple[str, ...]
    # None where the user has deleted the label.
    labels: tuple[str, ...] | None = None
    # What the user made of the text in the output, and may yet make of it in the table.
    edited_text: tuple[str, ...] = ()


class NewClass(BaseModel, frozen=True):
    name: str
    description: str = ""
    # Texts that start the model off. They are not the user's labels.
    examples: tuple[str, ...] = ()
    # Of the table's rows, for a proposal.
    share: float = 0


class Step(BaseModel, frozen=True):
    """One line of the log. docs/label.md says which fields go with the user's actions.

    Of the records, `column` has the label columns in `labels`, `propose` has `classes`, and `draft`
    has `names`. `begin` starts a fill, `write` ends it, and `read` takes in a save of its file.
    `settle` is the advice to stop, given with the classes in `labels` and `count` labels.
    """

    action: RowAction | ClassAction | Record | Literal["undo"]
    # A row is known by its text, so the table may be sorted or grow.
    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    corrections: tuple[Correction, ...] = ()
    classes: tuple[NewClass, ...] = ()
    name: str = ""
    to: str = ""
    description: str = ""
    # Version 1 could not remove a class that had rows, so its steps still leave such a class be.
    with_rows: bool = False
    # For a row that was drawn at random, its key, which is its place in the random order.
    reached: str = ""
    # The user's name for each proposal that is still ticked.
    names: dict[str, str] = {}
    # A `Version` of the output. Version 2 of the log kept `holds` in its place.
    labelled: dict[str, tuple[str, ...]] | None = None
    holds: tuple[str, ...] | None = None
    # The mark that a fill's tokens bear, and the number of the fill whose file was read.
    run: str = ""
    fill: int | None = None
    # How good a fill was: its range, and the lines that go below it.
    quality: tuple[str, ...] = ()
    count: int = 0

    @property
    def is_record(self) -> bool:
        return self.action in get_args(Record)


def in_force(steps: Iterable[Step]) -> list[Step]:
    """The user's steps, less those that were undone."""
    kept: list[Step] = []
    for step in steps:
        if step.action == "undo":
            del kept[-1:]
        elif not step.is_record:
            kept.append(step)
    return kept


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        content = path.read_bytes() if path.exists() else b""
        lines = content.split(b"\n")
        # A kill in the middle of a write leaves part of a step that the page never confirmed.
        if not _is_json(lines[-1]) and (len(lines) > 1 or _header().startswith(lines[0])):
            content = content.removesuffix(lines.pop())
        self.steps = _parsed(path, lines)
        self._size, self._is_unended = len(content), not content.endswith(b"\n")
        # Written with the next step, so that opening the page leaves no file behind.
        self._opening: Step | None = None
        self._is_old = bool(lines) and json.loads(lines[0])["version"] < VERSION

    def last(self, *actions: str) -> int | None:
        """The index in `steps` of the latest step with one of these actions."""
        indices = reversed(range(len(self.steps)))
        return next((index for index in indices if self.steps[index].action in actions), None)

    def keep_to(self, columns: tuple[str, ...]) -> None:
        """Refuse if the labels are those of another label column."""
        if (index := self.last("column")) is None:
            self._opening = Step(action="column", labels=columns)
        elif set(map(folded, stored := self.steps[index].labels)) != set(map(folded, columns)):
            raise AutoSeqError(
                f"{self.path} holds your labels for {listing(stored)}, not {listing(columns)}. To "
                "label a second column, give the filled table as TABLE, and another -o. If you "
                'only renamed the column, rename it in that file\'s "column" line too.'
            )

    def append(self, step: Step) -> None:
        """When it returns, the step would survive a power cut."""
        if self._opening:
            self._append(self._opening)
            self._opening = None
        self._append(step)

    def _append(self, step: Step) -> None:
        line = step.model_dump_json(exclude_defaults=True).encode() + b"\n"
        if not self._size:
            line = _header() + b"\n" + line
        elif self._is_unended:
            line = b"\n" + line
        try:
            if self._is_old:
                self._upgrade()
            with self.path.open("ab") as file:
                if file.tell() < self._size:
                    raise AutoSeqError(
                        f"{self.path} was moved or changed, so that was not saved. Put it back."
                    )
                file.truncate(self._size)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise AutoSeqError(
                f"That was not saved, since {self.path} cannot be written: {error.strerror}."
            ) from error
        self._size, self._is_unended = self._size + len(line), False
        self.steps.append(step)

    def _upgrade(self) -> None:
        """Every old step means what it did, so only the header changes."""
        header, newline, rest = self.path.read_bytes().partition(b"\n")
        with atomic_file(self.path) as draft:
            draft.write_bytes(_header() + newline + rest)
        self._size, self._is_old = self._size + len(_header()) - len(header), False


@contextmanager
def opened_log(path: Path) -> Iterator[Log]:
    """For one process at a time. The system drops the lock if that process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise AutoSeqError(
            f"Another `autoseq label` is keeping its labels in {path}. Use its page, or stop it."
        ) from None
    try:
        yield Log(path)
    finally:
        lock.release()


def _header() -> bytes:
    return json.dumps({"format": FORMAT, "version": VERSION}).encode()


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parsed(path: Path, lines: list[bytes]) -> list[Step]:
    if not lines:
        return []
    header = json.loads(lines[0]) if _is_json(lines[0]) else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise AutoSeqError(f"{path} does not hold autoseq's labels. Move it, or name another -o.")
    if header.get("version") not in range(1, VERSION + 1):
        raise AutoSeqError(
            f"{path} has format version {header.get('version')}, and this autoseq reads up to "
            f"version {VERSION}. Upgrade autoseq."
        )
    steps = []
    for number, line in enumerate(lines[1:], 2):
        try:
            if line.strip():
                steps.append(Step.model_validate_json(line))
        except ValueError as error:
            raise AutoSeqError(f"{path}, line {number} is damaged. Mend or remove it.") from error
    return steps
