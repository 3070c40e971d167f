"""Why a model answered as it did: the most similar labelled row, and the words that decided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from autoseq._core.errors import option, warn
from autoseq._data.examples import Text
from autoseq._model.cascade import Stage
from autoseq._model.digests import RowVectors
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.row_vectors import row_vectors, rows_with_texts, sentence_backbone, text_vectors
from autoseq._model.similarity import directions
from autoseq._trust.key_words import SHORTLIST, Logits, is_long, key_words

# Each row is read many times over, so few are explained at once.
STEP_ROWS = 32


@dataclass(frozen=True)
class Explanation:
    # "row 12" if the model has no texts. None, like the label, if it knows of no labelled row.
    similar_text: str | None
    similar_label: Any
    # The most important first.
    key_words: list[str]


def logits_of(model: Model) -> Logits:
    return lambda texts: model.predict_quietly(texts).logits


class Explainer:
    """Keep one for a model, so that the labelled rows are read only once."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def warn_if_no_rows(self) -> None:
        if self._vectors is None and not rows_with_texts(self.model):
            cure = f" Give the labelled table with {option('train')}." if self.model.digests else ""
            warn(
                f"This model has nothing to compare a text with, so it names no similar row.{cure}"
            )

    def explain(
        self,
        texts: Sequence[Text],
        predictions: Predictions | None = None,
        logits_of: Callable[[Model], Logits] = logits_of,
    ) -> list[Explanation]:
        """Explain the answer for each text. Pass their `predictions` if you have them.

        Every trial goes through `logits_of`, where a server can let other work go first.
        """
        if predictions is None:
            predictions = self.model.predict_quietly(texts)
        found = [Explanation(None, None, [])] * len(texts)
        readable = [
            row for row, text in enumerate(texts) if any(text) and not predictions.unreadable[row]
        ]
        for start in range(0, len(readable), STEP_ROWS):
            rows = readable[start : start + STEP_ROWS]
            step = [texts[row] for row in rows]
            words = self._key_words(step, predictions[rows], logits_of)
            for row, similar, decisive in zip(rows, self._similar_rows(step), words, strict=True):
                found[row] = Explanation(*self._text_and_label(similar), decisive)
        return found

    def _key_words(
        self, texts: list[Text], predictions: Predictions, logits_of: Callable[[Model], Logits]
    ) -> list[list[str]]:
        task = self.model.task
        chosen, are_rivals = task.decisions(predictions.probabilities), not task.several_labels
        # Removing a word must not change which networks answer.
        full, quick = replace(self.model, cascade=None), self._quick_model
        if quick is None:
            return key_words(texts, chosen, logits_of(full), are_rivals)
        # The slower networks would take too long over a long text.
        is_quick = np.array(list(map(is_long, texts)))
        if stage := self._encoder_stage:
            is_quick |= stage.escalation(task, logits_of(quick)(texts), None) == 0
        easy, hard = chosen & is_quick[:, None], chosen & ~is_quick[:, None]
        shortlists = key_words(texts, hard, logits_of(quick), are_rivals, None, SHORTLIST, 0)
        by_full = key_words(texts, hard, logits_of(full), are_rivals, shortlists)
        by_quick = key_words(texts, easy, logits_of(quick), are_rivals)
        return [first or second for first, second in zip(by_full, by_quick, strict=True)]

    @property
    def _encoder_stage(self) -> Stage | None:
        """The cascade's stage that reads the whole sentence encoder."""
        stages = self.model.cascade.stages if self.model.cascade else ()
        return next((stage for stage in stages if stage.gate is None), None)

    @cached_property
    def _quick_model(self) -> Model | None:
        """That stage or else the sentence encoders, if there is a slower network."""
        model = self.model
        quick = {head.backbone for head in model.heads.values() if head.feature == "sentence"}
        heads = {name: head for name, head in model.heads.items() if head.backbone in quick}
        if stage := self._encoder_stage:
            heads = dict(stage.heads)
            quick |= {head.backbone for head in heads.values()}
        elif not quick or quick == set(model.backbones):
            return None
        backbones = {name: model.backbones[name] for name in model.backbones if name in quick}
        return replace(model, backbones=backbones, heads=heads, phrase_head=None, cascade=None)

    @cached_property
    def _vectors(self) -> RowVectors | None:
        return row_vectors(self.model)

    def _similar_rows(self, texts: list[Text]) -> Sequence[int | None]:
        model = self.model
        if self._vectors and (backbone := sentence_backbone(model)):
            rows, labelled = self._vectors.rows.tolist(), self._vectors.vectors.astype(np.float32)
            points = text_vectors(model, backbone, texts)
        elif model.kept and (rows := rows_with_texts(model)):
            both = directions(model, [*texts, *(model.kept.texts[row] for row in rows)])
            points, labelled = both[: len(texts)], both[len(texts) :]
        else:
            return [None] * len(texts)
        return [rows[index] for index in (points @ labelled.T).argmax(1)]

    def _text_and_label(self, row: int | None) -> tuple[str | None, Any]:
        model, digests = self.model, self.model.digests
        if row is None or digests is None:
            return None, None
        text = " | ".join(model.kept.texts[row]) if model.kept else ""
        names = [model.classes[label] for label in digests.label_sets[row]]
        if digests.values:
            label: Any = digests.values[row]
        else:
            label = names[0] if model.task.one_label else names
        return text or f"row {digests.numbers[row]}", label
