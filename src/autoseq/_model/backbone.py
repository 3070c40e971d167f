"""What a model asks of a network, whichever library runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text

# By name, each [rows, width]. States have unit length, and "phrases" holds log-probabilities.
Features = dict[str, np.ndarray]
# A text is unreadable, or its answer impaired, when a vocabulary cannot spell this share of it.
UNREADABLE, IMPAIRED = 0.5, 0.1


@dataclass(frozen=True)
class Coverage:
    """How much of a text a backbone takes in."""

    shortened: bool
    # Of its characters, those that the vocabulary cannot spell.
    unknown_share: float


@dataclass(frozen=True)
class Saved:
    """What a backbone needs, beside its files, to be loaded again."""

    kind: str  # its key in the registry
    settings: dict[str, Any]


@dataclass(frozen=True)
class PhraseQuery:
    """Which scores must be exact: those `listed`, or else those that could change an answer."""

    weight: float
    offsets: np.ndarray  # [classes]: a logit is weight * score + offset
    margin: float  # how far behind the best logit a class still matters
    listed: np.ndarray | None = None  # [rows, classes]


@dataclass(frozen=True)
class Started:
    """Rows that a network's lower layers have read, and that its other layers can go on with."""

    # The backbone's `early_features`, for every row.
    features: Features
    # Given some of the rows' indices, returns all that `read` gives for those rows.
    finish: Callable[[Sequence[int], ProgressCallback], Features]


class Files(Protocol):
    """A stored backbone's files, under the names that it gave them."""

    @property
    def names(self) -> Collection[str]: ...

    def reading(self, name: str) -> AbstractContextManager[Path]:
        """The file, checked. Whatever goes wrong in the block is blamed on it."""


class Backbone(ABC):
    """Turns texts into features. It owns its tokenizer, truncation, batching and files."""

    max_tokens: int
    # The features that `read` gives.
    widths: Mapping[str, int]
    # Those of them that `start` gives, and the share of a whole read's time that it takes.
    early_features: tuple[str, ...] = ()
    early_cost = 0.0

    @abstractmethod
    def coverage(self, texts: Sequence[Text]) -> list[Coverage]: ...

    @abstractmethod
    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features: ...

    @abstractmethod
    def save(self, folder: Path) -> Saved: ...

    def start(self, texts: Sequence[Text], advance: ProgressCallback) -> Started:
        """Read the lower layers alone. A network that cannot stop early has no early features."""
        return Started({}, lambda rows, advance: self.read([texts[row] for row in rows], advance))

    def exact(self) -> AbstractContextManager[None]:
        """In the block it computes in float32 on the CPU, as `export` needs and its copy does."""
        return nullcontext()

    def export(self, folder: Path, int8: bool) -> Saved:
        """Save a backbone that gives the same features on onnxruntime. One in 8 bits stays so."""
        raise AutoSeqError("This model's network cannot be exported. Use the model as it is.")

    def score_phrases(
        self, texts: Sequence[Text], query: PhraseQuery, advance: ProgressCallback
    ) -> np.ndarray:
        """[rows, classes]: exact where the query asks, and an upper bound elsewhere."""
        raise AutoSeqError("This model's network cannot score phrases. Fit anew.")

    def recipe(self, feature: str) -> object:
        """Whatever decides a feature's values, apart from the weights and the text."""
        return feature


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def empty_features(widths: Mapping[str, int], rows: int) -> Features:
    return {name: np.zeros((rows, width), np.float32) for name, width in widths.items()}
