"""Few-shot splits of the tasks in a data folder."""

import hashlib
import json
import random
from dataclasses import dataclass
from pathlib import Path

from autoseq._core.errors import AutoSeqError

PUBLISHED_SHOTS = 16


@dataclass(frozen=True)
class Rows:
    texts: list[tuple[str, ...]]
    labels: list[str]

    def take(self, indices: list[int]) -> "Rows":
        return Rows([self.texts[i] for i in indices], [self.labels[i] for i in indices])


@dataclass(frozen=True)
class Split:
    train: Rows
    dev: Rows
    test: Rows

    def digest(self) -> str:
        parts = [[rows.texts, rows.labels] for rows in (self.train, self.dev, self.test)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def load_split(folder: Path, seed: int, shots: int, test_rows: int) -> Split:
    """LM-BFF's split where the task has one of this size, and otherwise a seeded one."""
    published = folder / "splits" / str(seed)
    if shots == PUBLISHED_SHOTS and published.is_dir():
        train, dev = _read(published / "train.jsonl"), _read(published / "dev.jsonl")
    else:
        train, dev = _draw(_read(folder / "train.jsonl"), seed, shots)
    test = _read(folder / "test.jsonl")
    # One sample for every split and method, so that their scores differ by nothing else.
    order = random.Random(0).sample(range(len(test.labels)), len(test.labels))
    return Split(train, dev, test.take(order[:test_rows]))


def _draw(pool: Rows, seed: int, shots: int) -> tuple[Rows, Rows]:
    by_class: dict[str, list[int]] = {}
    for index in random.Random(seed).sample(range(len(pool.labels)), len(pool.labels)):
        by_class.setdefault(pool.labels[index], []).append(index)
    train = [i for members in by_class.values() for i in members[:shots]]
    dev = [i for members in by_class.values() for i in members[shots : 2 * shots]]
    return pool.take(train), pool.take(dev)


def _read(file: Path) -> Rows:
    try:
        records = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
        labels = [str(record.pop("label")) for record in records]
    except (OSError, ValueError, KeyError) as error:
        raise AutoSeqError(
            f"Cannot read {file} ({error!r}). A task's folder needs train.jsonl and test.jsonl, "
            "each line an object with a 'label' and the text fields."
        ) from error
    texts = [tuple(v for v in record.values() if isinstance(v, str)) for record in records]
    # Two of LM-BFF's CR splits hold a row with no text.
    return Rows(texts, labels).take([i for i, row in enumerate(texts) if "".join(row).strip()])
