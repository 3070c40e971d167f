"""One pass of T5 over the rows, under one choice of phrases."""

from collections.abc import Sequence

import numpy as np

from autoseq._core.progress import Advance, ignore
from autoseq._data.examples import Text
from autoseq._engines.t5 import T5Engine
from autoseq._model.engine import VIEWS
from autoseq._t5.network import Network
from autoseq._text.instruction import with_options
from autoseq._text.prompt import Phrase, Prompt

# With more decoder nodes than this, only a shortlist of classes has its phrases scored.
FULLY_SCORED_NODES = 64
SHORTLIST = 6


class Reading:
    """T5's states and the phrases' scores, for as many of `texts` as were read."""

    def __init__(
        self, network: Network, question: Prompt, phrases: list[Phrase], texts: Sequence[Text]
    ) -> None:
        self.prompt = with_options(question, phrases)
        self.phrases = phrases
        self.engine = T5Engine(network, list(map(self.prompt.target, phrases)))
        self._texts = texts
        many = len(self.engine.tree) > FULLY_SCORED_NODES and len(phrases) > SHORTLIST
        self.shortlist = SHORTLIST if many else None
        self.views = {name: np.zeros((len(texts), network.shape.width), "f") for name in VIEWS}
        self._scores = np.zeros((len(texts), len(phrases)), "f")

    def read(self, rows: Sequence[int], advance: Advance, listed: np.ndarray | None = None) -> None:
        tokens = self.prompt.tokens([self._texts[row] for row in rows])
        nodes = 1 if self.shortlist and listed is None else len(self.engine.tree)
        for batch in self.engine.network.batches(tokens, nodes):
            places = [rows[index] for index in batch]
            reading = self.engine.read([tokens[index] for index in batch])
            if listed is not None or not self.shortlist:
                self._scores[places] = reading.scores(None if listed is None else listed[batch])
            for name, view in self.views.items():
                view[places] = reading.view(name)
            advance(len(batch))

    def scores(self, rows: list[int], listed: np.ndarray, advance: Advance = ignore) -> np.ndarray:
        """[rows, classes], valid where `listed`. A shortlist needs the heads, so a second pass."""
        if self.shortlist:
            self.read(rows, advance, listed)
        return self._scores[rows]
