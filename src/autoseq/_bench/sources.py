"""Where a task's rows come from: a folder of JSON Lines files, or the Hugging Face hub."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from autoseq._bench.tasks import BenchTask, Record
from autoseq._core.errors import AutoSeqError, cause_of
from autoseq._core.extras import require_extra

HUB = "hub"


class TaskData(Protocol):
    def pool(self, task: BenchTask) -> Sequence[Record]: ...

    def test(self, task: BenchTask) -> Sequence[Record]: ...

    def published(self, task: BenchTask, seed: int) -> tuple[list[Record], list[Record]] | None:
        """LM-BFF's training and dev rows."""


def open_task_data(data: Path) -> TaskData:
    return HubTasks() if str(data) == HUB and not data.exists() else TaskFolder(data)


class TaskFolder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def pool(self, task: BenchTask) -> list[Record]:
        return _read(self._root / task.folder / "train.jsonl")

    def test(self, task: BenchTask) -> list[Record]:
        return _read(self._root / task.folder / task.test_file)

    def published(self, task: BenchTask, seed: int) -> tuple[list[Record], list[Record]] | None:
        folder = self._root / task.folder / "splits" / str(seed)
        if not folder.is_dir():
            return None
        return _read(folder / "train.jsonl"), _read(folder / "dev.jsonl")


class HubTasks:
    def pool(self, task: BenchTask) -> list[Record]:
        return self._rows(task, "train")

    def test(self, task: BenchTask) -> list[Record]:
        return self._rows(task, (task.hub or {}).get("test", "validation"))

    def published(self, task: BenchTask, seed: int) -> None:
        return None

    def _rows(self, task: BenchTask, split: str) -> list[Record]:
        if (hub := task.hub) is None:
            raise AutoSeqError(f"Only the paper's tasks load from the hub, and not {task.name!r}.")
        columns, records = hub.get("columns", {}), []
        for row in _download(hub["path"], hub.get("name"), hub.get("revision"), split):
            record = row | {ours: row[theirs] for ours, theirs in columns.items()}
            if task.classes and not task.span:
                if record["label"] < 0:  # SNLI's rows on which its annotators did not agree
                    continue
                record["label"] = task.classes[record["label"]]
            records.append(record)
        return records


@lru_cache(maxsize=2)
def _download(path: str, name: str | None, revision: str | None, split: str) -> list[Record]:
    require_extra("Loading tasks from the hub", "datasets")
    import datasets

    try:
        return datasets.load_dataset(path, name, revision=revision, split=split).to_list()
    except Exception as error:  # the hub's and its HTTP library's errors share no base
        cause = cause_of(error)
        raise AutoSeqError(
            f"Cannot load the data set {path}: {cause}. Check the network, or give a folder."
        ) from error


def _read(file: Path) -> list[Record]:
    try:
        return [dict(json.loads(line)) for line in file.read_bytes().splitlines() if line.strip()]
    except (OSError, TypeError, ValueError) as error:
        raise AutoSeqError(
            f"Cannot read {file} ({error!r}). A task's folder needs train.jsonl and test.jsonl, "
            "each line an object with a 'label' and the text fields."
        ) from error
