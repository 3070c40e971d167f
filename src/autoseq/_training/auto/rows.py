"""Which rows a fit reads, and what it then knows of them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from autoseq._core.errors import counted, warn
from autoseq._data.examples import Text
from autoseq._learning.folds import DEV_ROWS, round_robin_by_class
from autoseq._model.centres import MIXED, Groups
from autoseq._model.novelty import MOST_EXAMPLES, NoveltyDetector
from autoseq._model.pieces import Pieces, Splitter, length_limit
from autoseq._training.auto.choice import with_best_encoders
from autoseq._training.auto.plan import Plan, RowFeatures, RowReader, row_count
from autoseq._training.auto.pool import usable_pool
from autoseq._training.job import Job

MOST_ROWS = {"fast": 2_000, "balanced": 20_000, "thorough": 20_000}


@dataclass(frozen=True)
class TrainingVectors:
    """The training rows as the first sentence encoder sees them."""

    backbone: str
    pieces: Pieces
    vectors: np.ndarray  # [pieces, width]
    groups: Groups

    def novelty(self, head: tuple[str, np.ndarray] | None = None) -> NoveltyDetector | None:
        return NoveltyDetector.fitting(
            self.backbone, "sentence", self.groups, self.vectors, self.pieces.rows, head
        )


@dataclass(frozen=True)
class ReadRows:
    reader: RowReader
    # The labelled rows that were read, as indices in the job's, and their features.
    rows: list[int]
    labelled: RowFeatures
    training_vectors: TrainingVectors
    pool_texts: list[Text]
    pool: RowFeatures
    notes: list[str]
    # By reader.
    seconds_a_row: dict[str, float]

    @property
    def plan(self) -> Plan:
        """Without any encoder that the held-out rows spoke against."""
        return self.reader.plan

    @property
    def length_limit(self) -> str:
        return length_limit(self.reader.splitter, self.plan.max_tokens)


def read_rows(job: Job, plan: Plan) -> ReadRows:
    splitter = None
    if len(job.train.fields.text_names) == 1:
        splitter = Splitter.fitting(job.train.texts or job.pool, plan.max_tokens)
    reader = RowReader(job, plan, splitter)
    rows, labelled = _read_labelled(job, reader)
    seconds_a_row = _seconds_a_row(plan, len(rows))
    plan, labelled = with_best_encoders(job, plan, rows, labelled)
    reader, limit = replace(reader, plan=plan), length_limit(splitter, plan.max_tokens)
    reader.warn_of_long_rows([job.rows.texts[row] for row in rows], limit)

    vectors = _training_vectors(job, reader, rows)
    pool_texts, notes = usable_pool(job, reader, vectors.novelty())
    pool = reader.read(pool_texts, "Reading the unlabelled rows", least=0 if rows else 1)
    if pool_rows := row_count(pool):
        notes.append(f"It also learnt from {counted(pool_rows, 'unlabelled row')}.")
    seconds_a_row = seconds_a_row or _seconds_a_row(plan, pool_rows)
    return ReadRows(
        reader, rows, labelled, vectors, pool_texts[:pool_rows], pool, notes, seconds_a_row
    )


def _read_labelled(job: Job, reader: RowReader) -> tuple[list[int], RowFeatures]:
    labels, train = job.rows.labels, range(len(job.train))
    dev = round_robin_by_class(range(len(train), len(labels)), labels, job.seed)[:DEV_ROWS]
    order = round_robin_by_class(train, labels, job.seed)[: MOST_ROWS[job.settings.preset]]
    least = len(dev) + sum(min(2, size) for size in Counter(job.train.labels).values())
    features = reader.read([job.rows.texts[row] for row in dev + order], "Reading the rows", least)
    rows = (dev + order)[: row_count(features)]
    if (used := len(rows) - len(dev)) < len(train):
        limit = "The budget" if used < len(order) else f"The preset {job.settings.preset!r}"
        warn(
            f"{limit} allowed {used:,} of the {counted(len(train), 'row')}, "
            "taken from each class in turn."
        )
    return rows, features


def _training_vectors(job: Job, reader: RowReader, rows: list[int]) -> TrainingVectors:
    training = [row for row in rows if row < len(job.train)][:MOST_EXAMPLES]
    pieces, vectors = reader.piece_vectors([job.rows.texts[row] for row in training])
    targets = job.task.targets(job.rows)[training]
    classes = np.where(targets.any(1), targets.argmax(1), MIXED)
    groups = Groups.of(pieces.mean(vectors), classes)
    return TrainingVectors(reader.plan.lead, pieces, vectors, groups)


def _seconds_a_row(plan: Plan, rows: int) -> dict[str, float]:
    """By reader, given that each has read this many rows and no others."""
    return {name: reader.backbone.seconds / rows for name, reader in plan.readers.items() if rows}
