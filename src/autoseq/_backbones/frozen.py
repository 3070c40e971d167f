"""A published network that is never tuned, so that it need read each text only once."""

import hashlib
import json
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from autoseq._backbones.cache import shared_cache
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone, Coverage, Features, Saved, Started, empty_features

# Rows between writes to the cache, and so the most that a kill can waste.
STEP_ROWS = 256
# Loaded networks that are kept for the next fit: T5's three graphs and tokenizer, and two encoders.
KEPT_NETWORKS = 6

Loaded = TypeVar("Loaded")
_NETWORKS = OrderedDict[tuple[str, ...], Any]()


def load_once(key: tuple[str, ...], load: Callable[[], Loaded]) -> Loaded:
    if shared_cache() is None:
        return load()
    _NETWORKS[key] = loaded = _NETWORKS.pop(key) if key in _NETWORKS else load()
    while len(_NETWORKS) > KEPT_NETWORKS:
        _NETWORKS.popitem(last=False)
    return loaded


class Frozen(Backbone):
    """`identity` must change whenever the weights do."""

    def __init__(self, backbone: Backbone, identity: str) -> None:
        self.backbone, self._identity = backbone, identity
        self.max_tokens, self.widths = backbone.max_tokens, backbone.widths
        self.early_features, self.early_cost = backbone.early_features, backbone.early_cost
        # What the texts asked for so far cost, when they were first read.
        self.seconds = 0.0

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        return self._through_cache(texts, list(self.widths), self.backbone.read, advance)

    def start(self, texts: Sequence[Text], advance: ProgressCallback) -> Started:
        if not self.early_features:
            return super().start(texts, advance)
        begun: list[tuple[Sequence[Text], Started]] = []

        def begin(new: Sequence[Text], advance: ProgressCallback) -> Features:
            begun.append((new, self.backbone.start(new, advance)))
            return begun[-1][1].features

        # In one step, so that one limit holds for all the states that are kept.
        early = self._through_cache(texts, self.early_features, begin, advance, max(1, len(texts)))
        places = {text: place for new, _ in begun for place, text in enumerate(new)}

        def resume(new: Sequence[Text], advance: ProgressCallback) -> Features:
            features = empty_features(self.widths, len(new))
            has_state = np.array([text in places for text in new])
            parts = [(~has_state, self.backbone.read([t for t in new if t not in places], advance))]
            if has_state.any():
                resumed = begun[0][1].finish([places[t] for t in new if t in places], advance)
                parts.append((has_state, resumed))
            for rows, found in parts:
                for name in features:
                    features[name][rows] = found[name]
            return features

        def finish(rows: Sequence[int], advance: ProgressCallback) -> Features:
            return self._through_cache([texts[r] for r in rows], list(self.widths), resume, advance)

        return Started(early, finish)

    def recipe(self, feature: str) -> object:
        return self.backbone.recipe(feature)

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.backbone.coverage(texts)

    def save(self, folder: Path) -> Saved:
        return self.backbone.save(folder)

    def exact(self) -> AbstractContextManager[None]:
        return self.backbone.exact()

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.backbone.export(folder, int8)

    def _through_cache(
        self,
        texts: Sequence[Text],
        names: Sequence[str],
        read: Callable[[Sequence[Text], ProgressCallback], Features],
        advance: ProgressCallback,
        step_rows: int | None = None,
    ) -> Features:
        """These features, with `read` for the texts that lack any."""
        keys, cache = self._keys(dict.fromkeys(texts), names), shared_cache()
        known = cache.get([key for row in keys.values() for key in row.values()]) if cache else {}
        new = [text for text, row in keys.items() if not all(key in known for key in row.values())]
        advance(len(texts) - len(new))
        new.sort(key=lambda text: sum(map(len, text)))  # batches of like length across the steps
        step_rows = step_rows or STEP_ROWS
        for start in range(0, len(new), step_rows):
            step, started = new[start : start + step_rows], time.perf_counter()
            found = read(step, advance)
            # An entry holds the seconds that its row took, and then the feature.
            seconds = np.array((time.perf_counter() - started) / len(step), "<f4").tobytes()
            entries = {
                key: seconds + found[name][row].astype("<f4").tobytes()
                for row, text in enumerate(step)
                for name, key in keys[text].items()
                if key not in known
            }
            known |= entries
            if cache:
                cache.put(entries)

        features = empty_features({name: self.widths[name] for name in names}, len(texts))
        for row, text in enumerate(texts):
            arrays = {name: np.frombuffer(known[key], "<f4") for name, key in keys[text].items()}
            for name, entry in arrays.items():
                features[name][row] = entry[1:]
            self.seconds += float(max(entry[0] for entry in arrays.values()))
        return features

    def _keys(self, texts: Iterable[Text], names: Sequence[str]) -> dict[Text, dict[str, bytes]]:
        # The name, since two features of a shallow network may have one recipe.
        recipes = {
            name: json.dumps([self._identity, name, self.recipe(name)]).encode() for name in names
        }
        spelled = {text: json.dumps(text).encode() for text in texts}
        return {
            text: {name: hashlib.sha256(recipes[name] + content).digest() for name in names}
            for text, content in spelled.items()
        }
