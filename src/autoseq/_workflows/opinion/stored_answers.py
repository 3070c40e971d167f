"""A chat model's answers on disk, so that no row is paid for twice."""

import hashlib
import json
import threading
from contextlib import suppress
from pathlib import Path

from autoseq._data.examples import Text

# In each file's name. A line of version 1 is the JSON list [digest of the text, answer or null].
VERSION = 1


class StoredAnswers:
    """One file for each server, model and codebook. It holds class names, and no text.

    The prompt's examples are no part of the key. They change with every new label, and an answer
    that was given with other examples is still worth having.
    """

    def __init__(self, folder: Path, question: tuple[str, ...]) -> None:
        self.file = folder / f"{_digest(question)}.v{VERSION}.jsonl"
        self._answers: dict[str, str | None] = {}
        self._lock = threading.Lock()
        # Made now, so that a folder that cannot be written stops the run before it pays.
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.file.touch()
        for line in self.file.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a kill may have cut a line short
                digest, answer = json.loads(line)
                self._answers[digest] = None if answer is None else str(answer)

    def __len__(self) -> int:
        return len(self._answers)

    def __contains__(self, text: Text) -> bool:
        return _digest(text) in self._answers

    def get(self, text: Text) -> str | None:
        return self._answers.get(_digest(text))

    def add(self, text: Text, answer: str | None) -> None:
        with self._lock, self.file.open("a", encoding="ascii") as stream:
            # The line break comes first, which also ends a line that was cut short.
            stream.write("\n" + json.dumps([_digest(text), answer]))
            self._answers[_digest(text)] = answer


def _digest(parts: tuple[str, ...]) -> str:
    """Line ends and spacing do not count, since a spreadsheet changes them when it saves."""
    uniform = [" ".join(part.split()) for part in parts]
    return hashlib.sha256(json.dumps(uniform).encode()).hexdigest()[:32]
