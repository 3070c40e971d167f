"""From a saved folder to the estimator that made it."""

from contextlib import suppress
from os import PathLike
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._estimators.classifier import AutoSeqClassifier
from autoseq._estimators.regressor import AutoSeqRegressor
from autoseq._model.model import Model
from autoseq._storage.locate import locate
from autoseq._storage.reading import load_model
from autoseq._training.methods import METHODS


def load(path: str | PathLike[str], *, device: str | None = None) -> Any:
    """Open a saved, exported or distilled model. It predicts without its folder from then on.

    Parameters
    ----------
    path : a folder, or a name on the Hugging Face hub
    device : None or "cpu"; or "cuda", "cuda:1" or "mps" for a model that has its 32-bit weights

    Returns an `AutoSeqClassifier` or an `AutoSeqRegressor`, as it was when fitted.
    """
    folder = locate(path)
    model = load_model(folder, device).load_backbones()
    if model.kept_rows:
        with suppress(AutoSeqError):  # predictions do without them, and the rest will say so
            model.kept_rows.get()
    estimator = as_estimator(model, device)
    estimator._loaded_from = folder.path.resolve()
    return estimator


def as_estimator(model: Model, device: str | None) -> Any:
    fit, has_t5 = model.summary, {"t5", "roberta"} & set(model.backbones)
    estimator = AutoSeqRegressor if not model.task.has_classes else AutoSeqClassifier
    return estimator(
        # Fitting a student again fits a new teacher.
        method=fit.method if fit.method in METHODS else "auto",
        preset=fit.preset,
        model=fit.base_model if has_t5 else None,
        device=device,
        random_state=fit.seed,
        **fit.options,
    )._adopt(model)
