"""Notice the rows of a table that are of a kind that the model has no class for."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import option, warn
from autoseq._core.progress import Progress, ProgressCallback, ignore, rescaled
from autoseq._data.examples import Text
from autoseq._data.sampling import sample
from autoseq._learning.ridge import Ridge
from autoseq._model.backbone import (
    UNREADABLE,
    Backbone,
    Coverage,
    Features,
    Saved,
    Started,
    unit_length,
)
from autoseq._model.heads import Linear
from autoseq._model.model import CHUNK_ROWS, Model
from autoseq._model.pieces import MOST_BYTES, Pieces
from autoseq._model.row_vectors import row_vectors
from autoseq._model.words import hashed_words
from autoseq._trust.new_kinds import LEAST_MEMBERS, NewKinds, find_new_kinds

# A larger table is sampled, and one of long texts gives fewer rows.
SAMPLED_ROWS, SAMPLED_BYTES, LEAST_SAMPLED_ROWS = 1500, 500_000, 200
# Reading every row of a longer table would undo the cascade's gain. So cheap features first rule
# out most rows. Each also misses this share of the new kinds' rows, mostly the borderline ones.
SCREENED_ROWS, MISSED = 3000, 0.04

CheapFeatures = Callable[[Sequence[Text]], np.ndarray]


@dataclass(frozen=True)
class Noticed:
    model: Model
    kinds: NewKinds
    # The sample's distinct texts, their centred vectors, and the kind of each or -1.
    texts: list[Text]
    vectors: np.ndarray
    groups: np.ndarray
    shares: np.ndarray  # [kinds]

    def contains(self, texts: Sequence[Text], among: np.ndarray) -> np.ndarray:
        """Return which of the texts are of a new kind. Only those `among` are looked at."""
        found, rows = np.zeros(len(texts), dtype=bool), np.flatnonzero(among)
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[start : start + CHUNK_ROWS]
            for features, screen in self._screens if len(texts) > SCREENED_ROWS else ():
                if len(chunk):
                    chunk = chunk[screen(features([texts[row] for row in chunk]))[:, 0] >= 0]
            if len(chunk):
                vectors = _vectors(self.model, [texts[row] for row in chunk])
                found[chunk] = self.kinds.of(vectors) >= 0
        return found

    @cached_property
    def _screens(self) -> list[tuple[CheapFeatures, Linear]]:
        """Heads whose output is under zero for a row that is plainly of no new kind."""
        encoder, screens = sentence_encoder(self.model), []
        cheap: list[CheapFeatures] = [hashed_words]
        if early := encoder.early_features:
            cheap.append(lambda texts: encoder.start(texts, ignore).features[early[0]])
        depths = self.kinds.depths(self.vectors).max(1, keepdims=True)
        for features in cheap:
            ridge = Ridge({"": features(self.texts)})
            ridge.choose_penalty(depths)
            floor = np.quantile(ridge.left_out(depths)[self.groups >= 0], MISSED)
            (head,) = ridge.fit(depths).values()
            screens.append((features, Linear(head.weight, head.bias - floor)))
        return screens

    def in_words(self) -> str:
        count, share = len(self.shares), max(0.01, self.shares.sum())
        kinds = "a new kind" if count == 1 else f"{count} new kinds"
        return f"About {share:.0%} of the rows are of {kinds} that the model has no class for."

    def warn(self) -> None:
        warn(
            f"{self.in_words()} Their predictions are probably wrong, and are never accepted. "
            f"To see them, run discover with {option('model')}."
        )


def notice_new_kinds(model: Model, texts: Iterable[Text], progress: Progress) -> Noticed | None:
    """Compare a sample of the texts with the rows that the model was fitted on."""
    if model.reference is None:
        return None
    rows = sample(texts, SAMPLED_ROWS, 0)
    sizes = np.cumsum([min(MOST_BYTES, len("".join(text).encode())) for text in rows])
    repeats = Counter(rows[: max(LEAST_SAMPLED_ROWS, int((sizes <= SAMPLED_BYTES).sum()))])
    if len(repeats) < LEAST_MEMBERS:
        return None
    coverage = zip(repeats, sentence_encoder(model).coverage(list(repeats)), strict=True)
    distinct = [text for text, covered in coverage if covered.unknown_share <= UNREADABLE]
    if len(distinct) < LEAST_MEMBERS:
        return None
    with progress.stage("Looking for new kinds of row", len(distinct)) as advance:
        vectors = _vectors(model, distinct, advance)
        kinds = find_new_kinds(model.reference, vectors)
        # The labelled rows may have to be read, so only a finding is worth comparing with them.
        if kinds and (labelled := row_vectors(model)):
            kinds = find_new_kinds(model.reference, vectors, labelled.vectors.astype(np.float32))
    if kinds is None:
        return None
    groups, weights = kinds.of(vectors), [repeats[text] for text in distinct]
    # A kind can lose all its rows to a later one that lies closer to them.
    kept, groups = np.unique(np.append(groups, -1), return_inverse=True)
    shares = np.bincount(groups[:-1], weights, len(kept))[1:] / repeats.total()
    centred = model.reference.centred(vectors)
    return Noticed(model, kinds, distinct, centred, groups[:-1] - 1, shares)


def sentence_encoder(model: Model) -> Backbone:
    assert model.reference is not None
    return model.backbones[model.reference.backbone].get()


def remembering(model: Model) -> Model:
    """Return a copy that will not read again the rows that `notice_new_kinds` has read."""
    if model.reference is None:
        return model
    encoder = Deferred[Backbone](lambda: _Remembering(sentence_encoder(model)))
    return replace(model, backbones={**model.backbones, model.reference.backbone: encoder})


def _vectors(model: Model, texts: Sequence[Text], advance: ProgressCallback = ignore) -> np.ndarray:
    pieces = Pieces.of(texts, model.splitter)
    with rescaled(advance, len(texts)) as progress:
        features = sentence_encoder(model).read(pieces.texts, progress.over(len(pieces.texts)))
    return unit_length(pieces.mean(features["sentence"]))


class _Remembering(Backbone):
    """Keeps the features of the first texts that it is asked for."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self.max_tokens, self.widths = backbone.max_tokens, backbone.widths
        self.early_features, self.early_cost = backbone.early_features, backbone.early_cost
        self._first: Mapping[Text, Features] = {}

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        new = [text for text in texts if text not in self._first]
        advance(len(texts) - len(new))
        features = self._backbone.read(new, advance) if new or not texts else {}
        rows = {
            text: {name: values[row] for name, values in features.items()}
            for row, text in enumerate(new)
        }
        self._first = self._first or rows
        if len(new) == len(texts):
            return features
        found = [rows.get(text) or self._first[text] for text in texts]
        return {name: np.array([row[name] for row in found]) for name in self.widths}

    def start(self, texts: Sequence[Text], advance: ProgressCallback) -> Started:
        if all(text in self._first for text in texts):
            return replace(super().start(texts, advance), features=self.read(texts, advance))
        return self._backbone.start(texts, advance)

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return self._backbone.coverage(texts)

    def save(self, folder: Path) -> Saved:
        return self._backbone.save(folder)
