"""The paper's task table. A folder of any other name is plain classification."""

import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources
from typing import Any

Record = dict[str, Any]


@dataclass(frozen=True)
class BenchTask:
    """tasks.toml says what the entries mean."""

    name: str
    title: str
    folder: str
    test_file: str = "test.jsonl"
    fields: list[str] | None = None
    classes: list[str] | None = None
    metric: str = "accuracy"
    span: list[float] | None = None
    template: str | None = None
    phrases: list[str] | None = None
    maps: dict[str, dict[str, str]] = field(default_factory=dict)
    blank: dict[str, str] | None = None
    open_answer: dict[str, Any] | None = None
    manual: dict[str, Any] | None = None
    engineered: dict[str, Any] | None = None
    found: dict[str, list[str]] | None = None
    hub: dict[str, Any] | None = None

    def with_prompt(self, kind: str) -> "BenchTask | None":
        """The task under a "manual", "engineered", "null" or "found" prompt, if it has one."""
        if kind == "found":
            return replace(self, phrases=self.found["after"]) if self.found else None
        if kind == "null":
            phrases = (self.engineered or {}).get("phrases")
            return replace(self, phrases=phrases) if phrases else None
        entries = self.manual if kind == "manual" else self.engineered
        return replace(self, **entries) if entries else self if self.open_answer else None

    def names(self, record: Record) -> list[str]:
        return self.fields or [k for k, v in record.items() if isinstance(v, str) and k != "label"]

    def text(self, record: Record) -> tuple[str, ...]:
        values = record | {name: words[record[name]] for name, words in self.maps.items()}
        if self.blank:
            before, _, after = record[self.blank["column"]].partition(self.blank["marker"])
            values |= {"before": before, "after": after}
        return tuple(values[name] for name in self.names(record))

    def label(self, record: Record) -> str:
        return "" if self.open_answer and not self.classes else str(record["label"])

    def group(self, label: str) -> str:
        """What a split takes equally many of: a class, or a half of the range."""
        return str(float(label) >= sum(self.span) / 2) if self.span else label


@cache
def paper_tasks() -> dict[str, BenchTask]:
    table = tomllib.loads(
        resources.files("autoseq._bench").joinpath("tasks.toml").read_text("utf-8")
    )
    return {name: BenchTask(name, **{"folder": name} | entries) for name, entries in table.items()}


def find_task(name: str) -> BenchTask:
    return paper_tasks().get(name) or BenchTask(name, name, name)
