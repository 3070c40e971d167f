"""Answers kept beside the output as they are made, so that a killed run resumes."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Text

FORMAT_VERSION = 1


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps([FORMAT_VERSION, content]).encode()).hexdigest()[:32]


def model_digest(folder: Path) -> str:
    """From its files' names, sizes and times, since reading a gigabyte would slow every start."""
    files = [f for f in folder.iterdir() if f.suffix in (".safetensors", ".onnx")]
    return digest(sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files))


class Journal:
    """One line a chunk, which counts only for the same model and the very same texts."""

    def __init__(self, output: Path, model: str) -> None:
        self.file = output.with_name(f".{output.name}.autoseq-resume")
        self._model = model

    def finished(self, chunks: Iterator[Sequence[Text]]) -> int:
        """How many of the first chunks have answers. Whatever follows them is dropped."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        count = size = 0
        with self.file.open("a+b") as lines:
            lines.seek(0)
            for line, texts in zip(lines, chunks, strict=False):
                if not (line.startswith(self._key(texts)) and line.endswith(b"\n")):
                    break
                count, size = count + 1, size + len(line)
            lines.truncate(size)
        return count

    def add(self, texts: Sequence[Text], result: Any) -> None:
        with self.file.open("ab") as lines:
            lines.write(self._key(texts) + json.dumps(result).encode() + b"\n")

    def results(self, chunks: Iterator[Sequence[Text]]) -> Iterator[Any]:
        with self.file.open("rb") as lines:
            for texts in chunks:
                if not (line := lines.readline()).startswith(key := self._key(texts)):
                    raise AutoSeqError(
                        "The table changed while it was being predicted, or another run is "
                        "writing the same output. Run the command again."
                    )
                yield json.loads(line.removeprefix(key))

    def _key(self, texts: Sequence[Text]) -> bytes:
        return f"{digest([self._model, texts])} ".encode()
