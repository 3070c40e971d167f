"""What autoseq.json holds, at the current version."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from autoseq._backbones.registry import KINDS, Runtime
from autoseq._data.examples import Fields
from autoseq._model.hint import HintSummary
from autoseq._model.pieces import Splitter
from autoseq._model.summary import Summary
from autoseq._model.tasks import TASKS, Task
from autoseq._model.words import WORDS
from autoseq._storage.files import RelativePath, StoredFile

FORMAT = "autoseq-model"
FORMAT_VERSION = 5
MANIFEST = "autoseq.json"

FileRole = Literal[
    "heads", "held-out", "centres", "hint", "labelled-rows", "training-rows",
    # Only in version 4.
    "reference", "row-digests", "row-vectors",
]  # fmt: skip


class TaskEntry(BaseModel):
    kind: str
    classes: list[Any] = Field(min_length=1)
    settings: dict[str, Any]

    def task(self) -> Task:
        return TASKS[self.kind](self.classes, **self.settings)


class BackboneEntry(BaseModel):
    kind: str
    runtime: Runtime
    files: dict[RelativePath, StoredFile]
    settings: dict[str, Any]
    # The published checkpoint that it came from.
    source: str | None
    revision: str | None


class FeatureEntry(BaseModel):
    backbone: str
    feature: str


class PhraseHeadEntry(BaseModel):
    backbone: str
    weight: FiniteFloat
    pruned: bool
    shortlist: int | None


class FamiliarityEntry(FeatureEntry):
    cut_off: FiniteFloat
    spread: FiniteFloat
    head: str | None
    logit_weight: FiniteFloat
    # None if it compares a text with single rows, which are among the heads, and not with centres.
    similarity_spread: FiniteFloat | None = None


class StageEntry(BaseModel):
    heads: dict[str, FeatureEntry] = Field(min_length=1)
    reached: FiniteFloat
    gate: FeatureEntry | None


class CascadeEntry(BaseModel):
    stages: list[StageEntry] = Field(min_length=1)
    escalated: FiniteFloat


class Manifest(BaseModel):
    format: Literal["autoseq-model"]
    format_version: int
    task: TaskEntry
    fields: Fields
    backbones: dict[str, BackboneEntry] = Field(min_length=1)
    judge: str
    heads: dict[str, FeatureEntry]
    phrase_head: PhraseHeadEntry | None
    familiarity: FamiliarityEntry | None
    cascade: CascadeEntry | None = None
    splitter: Splitter | None
    # The backbone whose centres a batch is compared with, to notice new kinds of row.
    reference: str | None = None
    hint: HintSummary | None = None
    # Whether `export` or `distill` wrote it.
    exported: bool
    files: dict[FileRole, StoredFile]
    holds_training_text: bool
    fit: Summary

    @property
    def file_names(self) -> list[str]:
        groups = [self.files.values(), *(entry.files.values() for entry in self.backbones.values())]
        return [file.name for group in groups for file in group]

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        for entry in self.backbones.values():
            if entry.kind not in KINDS or KINDS[entry.kind].runtime != entry.runtime:
                raise ValueError(f"no backbone is a {entry.kind} on {entry.runtime}")
        readers = [*self.heads.values(), self.phrase_head, self.familiarity]
        for stage in self.cascade.stages if self.cascade else []:
            readers += [h for h in (*stage.heads.values(), stage.gate) if h and h.backbone != WORDS]
        names = [self.judge, self.reference, *(reader.backbone for reader in readers if reader)]
        if any(name and name not in self.backbones for name in names):
            raise ValueError("a head has no backbone")
        if self.reference and not {"centres", "reference"} & self.files.keys():
            raise ValueError("the reference rows have no file")
        by_class = self.fit.phrases, self.fit.class_shares, self.fit.prior_shares
        if any(len(entries) != len(self.task.classes) for entries in by_class):
            raise ValueError("the classes, phrases and shares do not match")
        return self
