"""A fitted classifier: texts in, probabilities out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from autoseq._core.progress import Advance, ignore
from autoseq._data.examples import Fields, Label, Text
from autoseq._model.blend import Blend, phrase_evidence, shortlisted
from autoseq._model.sentence import SentenceEncoder
from autoseq._model.summary import HeldOut, Summary
from autoseq._t5.network import Network
from autoseq._t5.scoring import Scorer
from autoseq._t5.tree import Tree
from autoseq._text.checks import UNREADABLE, TextTally
from autoseq._text.prompt import Phrase, Prompt

# Rows are sorted by length within a chunk, so memory does not grow with the table.
CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Classifier:
    fields: Fields
    classes: list[Label]
    prompt: Prompt
    phrases: list[Phrase]
    network: Network
    blend: Blend
    summary: Summary
    held_out: HeldOut
    sentence_encoder: SentenceEncoder | None = None

    @cached_property
    def tree(self) -> Tree:
        return Tree(map(self.prompt.target, self.phrases))

    @property
    def phrase_by_class(self) -> dict[Label, str]:
        return {name: phrase.text for name, phrase in zip(self.classes, self.phrases, strict=True)}

    def probabilities(self, texts: Sequence[Text], advance: Advance = ignore) -> np.ndarray:
        """[rows, classes], with one warning for rows that could not be read whole."""
        tally = TextTally(self.prompt.max_tokens)
        result = np.empty((len(texts), len(self.classes)))
        for start in range(0, len(texts), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            result[chunk] = self.chunk_probabilities(texts[chunk], tally, advance)
        tally.report()
        return result

    def chunk_probabilities(
        self, texts: Sequence[Text], tally: TextTally, advance: Advance
    ) -> np.ndarray:
        parts = self.parts(texts, tally, advance)
        return torch.stack(list(parts.values())).double().sum(0).softmax(1).numpy()

    @torch.no_grad()
    def parts(self, texts: Sequence[Text], tally: TextTally, advance: Advance) -> dict[str, Tensor]:
        """What each kind of evidence adds to the logits, as [rows, classes]."""
        rows = [self.prompt.encode(text) for text in texts]
        tally.add(rows)
        names = ["prior", "phrases", *self.blend.heads]
        parts = {name: torch.zeros(len(rows), len(self.classes)) for name in names}
        readable = [place for place, row in enumerate(rows) if row.unknown_share <= UNREADABLE]
        advance(len(rows) - len(readable))
        for batch in self.network.batches([rows[i].tokens for i in readable], len(self.tree)):
            places = [readable[index] for index in batch]
            found = self._batch_parts([texts[i] for i in places], [rows[i].tokens for i in places])
            for name, logits in found.items():
                parts[name][places] = logits
            advance(len(batch))
        return parts

    def _batch_parts(self, texts: list[Text], tokens: list[list[int]]) -> dict[str, Tensor]:
        blend, device = self.blend, self.network.device
        scorer = Scorer(self.network, self.network.encode(tokens), self.tree)
        parts = {"prior": blend.log_prior.expand(len(texts), -1)}
        if self.sentence_encoder is None:
            offsets = blend.log_prior - blend.phrase_weight * blend.centres
            scores = scorer.contenders(blend.phrase_weight, offsets.to(device)).cpu()
            return parts | {"phrases": blend.phrase_weight * (scores - blend.centres)}
        if blend.shortlist is None:
            scorer.complete()  # gives the first states in the same pass
        parts["decoder"] = blend.heads["decoder"](scorer.first_states().cpu())
        parts["sentence"] = blend.heads["sentence"](self.sentence_encoder.embed(texts))
        listed = shortlisted(torch.stack(list(parts.values())).sum(0), blend.shortlist)
        evidence = phrase_evidence(scorer.complete(listed.to(device)).cpu(), blend.centres, listed)
        return parts | {"phrases": blend.phrase_weight * evidence}
