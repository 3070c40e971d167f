"""What a classifier asks of its networks, whichever library runs them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from autoseq._core.batching import Tokens
from autoseq._data.examples import Text
from autoseq._text.sentences import SentenceTokenizer

VIEWS = ("encoder", "decoder")


class Pass(Protocol):
    """One batch of rows, encoded once."""

    def scores(self, listed: np.ndarray | None = None) -> np.ndarray:
        """[rows, classes]: each phrase's log-probability, exact at least where `listed`."""

    def contenders(self, weight: float, offsets: np.ndarray, margin: float) -> np.ndarray:
        """`scores`, exact where `weight * score + offset` is within `margin` of the row's best."""

    def view(self, name: str) -> np.ndarray:
        """[rows, width]: the "encoder"'s mean state, or the "decoder"'s before it has spoken."""


class Engine(Protocol):
    exported: bool

    def batches(self, rows: Sequence[Tokens]) -> Iterator[list[int]]: ...

    def read(self, rows: Sequence[Tokens]) -> Pass: ...


class Embedder(Protocol):
    tokenizer: SentenceTokenizer

    def embed(self, texts: Sequence[Text]) -> np.ndarray: ...
