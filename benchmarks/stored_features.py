"""A task's rows, read once by the default networks, so that thousands of fits need no network."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from autoseq._backbones.reader import Role
from autoseq._core.progress import Progress
from autoseq._data.examples import Examples, Fields, Text, known_examples, multi_label_examples
from autoseq._learning.recipe import RECIPE, Recipe
from autoseq._training.auto.classes import meanings
from autoseq._training.auto.lesson import Lesson, learn_from_features
from autoseq._training.auto.plan import Plan, RowFeatures, RowReader
from autoseq._training.job import Job, plan_job
from autoseq._training.settings import Settings
from samples import rows_of

ROWS, ROWS_WITHOUT_T5 = 1200, 3000
FIELDS = Fields(("text",))
NO_ANSWER = "no answer"
NO_ANSWERS = ["N/A", "none", "No comment", "nothing", "Don't know", "n.a.", "Nothing to add"]
NEAR_COPIES = 40
T5_PRIORS = {"encoder": RECIPE.t5_encoder_prior, "decoder": RECIPE.t5_decoder_prior}


@dataclass(frozen=True)
class StoredTask:
    """The task's `size` rows, then `NO_ANSWERS`, then near copies of its shortest row."""

    name: str
    size: int
    texts: list[Text]
    labels: list[Any]
    features: RowFeatures
    # The sentence vector of each class's name.
    name_vectors: dict[str, np.ndarray]

    @property
    def no_answers(self) -> range:
        return range(self.size, self.size + len(NO_ANSWERS))

    @property
    def near_copies(self) -> range:
        return range(self.size + len(NO_ANSWERS), len(self.texts))

    def examples(self, rows: Sequence[int], labels: Sequence[Any] | None = None) -> Examples:
        labels = [self.labels[row] for row in rows] if labels is None else labels
        return _examples([self.texts[row] for row in rows], list(labels))

    def read(self, rows: Sequence[int]) -> RowFeatures:
        return {key: found[list(rows)] for key, found in self.features.items()}

    def learn(
        self,
        train: Examples,
        rows: Sequence[int],
        pool: Sequence[int],
        recipe: Recipe = RECIPE,
        quick: bool = False,
    ) -> Lesson:
        """Fit the default's heads on `train`, which has the texts of these `rows`."""
        job = _job(train, Settings(recipe=recipe), [self.texts[row] for row in pool])
        features = self.read(rows), self.read(pool)
        return learn_from_features(job, self._plan(), range(len(rows)), *features, quick=quick)

    def _plan(self) -> Plan:
        def read(texts: list[Text], _: object) -> dict[str, np.ndarray]:
            return {"sentence": np.array([self.name_vectors[text] for (text,) in texts])}

        encoder = SimpleNamespace(
            role=Role.SENTENCE_ENCODER,
            priors={"sentence": 1.0},
            multilingual=False,
            backbone=SimpleNamespace(read=read),
        )
        t5 = SimpleNamespace(role=Role.PROMPTED, priors=T5_PRIORS, multilingual=False)
        readers: Any = {name: t5 if name == "t5" else encoder for name, _ in self.features}
        return Plan(readers, [], [])


def stored_task(data: Path, work: Path, task: str) -> StoredTask:
    """`TASK:encoder` leaves T5 out. The features are kept in `work`."""
    name, _, method = task.partition(":")
    words, labels = rows_of(data / name, "train", ROWS_WITHOUT_T5 if method else ROWS)
    if isinstance(labels[0], list):
        words, labels = words[:ROWS], labels[:ROWS]
    size, shortest = len(words), min((w for w in words if len(w) > 40), key=len)
    no_answer = [] if isinstance(labels[0], list) else NO_ANSWER
    labels += [no_answer] * len(NO_ANSWERS) + [labels[words.index(shortest)]] * NEAR_COPIES
    words += NO_ANSWERS + [f"{shortest} (ref {4100 + 37 * n})" for n in range(NEAR_COPIES)]
    texts = [(text,) for text in words]
    names = meanings(_job(_examples(texts, labels), Settings()))
    if not (file := work / f"{name}.npz").exists():
        print(f"Reading {name}", file=sys.stderr, flush=True)
        work.mkdir(parents=True, exist_ok=True)
        job = _job(_examples(texts[:size], labels[:size]), Settings(method or "auto"))
        with warnings.catch_warnings(action="ignore"):
            np.savez(file.with_suffix(".partial.npz"), **_read(job, texts, names))
        file.with_suffix(".partial.npz").replace(file)
    arrays = dict(np.load(file))
    vectors = dict(zip(names, arrays.pop("names"), strict=True))
    features = {(key.split("/")[0], key.split("/")[1]): found for key, found in arrays.items()}
    return StoredTask(name, size, texts, labels, features, vectors)


def _read(job: Job, texts: list[Text], names: list[str]) -> dict[str, Any]:
    from autoseq._training.auto import networks, sentences

    plan = networks.plan(job) if job.settings.method == "auto" else sentences.plan(job)
    lead = plan.sentence_readers[0]
    readers = {name: reader for name, reader in plan.readers.items() if name in ("t5", lead)}
    reader = RowReader(job, replace(plan, readers=readers), None)
    found = {"/".join(key): rows for key, rows in reader.read(texts, "", len(texts)).items()}
    found.pop("t5/phrases", None)
    return found | {"names": reader.piece_vectors([(name,) for name in names])[1]}


def _examples(texts: list[Text], labels: list[Any]) -> Examples:
    if not isinstance(labels[0], list):
        return known_examples(FIELDS, texts, labels, sorted(set(labels)))
    classes = sorted({label for row in labels for label in row})
    return multi_label_examples(FIELDS, texts, classes, (map(classes.index, r) for r in labels))


def _job(train: Examples, settings: Settings, pool: Sequence[Text] = ()) -> Job:
    return plan_job(settings, train, None, Progress(), pool)
