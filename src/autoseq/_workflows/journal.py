"""Predictions kept beside the output as they are made, so that a killed run resumes."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Text
from autoseq._model.predictions import FLAGS, Predictions
from autoseq._model.tasks import Task
from autoseq._storage.manifest import ModelFolder

# Version 1 holds each row's answer and confidence, and version 2 its logits.
FORMAT_VERSION = 2


def digest(content: object, version: int = FORMAT_VERSION) -> str:
    return hashlib.sha256(json.dumps([version, content]).encode()).hexdigest()[:32]


def model_digest(folder: ModelFolder) -> str:
    """Identify a model. A folder with no checksums is known by its files' sizes and times."""
    if "checksum" in folder.stored:
        return digest(folder.stored)
    files = [f for f in folder.path.iterdir() if f.suffix in (".safetensors", ".onnx")]
    return digest(sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files), 1)


class Journal:
    """A file with a line for each chunk. A line is reused only for the same model and texts."""

    def __init__(
        self, output: Path, model: str, task: Task, best_only: bool = True, part: int = 0
    ) -> None:
        """Old lines that hold only the best class can be reused only if `best_only`.

        An output that several models write to has a journal for each, numbered by `part`.
        """
        self.file = output.with_name(f".{output.name}.autoseq-resume{f'-{part}' if part else ''}")
        self._output, self._model, self._task = output, model, task
        self._versions = (FORMAT_VERSION, 1) if best_only else (FORMAT_VERSION,)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs off this output. The system frees the lock if the process dies."""
        name = f"autoseq-{digest(str(self.file.resolve()))}.lock"
        # The next run may be another user's.
        lock = filelock.FileLock(Path(tempfile.gettempdir(), name), mode=0o666, blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise AutoSeqError(
                f"Another run is writing {self._output}. Wait for it, or name another file."
            ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                if not self.file.stat().st_size:
                    self.file.unlink()
            # The lock's file stays. Were it removed, two later runs could each lock a new one.
            lock.release()

    def finished(self, chunks: Iterator[Sequence[Text]]) -> int:
        """Count the leading chunks that have answers, and drop any lines after them."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        count = size = 0
        with self.file.open("a+b") as lines:
            lines.seek(0)
            for line, texts in zip(lines, chunks, strict=False):
                if self._parsed(line, texts) is None:
                    break
                count, size = count + 1, size + len(line)
            lines.truncate(size)
        return count

    def add(self, texts: Sequence[Text], predictions: Predictions) -> None:
        entry = {flag: np.flatnonzero(getattr(predictions, flag)).tolist() for flag in FLAGS}
        content = json.dumps(entry | {"logits": predictions.logits.tolist()})
        try:
            with self.file.open("ab") as lines:
                lines.write(self._key(texts, FORMAT_VERSION) + content.encode() + b"\n")
        except OSError as error:
            raise AutoSeqError(
                f"Cannot write beside {self._output}: {error.strerror}. Free some space and run "
                "the command again, which resumes."
            ) from error

    def results(self, chunks: Iterator[Sequence[Text]]) -> Iterator[Predictions]:
        with self.file.open("rb") as lines:
            for texts in chunks:
                if (predictions := self._parsed(lines.readline(), texts)) is None:
                    raise AutoSeqError(
                        "The table changed while it was being predicted. Run the command again."
                    )
                yield predictions

    def _parsed(self, line: bytes, texts: Sequence[Text]) -> Predictions | None:
        for version in self._versions:
            if line.startswith(key := self._key(texts, version)) and line.endswith(b"\n"):
                try:
                    entry = json.loads(line.removeprefix(key))
                except ValueError:
                    return None
                if version == 1:
                    entry = _from_version_1(entry, self._task)
                flags = (np.isin(np.arange(len(texts)), entry[flag]) for flag in FLAGS)
                return Predictions(self._task, np.array(entry["logits"]), *flags)
        return None

    def _key(self, texts: Sequence[Text], version: int) -> bytes:
        return f"{digest([self._model, texts], version)} ".encode()


def _from_version_1(entry: dict[str, Any], task: Task) -> dict[str, Any]:
    """Rebuild logits from version 1's answers. It counted problem rows, and did not mark them."""
    answers, classes = entry["answers"], len(task.classes)
    if task.span:
        high = np.array([task.span.high_share(value) for value, _ in answers])
        probabilities, unreadable = np.column_stack([1 - high, high]), []
    else:
        confidence = np.array([confidence for _, confidence in answers])[:, None]
        is_best = np.eye(classes, dtype=bool)[[task.classes.index(label) for label, _ in answers]]
        probabilities = np.where(is_best, confidence + 1e-9, (1 - confidence) / (classes - 1))
        unreadable = np.flatnonzero(confidence == round(1 / classes, 6)).tolist()
    counted = {flag: list(range(entry["tally"][flag])) for flag in ("shortened", "impaired")}
    logits = np.log(np.maximum(probabilities, 1e-300))
    return counted | {"logits": logits, "unreadable": unreadable, "unfamiliar": []}
