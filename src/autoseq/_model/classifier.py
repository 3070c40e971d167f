"""A fitted classifier: texts in, probabilities out. A regressor is one with two poles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Advance, ignore
from autoseq._core.pruning import SMALL_TREE, settled
from autoseq._data.examples import Fields, Label, Span, Text
from autoseq._model.blend import Blend, phrase_evidence, shortlisted, softmax
from autoseq._model.engine import Embedder, Engine
from autoseq._model.summary import HeldOut, KeptRows, Summary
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
    engine: Engine
    blend: Blend
    summary: Summary
    held_out: HeldOut
    embedder: Embedder | None = None
    # For regression: the values at the two poles.
    span: Span | None = None
    kept: KeptRows | None = None

    @property
    def phrase_by_class(self) -> dict[Label, str]:
        return {name: phrase.text for name, phrase in zip(self.classes, self.phrases, strict=True)}

    def values(self, probabilities: np.ndarray) -> np.ndarray:
        """A regressor's predictions."""
        if self.span is None:
            raise TypeError("A classifier has no values.")
        low, high = self.span.low, self.span.high
        return np.clip(low + (high - low) * probabilities[:, 1], low, high)

    def answers(self, probabilities: np.ndarray) -> list[tuple[Label, float | None]]:
        """Each row's label and confidence, or its value and None."""
        if self.span:
            return [(value, None) for value in self.values(probabilities).tolist()]
        return [(self.classes[row.argmax()], round(float(row.max()), 6)) for row in probabilities]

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
        self, texts: Sequence[Text], tally: TextTally, advance: Advance = ignore
    ) -> np.ndarray:
        logits = np.sum(list(self.parts(texts, tally, advance).values()), 0)
        if not np.isfinite(logits).all():
            raise AutoSeqError(
                "The model gave scores that are not finite numbers. Its weights may be damaged: "
                "copy the model folder again, or fit anew."
            )
        nodes = sum(len(self.prompt.target(phrase)) for phrase in self.phrases)
        return softmax(settled(logits) if nodes >= SMALL_TREE and not self.blend.heads else logits)

    def parts(
        self, texts: Sequence[Text], tally: TextTally, advance: Advance
    ) -> dict[str, np.ndarray]:
        """What each kind of evidence adds to the logits, as [rows, classes]."""
        rows = [self.prompt.encode(text) for text in texts]
        tally.add(rows)
        names = ["prior", "phrases", *self.blend.heads]
        parts = {name: np.zeros((len(rows), len(self.classes))) for name in names}
        readable = [place for place, row in enumerate(rows) if row.unknown_share <= UNREADABLE]
        advance(len(rows) - len(readable))
        for batch in self.engine.batches([rows[place].tokens for place in readable]):
            places = [readable[index] for index in batch]
            found = self._batch_parts([texts[i] for i in places], [rows[i].tokens for i in places])
            for name, logits in found.items():
                parts[name][places] = logits
            advance(len(batch))
        return parts

    def _batch_parts(self, texts: list[Text], tokens: list[list[int]]) -> dict[str, np.ndarray]:
        blend, reading = self.blend, self.engine.read(tokens)
        parts = {"prior": np.tile(blend.log_prior, (len(texts), 1))}
        if self.embedder is None:
            offsets = blend.log_prior - blend.phrase_weight * blend.centres
            scores = reading.contenders(blend.phrase_weight, offsets)
            return parts | {"phrases": blend.phrase_weight * (scores - blend.centres)}
        # Where every phrase is scored, one pass gives the first states too.
        every_score = reading.scores() if blend.shortlist is None else None
        for name, head in blend.heads.items():
            view = self.embedder.embed(texts) if name == "sentence" else reading.view(name)
            parts[name] = head(view)
        listed = shortlisted(np.sum(list(parts.values()), 0), blend.shortlist)
        scores = reading.scores(listed) if every_score is None else every_score
        evidence = phrase_evidence(scores, blend.centres, listed)
        return parts | {"phrases": blend.phrase_weight * evidence}
