"""Some texts' features, each read only when a head asks for it, and only once."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Rescaler, ignore
from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone, Features, Started
from autoseq._model.heads import LinearHead
from autoseq._model.pairs import COMPARISONS, comparisons
from autoseq._model.words import WORDS, hashed_words


class Reading:
    """`rows` are indices in the texts, in rising order."""

    def __init__(
        self,
        backbones: Mapping[str, Deferred[Backbone]],
        texts: Sequence[Text],
        progress: Mapping[str, Rescaler],
    ) -> None:
        """The backbones that have an entry in `progress` show theirs."""
        self._backbones, self._texts, self._progress = backbones, texts, progress
        self._values: dict[tuple[str, str], np.ndarray] = {}
        self._is_read: dict[tuple[str, str], np.ndarray] = {}
        # By backbone: the last rows that only its lower layers read, and their states.
        self._started: dict[str, tuple[np.ndarray, Started]] = {}

    def summed(self, heads: Iterable[LinearHead], rows: np.ndarray) -> np.ndarray:
        """[rows, outputs]: the sum of the heads' outputs."""
        # The deepest features go first, so that no network stops early only to start again.
        outputs = [
            head(self.feature(head.backbone, head.feature, rows))
            for head in sorted(heads, key=lambda head: self._is_early(head.backbone, head.feature))
        ]
        return finite(sum(outputs, np.zeros((len(rows), 1))))

    def feature(self, backbone: str, feature: str, rows: np.ndarray) -> np.ndarray:
        is_read = self._is_read.get((backbone, feature))
        missing = rows if is_read is None else rows[~is_read[rows]]
        if is_read is None or len(missing):
            for name, values in self._read(backbone, feature, missing).items():
                self._keep((backbone, name), missing, values)
        return self._values[backbone, feature][rows]

    def _read(self, name: str, feature: str, rows: np.ndarray) -> Features:
        texts = [self._texts[row] for row in rows]
        if name == WORDS:
            return {WORDS: hashed_words(texts)}
        backbone = self._backbones[name].get()
        if feature in COMPARISONS:
            return comparisons(backbone, texts)
        if self._is_early(name, feature):
            self._started[name] = rows, backbone.start(texts, ignore)
            return self._started[name][1].features
        advance = self._progress[name].over(len(rows)) if name in self._progress else ignore
        begun, started = self._started.pop(name, (rows, None))
        if started and np.isin(rows, begun).all():
            return started.finish(np.searchsorted(begun, rows).tolist(), advance)
        return backbone.read(texts, advance)

    def _is_early(self, backbone: str, feature: str) -> bool:
        return backbone != WORDS and feature in self._backbones[backbone].get().early_features

    def _keep(self, key: tuple[str, str], rows: np.ndarray, values: np.ndarray) -> None:
        if key not in self._values:
            self._values[key] = np.zeros((len(self._texts), values.shape[1]), values.dtype)
            self._is_read[key] = np.zeros(len(self._texts), dtype=bool)
        self._values[key][rows], self._is_read[key][rows] = values, True


def finite(scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores).all():
        raise AutoSeqError(
            "The model gave scores that are not finite numbers. Its weights may be damaged: "
            "copy the model folder again, or fit anew."
        )
    return scores
