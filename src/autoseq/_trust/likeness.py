"""Texts as points, so that like ones lie close."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from autoseq._data.examples import Text
from autoseq._model.blend import unit_length
from autoseq._model.classifier import Classifier


def directions(model: Classifier, texts: Sequence[Text]) -> np.ndarray:
    """Unit vectors from the model's sentence encoder or, where it has none, from spelling."""
    if model.embedder:
        return unit_length(model.embedder.embed(texts))
    letters = HashingVectorizer(
        analyzer="char_wb", ngram_range=(3, 4), n_features=2048, alternate_sign=False, dtype="f"
    )
    return TfidfTransformer().fit_transform(letters.transform(map(" ".join, texts))).toarray()
