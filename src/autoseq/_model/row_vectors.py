"""The labelled rows as sentence vectors, by which a new text finds the row most like it."""

from collections.abc import Sequence

import numpy as np

from autoseq._core.progress import ignore
from autoseq._data.examples import Text
from autoseq._data.sampling import sample
from autoseq._model.backbone import unit_length
from autoseq._model.digests import RowVectors
from autoseq._model.model import Model
from autoseq._model.pieces import Pieces

MOST_ROWS = 4000


def sentence_backbone(model: Model) -> str | None:
    """Return the name of the model's first sentence encoder. The paper's methods have none."""
    return next((h.backbone for h in model.heads.values() if h.feature == "sentence"), None)


def text_vectors(model: Model, backbone: str, texts: Sequence[Text]) -> np.ndarray:
    """[texts, width]: unit vectors. A long text is the mean of its pieces."""
    pieces = Pieces.of(texts, model.splitter)
    found = model.backbones[backbone].get().read(pieces.texts, ignore)["sentence"]
    return unit_length(pieces.mean(found))


def rows_with_texts(model: Model) -> list[int]:
    """Return the training rows whose texts are at hand, or a sample if they are many."""
    texts = model.kept.texts if model.kept else []
    # Where a table's rows have moved, its texts follow the model's own rows, which have none.
    texts = training if any(training := texts[: model.summary.training_rows]) else texts
    return sorted(sample((row for row, text in enumerate(texts) if text), MOST_ROWS, 0))


def row_vectors(model: Model) -> RowVectors | None:
    """Return the stored vectors, or else work them out from the texts."""
    if model.digests and model.digests.vectors:
        return model.digests.vectors
    backbone, rows = sentence_backbone(model), rows_with_texts(model)
    if backbone is None or model.kept is None or not rows:
        return None
    vectors = text_vectors(model, backbone, [model.kept.texts[row] for row in rows])
    return RowVectors(np.array(rows), vectors.astype(np.float16))
