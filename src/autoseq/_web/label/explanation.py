"""Why the model in the loop makes a guess."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from autoseq._data.examples import Text
from autoseq._trust.key_words import SHORTLIST, Logits, is_long, key_words
from autoseq._web.label.features import TableFeatures

if TYPE_CHECKING:
    from autoseq._web.label.advice import Advice


@dataclass(frozen=True)
class Explanation:
    key_words: list[str] = field(default_factory=list)
    # The most similar labelled row.
    similar: Text | None = None


def explain(
    text: Text,
    guess: Sequence[str],
    labelled: Collection[Text],
    advice: "Advice",
    encoder: TableFeatures,
) -> Explanation:
    lesson = advice.lesson

    def logits_from(features: TableFeatures) -> Logits:
        heads = {n: h for n, h in lesson.heads.items() if h.backbone in features.plan.readers}
        return lambda texts: replace(lesson, heads=heads).predict(features.read(texts)).logits

    chosen = np.array([[name in guess for name in advice.names]])
    are_rivals, among = not lesson.ensemble.task.several_labels, None
    # The encoder nominates words for the larger model, which would be too slow on a long text.
    judge = encoder if is_long(text) else advice.features
    if judge is not encoder:
        among = key_words([text], chosen, logits_from(encoder), are_rivals, None, SHORTLIST, 0)
    (words,) = key_words([text], chosen, logits_from(judge), are_rivals, among)
    similar = (other for other in encoder.nearest(text) if other in labelled and other != text)
    return Explanation(words, next(similar, None))
