"""`auto` leaves its networks frozen, so runs with the same phrases can share their readings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoseq._core.batching import Tokens
from autoseq._model.classifier import Classifier
from autoseq._model.engine import VIEWS, Engine

# At about 6 KB each. Past this, the memory starts afresh.
MOST_ROWS = 50_000
_Row = dict[str, np.ndarray]
_READINGS: dict[tuple[object, ...], _Row] = {}


def remembering(model: Classifier) -> Classifier:
    """The same model, which reads no row that an earlier one like it has read."""
    if model.summary.method != "auto" or model.blend.shortlist:
        return model
    key = model.summary.base_model, tuple(map(model.prompt.target, model.phrases))
    return replace(model, engine=RememberingEngine(model.engine, key))


class RememberingEngine:
    exported = False

    def __init__(self, engine: Engine, key: tuple[object, ...]) -> None:
        self._engine, self._key = engine, key
        self.rows_reused = 0

    def batches(self, rows: Sequence[Tokens]) -> Iterator[list[int]]:
        return self._engine.batches(rows)

    def read(self, rows: Sequence[Tokens]) -> "_Remembered":
        if len(_READINGS) > MOST_ROWS:
            _READINGS.clear()
        keys = [(*self._key, tuple(row)) for row in rows]
        new = [place for place, key in enumerate(keys) if key not in _READINGS]
        self.rows_reused += len(rows) - len(new)
        if new:
            reading = self._engine.read([rows[place] for place in new])
            found = {"scores": reading.scores()} | {name: reading.view(name) for name in VIEWS}
            for index, place in enumerate(new):
                _READINGS[keys[place]] = {name: array[index] for name, array in found.items()}
        return _Remembered([_READINGS[key] for key in keys])


@dataclass(frozen=True)
class _Remembered:
    rows: list[_Row]

    def scores(self, listed: np.ndarray | None = None) -> np.ndarray:
        return self.view("scores")

    def contenders(self, weight: float, offsets: np.ndarray, margin: float) -> np.ndarray:
        return self.view("scores")

    def view(self, name: str) -> np.ndarray:
        return np.stack([row[name] for row in self.rows])
