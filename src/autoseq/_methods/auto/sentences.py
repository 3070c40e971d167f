"""The sentence encoder's view of the rows."""

from collections.abc import Sequence
from os import fspath

import numpy as np

from autoseq._core.hardware import Hardware
from autoseq._engines.sentence import load_sentence_encoder
from autoseq._methods.auto.folds import Folds
from autoseq._methods.auto.heads import Part, cross_validated
from autoseq._methods.job import Job
from autoseq._text.prompt import Phrase

# A few classes often differ in tone, which E5 reads better. Many differ in subject: MiniLM's field.
MANY_CLASSES = 8
FEW_CLASSES_MODEL = "intfloat/e5-small-v2"
MANY_CLASSES_MODEL = "sentence-transformers/all-MiniLM-L12-v2"


class SentenceView:
    """`meanings` has a phrase that says what each class is, or is empty."""

    def __init__(self, job: Job, hardware: Hardware, meanings: Sequence[Phrase]) -> None:
        many = len(job.train.classes) >= MANY_CLASSES
        default = MANY_CLASSES_MODEL if many else FEW_CLASSES_MODEL
        self.model_name = fspath(job.settings.sentence_model or default)
        with job.progress.stage(f"Loading {self.model_name}"):
            self.encoder = load_sentence_encoder(self.model_name, hardware)
        self._texts = job.rows.texts
        self._view = np.zeros((len(self._texts), self.encoder.network.width), "f")
        self._embedded: set[int] = set()
        # With few classes T5 makes full use of the phrases, and this head gains nothing from them.
        self._anchors = self.encoder.embed([(phrase.text,) for phrase in meanings if many])

    def read(self, rows: Sequence[int]) -> None:
        fresh = [row for row in rows if row not in self._embedded]
        self._view[fresh] = self.encoder.embed([self._texts[row] for row in fresh])
        self._embedded.update(fresh)

    def part(self, truth: np.ndarray, folds: Folds) -> Part:
        return cross_validated(self._view, truth, folds, self._anchors)
