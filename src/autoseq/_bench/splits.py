"""Few-shot splits of a task."""

import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from autoseq._bench.sources import TaskData
from autoseq._bench.tasks import BenchTask, Record
from autoseq._core.errors import AutoSeqError, counted, listing

PUBLISHED_SHOTS = 16


@dataclass(frozen=True)
class Rows:
    texts: list[tuple[str, ...]]
    labels: list[str]
    records: list[Record] = field(default_factory=list)

    def take(self, indices: Sequence[int]) -> "Rows":
        records = [self.records[i] for i in indices] if self.records else []
        return Rows([self.texts[i] for i in indices], [self.labels[i] for i in indices], records)

    def without(self, texts: set[tuple[str, ...]]) -> "Rows":
        return self.take([i for i, text in enumerate(self.texts) if text not in texts])


@dataclass(frozen=True)
class Split:
    train: Rows
    dev: Rows
    test: Rows
    # What is wrong with it, and what was done about that.
    flaws: list[str]
    # The task's other training texts, without their labels, in one order for every split.
    pool: list[tuple[str, ...]] = field(default_factory=list)

    def digest(self) -> str:
        parts = [[rows.texts, rows.labels] for rows in (self.train, self.dev, self.test)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def make_split(
    source: TaskData,
    task: BenchTask,
    seed: int,
    shots: int,
    test_rows: int,
    *,
    full: bool = False,
    on_pool: bool = False,
) -> Split:
    """LM-BFF's split where the task has one of this size, and otherwise a seeded one.

    With `full`, training takes the whole pool but for the dev rows. With `on_pool`, other rows of
    the pool stand in for the test rows, which are then not read.
    """
    flaws = []
    if published := shots == PUBLISHED_SHOTS and source.published(task, seed):
        train, dev = (_rows(task, records) for records in published)
        if blank := sum(map(len, published)) - len(train.labels) - len(dev.labels):
            flaws.append(f"left out {counted(blank, 'row')} with no text")
    else:
        train, dev, flaws = _draw(task, _rows(task, source.pool(task)), seed, shots)
    if full:
        train = _rows(task, source.pool(task)).without(set(dev.texts))
    labelled = {*train.texts, *dev.texts}
    if on_pool:
        test = _rows(task, source.pool(task)).without(labelled)
        if not test.labels:
            raise AutoSeqError(
                f"The task {task.name!r} has no pool row left to score. Leave out --on-pool."
            )
    else:
        test = _rows(task, source.test(task))
    # One sample for every split and method, so that their scores differ by nothing else.
    test = test.take(random.Random(0).sample(range(len(test.labels)), len(test.labels))[:test_rows])
    if not task.open_answer and (shared := len(labelled & set(test.texts))):
        flaws.append(f"kept {counted(shared, 'labelled text')} that the test rows have too")
    taken = labelled | set(test.texts) if on_pool else labelled
    return Split(train, dev, test, flaws, _unlabelled(source, task, taken))


def _unlabelled(
    source: TaskData, task: BenchTask, taken: set[tuple[str, ...]]
) -> list[tuple[str, ...]]:
    texts = _rows(task, source.pool(task)).texts
    random.Random(0).shuffle(texts)
    return [text for text in texts if text not in taken]


def _draw(task: BenchTask, pool: Rows, seed: int, shots: int) -> tuple[Rows, Rows, list[str]]:
    groups: dict[str, list[int]] = {}
    for index in random.Random(seed).sample(range(len(pool.labels)), len(pool.labels)):
        groups.setdefault(task.group(pool.labels[index]), []).append(index)
    # With no classes, as many rows as two classes would have.
    wanted = 2 * shots if len(groups) == 1 else shots
    train, dev, flaws = [], [], []
    for name, members in groups.items():
        # A small class still gives a quarter of its rows, so that it can be validated.
        size = min(wanted, len(members) - len(members) // 4)
        train += members[:size]
        dev += members[size : size + wanted]
        if size < wanted or len(members) < 2 * wanted:
            flaws.append(f"{listing([name])} has only {len(members)} rows, of which {size} train")
    return pool.take(train), pool.take(dev), flaws


def _rows(task: BenchTask, records: Sequence[Record]) -> Rows:
    try:
        rows = Rows(list(map(task.text, records)), list(map(task.label, records)), list(records))
    except KeyError as error:
        raise AutoSeqError(f"A row of the task {task.name!r} lacks {error}. Add it.") from error
    return rows.take([i for i, text in enumerate(rows.texts) if "".join(text).strip()])
