"""The networks that a fit uses, and their pass over the rows, which is nearly all of its time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autoseq._backbones.reader import Reader, Role
from autoseq._core.errors import counted, option, warn
from autoseq._core.progress import ProgressCallback, ignore, rescaled
from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone
from autoseq._model.pairs import COMPARISONS, comparisons
from autoseq._model.pieces import Pieces, Splitter, covered_pieces
from autoseq._training.job import Job

# The share of a budget that the networks may use. The heads need the rest.
READING_SHARE = 0.8
# Rows between looks at the clock, under a budget.
BUDGET_STEP = 16

# By backbone and feature, each [rows, width].
RowFeatures = dict[tuple[str, str], np.ndarray]


@dataclass(frozen=True)
class Plan:
    # By the name that each will have in the model.
    readers: dict[str, Reader]
    # What each class is called in front of the networks.
    phrases: list[str]
    notes: list[str]
    candidates: list[list[dict[str, Any]]] = field(default_factory=list)
    # Readers of which one may be enough. The first stays unless held-out rows speak against it.
    rivals: tuple[str, ...] = ()

    def with_role(self, role: Role) -> list[str]:
        return [name for name, reader in self.readers.items() if reader.role is role]

    @property
    def sentence_readers(self) -> list[str]:
        return self.with_role(Role.SENTENCE_ENCODER)

    @property
    def lead(self) -> str:
        """The sentence encoder that says which texts are similar."""
        return self.sentence_readers[0]

    @property
    def slowest(self) -> str:
        return max(self.readers, key=lambda name: self.readers[name].cost)

    @property
    def judge(self) -> str:
        """The reader whose vocabulary decides whether a row can be read."""
        multilingual = [name for name, reader in self.readers.items() if reader.multilingual]
        return (multilingual or self.with_role(Role.PROMPTED) or self.sentence_readers)[0]

    @property
    def max_tokens(self) -> int:
        return min(reader.backbone.max_tokens for reader in self.readers.values())


@dataclass
class RowReader:
    job: Job
    plan: Plan
    splitter: Splitter | None
    _seconds_a_row: float = 0.0

    def read(self, texts: Sequence[Text], title: str, least: int) -> RowFeatures:
        """Read the first `least` of `texts`, and as many more as the budget allows."""
        budget = self.job.settings.budget_seconds
        deadline = self.job.started + READING_SHARE * (budget or math.inf)
        step = BUDGET_STEP if budget else max(1, len(texts))
        chunks, done, started = [self.features([])], 0, time.monotonic()
        if not texts:
            return chunks[0]
        with self.job.progress.stage(title, len(texts)) as advance:
            while done < len(texts):
                if done >= least and time.monotonic() + step * self._seconds_a_row >= deadline:
                    break
                chunks.append(self.features(texts[done : done + step], advance))
                done = min(len(texts), done + step)
                self._seconds_a_row = (time.monotonic() - started) / done
        return {key: np.vstack([chunk[key] for chunk in chunks]) for key in chunks[0]}

    def piece_vectors(self, texts: Sequence[Text]) -> tuple[Pieces, np.ndarray]:
        """Return the texts' pieces, and their vectors from the first sentence encoder."""
        pieces = Pieces.of(texts, self.splitter)
        encoder = self.plan.readers[self.plan.lead].backbone
        return pieces, encoder.read(pieces.texts, ignore)["sentence"]

    def warn_of_long_rows(self, texts: Sequence[Text], limit: str) -> None:
        pieces, coverages = covered_pieces(texts, self.splitter, self._backbones)
        shortened = set(np.flatnonzero(pieces.cut_short).tolist())
        for coverage in coverages:
            cut = [row.shortened for row in coverage]
            shortened.update(pieces.rows[np.array(cut, dtype=bool)].tolist())
        if shortened:
            warn(f"Shortened {counted(len(shortened), 'row')} to {limit}.")

    def warn_if_over_budget(self) -> None:
        budget, spent = self.job.settings.budget_seconds, time.monotonic() - self.job.started
        if budget and spent > budget:
            warn(
                f"Fitting took {spent:.0f} s, over the budget of {budget:g} s: loading the models "
                "and reading any dev rows and two rows a class cannot be cut short. "
                f"{option('method', 'encoder')} is quicker."
            )

    @property
    def _backbones(self) -> list[Backbone]:
        return [reader.backbone for reader in self.plan.readers.values()]

    def pieces(self, texts: Sequence[Text]) -> Pieces:
        return covered_pieces(texts, self.splitter, self._backbones)[0]

    def features(self, texts: Sequence[Text], advance: ProgressCallback = ignore) -> RowFeatures:
        pieces, found = self.pieces(texts), RowFeatures()
        slowest = self.plan.slowest
        with rescaled(advance, len(texts)) as progress:
            for name, reader in self.plan.readers.items():
                shown = progress.over(len(pieces.texts)) if name == slowest else ignore
                features = reader.backbone.read(pieces.texts, shown)
                if reader.priors.keys() & COMPARISONS:
                    features |= comparisons(reader.backbone, pieces.texts)
                found |= {(name, feature): pieces.mean(rows) for feature, rows in features.items()}
        return found


def row_count(features: RowFeatures) -> int:
    return len(next(iter(features.values())))
