"""From a saved folder to the estimator that made it."""

from os import PathLike
from typing import Any

from autoseq._estimators.classifier import AutoSeqClassifier
from autoseq._estimators.regressor import AutoSeqRegressor
from autoseq._storage.folder import load_classifier
from autoseq._storage.locate import locate


def load(path: str | PathLike[str], *, device: str | None = None) -> Any:
    """Open a saved or exported model, by folder or hub name.

    It is an `AutoSeqClassifier` or an `AutoSeqRegressor`, as it was when fitted.
    """
    model = load_classifier(locate(path), device)
    fit = model.summary
    estimator = (AutoSeqRegressor if model.span else AutoSeqClassifier)(
        method=fit.method,
        preset=fit.preset,
        model=fit.base_model,
        device=device,
        random_state=fit.seed,
        **fit.options,
    )
    return estimator._adopt(model)
