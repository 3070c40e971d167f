"""A published network that is never tuned, so that it need read each text only once."""

import hashlib
import json
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from autoseq._backbones.cache import shared_cache
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone, Coverage, Features, Saved, empty_features

# Rows between writes to the cache, and so the most that a kill can waste.
STEP_ROWS = 256
# Loaded networks that are kept for the next fit: a T5, its tokenizer and two sentence encoders.
KEPT_NETWORKS = 4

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
        # What the texts asked for so far cost, when they were first read.
        self.seconds = 0.0

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        distinct = list(dict.fromkeys(texts))
        keys = {text: self._keys(text) for text in distinct}
        cache = shared_cache()
        known = cache.get([key for own in keys.values() for key in own.values()]) if cache else {}
        new = [text for text in distinct if not all(key in known for key in keys[text].values())]
        advance(len(texts) - len(new))
        new.sort(key=lambda text: sum(map(len, text)))  # batches of like length across the steps
        for start in range(0, len(new), STEP_ROWS):
            entries = self._read_new(new[start : start + STEP_ROWS], keys, advance)
            known |= entries
            if cache:
                cache.put(entries)

        features = empty_features(self.widths, len(texts))
        for row, text in enumerate(texts):
            for name, key in keys[text].items():
                entry = np.frombuffer(known[key], dtype="<f4")
                features[name][row] = entry[1:]
            self.seconds += float(entry[0])
        return features

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self.backbone.coverage(texts)

    def save(self, folder: Path) -> Saved:
        return self.backbone.save(folder)

    def exact(self) -> AbstractContextManager[None]:
        return self.backbone.exact()

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.backbone.export(folder, int8)

    def _read_new(
        self, texts: list[Text], keys: dict[Text, dict[str, bytes]], advance: ProgressCallback
    ) -> dict[bytes, bytes]:
        """An entry holds the seconds that its row took, and then the feature."""
        started = time.perf_counter()
        features = self.backbone.read(texts, advance)
        seconds = (time.perf_counter() - started) / len(texts)
        return {
            key: np.append(seconds, features[name][row]).astype("<f4").tobytes()
            for row, text in enumerate(texts)
            for name, key in keys[text].items()
        }

    def _keys(self, text: Text) -> dict[str, bytes]:
        def key(feature: str) -> bytes:
            content = json.dumps([self._identity, self.backbone.recipe(feature), text])
            return hashlib.sha256(content.encode()).digest()

        return {feature: key(feature) for feature in self.widths}
