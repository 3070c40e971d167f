"""Texts as points, so that like ones lie close."""

from collections.abc import Sequence

import numpy as np

from autoseq._core.progress import ignore
from autoseq._data.examples import Text
from autoseq._model.model import Model
from autoseq._model.row_vectors import sentence_backbone


def directions(model: Model, texts: Sequence[Text]) -> np.ndarray:
    """Unit vectors from the model's sentence encoder or, where it has none, from spelling."""
    if backbone := sentence_backbone(model):
        return model.backbones[backbone].get().read(texts, ignore)["sentence"]
    # Imported here, since scikit-learn would triple the time that `predict` takes to start.
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    letters = HashingVectorizer(
        analyzer="char_wb", ngram_range=(3, 4), n_features=2048, alternate_sign=False, dtype="f"
    )
    return TfidfTransformer().fit_transform(letters.transform(map(" ".join, texts))).toarray()
