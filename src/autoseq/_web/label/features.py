"""What one plan's networks have read of the table so far."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.backbone import UNREADABLE, unit_length
from autoseq._model.pieces import Splitter
from autoseq._training.auto.plan import Plan, RowFeatures, RowReader
from autoseq._training.job import Job


class TableFeatures:
    def __init__(self, job: Job, plan: Plan, wanted: list[Text], step_rows: int) -> None:
        self.plan, self.wanted, self.step_rows = plan, wanted, step_rows
        self.indices: dict[Text, int] = {}
        self.unreadable: set[Text] = set()
        splitter = None
        if len(job.train.fields.text_names) == 1:
            splitter = Splitter.fitting(wanted, plan.max_tokens)
        self._reader = RowReader(job, plan, splitter)
        self._features = self.read([])

    def reads_as(self, plan: Plan) -> bool:
        """Whether that plan's features would be these. T5's depend on the classes."""
        return _recipes(plan) == _recipes(self.plan)

    def unread(self, texts: Iterable[Text]) -> list[Text]:
        """As many as make one step."""
        return list(islice((text for text in texts if text not in self.indices), self.step_rows))

    def add(self, texts: Sequence[Text]) -> None:
        if not texts:
            return
        found, first = self.read(texts), self.plan.readers[self.plan.judge]
        for text, coverage in zip(texts, first.backbone.coverage(texts), strict=True):
            if coverage.unknown_share > UNREADABLE:
                self.unreadable.add(text)
        self._features = {
            key: np.vstack([rows, found[key]]) for key, rows in self._features.items()
        }
        self.indices |= {text: index for index, text in enumerate(texts, len(self.indices))}

    def of(self, texts: Sequence[Text]) -> RowFeatures:
        indices = [self.indices[text] for text in texts]
        return {key: rows[indices] for key, rows in self._features.items()}

    def directions(self, texts: Sequence[Text]) -> np.ndarray:
        return unit_length(self._features[self._lead][[self.indices[text] for text in texts]])

    def nearest(self, text: Text) -> list[Text]:
        """The rows that have been read, from the most like that text to the least."""
        similarity = unit_length(self._features[self._lead]) @ self.read([text])[self._lead][0]
        texts = list(self.indices)
        return [texts[index] for index in np.argsort(-similarity)]

    @property
    def _lead(self) -> tuple[str, str]:
        return self.plan.sentence_readers[0], "sentence"

    def read(self, texts: Sequence[Text]) -> RowFeatures:
        """Of any texts, which are not kept."""
        return self._reader.read(texts, "Reading the rows", len(texts))


def _recipes(plan: Plan) -> list[object]:
    return [
        (name, reader.source, feature, reader.backbone.recipe(feature))
        for name, reader in plan.readers.items()
        for feature in reader.backbone.widths
    ]
