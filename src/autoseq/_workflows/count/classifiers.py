"""Where a count's model comes from: it is given, or learnt from the table as `fill` would."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from autoseq._core.errors import AutoSeqError, option
from autoseq._core.progress import Progress
from autoseq._data.examples import Codebook, Examples, Fields, Label
from autoseq._data.files import read_training
from autoseq._data.sampling import distinct_sample
from autoseq._model.model import Model, only_classifiers
from autoseq._training.fitting import fit_model
from autoseq._training.methods import METHODS
from autoseq._training.settings import Settings
from autoseq._workflows.count.tables import CountedRows, Scheme
from autoseq._workflows.fit import TrainingTables, plan_with_rows, what_was_read

# A model has learnt from the checks if it knows more of them than copies would explain.
MOST_KNOWN_CHECKS = 0.25


class Classifier(Scheme, Protocol):
    def model_for(self, table: CountedRows, is_withheld: np.ndarray) -> Model:
        """If it is yet to be fitted, it does not learn from the withheld rows."""

    def has_learnt_from(self, table: CountedRows, checks: np.ndarray, in_frame: np.ndarray) -> bool:
        """Whether its answers to these rows may be better than to others."""


@dataclass(frozen=True)
class GivenModel:
    model: Model

    def __post_init__(self) -> None:
        only_classifiers(self.model.task, "Counting")

    @property
    def fields(self) -> Fields:
        return self.model.fields

    @property
    def classes(self) -> list[Label]:
        return self.model.classes

    @property
    def several_labels(self) -> bool:
        return self.model.task.several_labels

    def model_for(self, table: CountedRows, is_withheld: np.ndarray) -> Model:
        return self.model

    def has_learnt_from(self, table: CountedRows, checks: np.ndarray, in_frame: np.ndarray) -> bool:
        if self.model.digests is None:
            labelled_before = (table.mask(table.labels) & ~in_frame).sum()
            return bool(self.model.summary.training_rows > labelled_before)
        known = [self.model.was_labelled(table.texts[row]) for row in checks]
        return bool(np.mean(known) > MOST_KNOWN_CHECKS)


@dataclass(frozen=True)
class TableLearner:
    tables: TrainingTables
    settings: Settings
    progress: Progress

    @property
    def fields(self) -> Fields:
        return self._examples.fields

    @property
    def classes(self) -> list[Label]:
        return self._examples.classes

    @property
    def several_labels(self) -> bool:
        return self._examples.several_labels

    def model_for(self, table: CountedRows, is_withheld: np.ndarray) -> Model:
        withheld = {table.numbers[row] for row in np.flatnonzero(is_withheld)}
        train, codebook = _without(self._examples, withheld), self._codebook
        seen = {c for t in train.targets for c in (t if train.several_labels else [t])}
        if codebook is None and withheld and len(seen) < len(train.classes):
            # A class that only the withheld rows have is known by its name, as a codebook's is.
            codebook = Codebook(train.classes, {})
        job = plan_with_rows(self.tables, train, codebook, self.settings, self.progress)
        self.progress.note(what_was_read(self._examples))
        if withheld and self.tables.use_pool and METHODS[self.settings.method].frozen:
            # The withheld rows are as likely to be in the pool as the rows that they stand for.
            learnt = set(train.texts)
            texts = [text for text in (*table.texts, *job.pool) if text not in learnt]
            job = replace(job, pool=distinct_sample(texts, job.settings.most_pool_rows, job.seed))
        return fit_model(job)

    def has_learnt_from(self, table: CountedRows, checks: np.ndarray, in_frame: np.ndarray) -> bool:
        return False

    @cached_property
    def _codebook(self) -> Codebook | None:
        return self.tables.read_codebook()

    @cached_property
    def _examples(self) -> Examples:
        examples = read_training(self.tables.train, self.tables.regression, self._codebook)
        if examples.span:
            raise AutoSeqError(
                f"Counting needs classes, and the labels of {self.tables.train.path} are numbers "
                f"on a scale. Name a column of classes with {option('label')}."
            )
        return examples


def _without(examples: Examples, numbers: set[int]) -> Examples:
    kept = [index for index, number in enumerate(examples.row_numbers) if number not in numbers]
    moved: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
    return replace(
        examples,
        texts=[examples.texts[index] for index in kept],
        targets=[examples.targets[index] for index in kept],
        numbers=[examples.row_numbers[index] for index in kept],
        selections=examples.selections and [examples.selections[index] for index in kept],
        checks=[check._replace(example=moved.get(check.example)) for check in examples.checks],
    )
