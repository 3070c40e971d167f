"""One pass of T5 over the rows, under one choice of phrases."""

from collections.abc import Sequence

import torch
from torch import Tensor

from autoseq._core.progress import Advance, ignore
from autoseq._data.examples import Text
from autoseq._t5.network import Network
from autoseq._t5.scoring import Scorer
from autoseq._t5.tree import Tree
from autoseq._text.instruction import with_options
from autoseq._text.prompt import Phrase, Prompt

# With more decoder nodes than this, only a shortlist of classes has its phrases scored.
FULLY_SCORED_NODES = 64
SHORTLIST = 6


class Reading:
    """The decoder's first state and the phrases' scores, for as many of `texts` as were read."""

    def __init__(
        self, network: Network, question: Prompt, phrases: list[Phrase], texts: Sequence[Text]
    ) -> None:
        self.prompt = with_options(question, phrases)
        self.phrases = phrases
        self._network, self._texts = network, texts
        self._tree = Tree(map(self.prompt.target, phrases))
        many = len(self._tree) > FULLY_SCORED_NODES and len(phrases) > SHORTLIST
        self.shortlist = SHORTLIST if many else None
        self.states = torch.empty(len(texts), network.shape.width)
        self._scores = torch.zeros(len(texts), len(phrases))

    @torch.no_grad()
    def read(self, rows: Sequence[int], advance: Advance, listed: Tensor | None = None) -> None:
        network, tokens = self._network, self.prompt.tokens([self._texts[row] for row in rows])
        nodes = 1 if self.shortlist and listed is None else len(self._tree)
        for batch in network.batches(tokens, nodes):
            places = [rows[index] for index in batch]
            scorer = Scorer(network, network.encode([tokens[index] for index in batch]), self._tree)
            if listed is not None:
                self._scores[places] = scorer.complete(listed[batch].to(network.device)).cpu()
            elif not self.shortlist:
                self._scores[places] = scorer.complete().cpu()
            self.states[places] = scorer.first_states().cpu()
            advance(len(batch))

    def scores(self, rows: Sequence[int], listed: Tensor, advance: Advance = ignore) -> Tensor:
        """[rows, classes], valid where `listed`. A shortlist needs the heads, so a second pass."""
        if self.shortlist:
            self.read(rows, advance, listed)
        return self._scores[list(rows)]
