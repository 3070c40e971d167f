"""A fitted classifier: texts in, probabilities out. A regressor is one with two poles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Advance, ignore
from autoseq._core.pruning import MARGIN, SMALL_TREE, settled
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
        result = np.empty((len(texts), len(self.classes)))
        for chunk, tally in self._chunks(len(texts)):
            result[chunk] = self.chunk_probabilities(texts[chunk], tally, advance)
        return result

    def best_classes(self, texts: Sequence[Text], advance: Advance = ignore) -> np.ndarray:
        """Where `probabilities` is highest, found without scoring the classes that cannot win."""
        result = np.empty(len(texts), dtype=int)
        for chunk, tally in self._chunks(len(texts)):
            result[chunk] = self._logits(texts[chunk], tally, advance, margin=0).argmax(1)
        return result

    def chunk_probabilities(
        self, texts: Sequence[Text], tally: TextTally, advance: Advance = ignore
    ) -> np.ndarray:
        logits = self._logits(texts, tally, advance, MARGIN)
        return softmax(settled(logits) if self._is_pruned else logits)

    def parts(
        self, texts: Sequence[Text], tally: TextTally, advance: Advance, margin: float = MARGIN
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
            tokens = [rows[place].tokens for place in places]
            found = self._batch_parts([texts[place] for place in places], tokens, margin)
            for name, logits in found.items():
                parts[name][places] = logits
            advance(len(batch))
        return parts

    @cached_property
    def _is_pruned(self) -> bool:
        nodes = sum(len(self.prompt.target(phrase)) for phrase in self.phrases)
        return nodes >= SMALL_TREE and not self.blend.heads

    def _chunks(self, rows: int) -> Iterator[tuple[slice, TextTally]]:
        tally = TextTally(self.prompt.max_tokens)
        for start in range(0, rows, CHUNK_ROWS):
            yield slice(start, start + CHUNK_ROWS), tally
        tally.report()

    def _logits(
        self, texts: Sequence[Text], tally: TextTally, advance: Advance, margin: float
    ) -> np.ndarray:
        logits = np.sum(list(self.parts(texts, tally, advance, margin).values()), 0)
        if not np.isfinite(logits).all():
            raise AutoSeqError(
                "The model gave scores that are not finite numbers. Its weights may be damaged: "
                "copy the model folder again, or fit anew."
            )
        return logits

    def _batch_parts(
        self, texts: list[Text], tokens: list[list[int]], margin: float
    ) -> dict[str, np.ndarray]:
        blend, reading = self.blend, self.engine.read(tokens)
        parts = {"prior": np.tile(blend.log_prior, (len(texts), 1))}
        if self.embedder is None:
            offsets = blend.log_prior - blend.phrase_weight * blend.centres
            scores = reading.contenders(blend.phrase_weight, offsets, margin)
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
