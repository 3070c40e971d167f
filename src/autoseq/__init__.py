"""Label the rest of a table from a few labelled rows, and get a classifier to ship.

The names in `__all__` are the whole public interface.
"""

import importlib
from typing import TYPE_CHECKING, Any

from autoseq._core.errors import AutoSeqError, AutoSeqWarning
from autoseq._core.extras import explaining_missing_libraries

if TYPE_CHECKING:
    from autoseq._bench.api import bench
    from autoseq._estimators.agreeing import agree
    from autoseq._estimators.classifier import AutoSeqClassifier
    from autoseq._estimators.counting import count
    from autoseq._estimators.discovering import discover
    from autoseq._estimators.filling import fill
    from autoseq._estimators.loading import load
    from autoseq._estimators.regressor import AutoSeqRegressor

__all__ = [
    "AutoSeqClassifier",
    "AutoSeqError",
    "AutoSeqRegressor",
    "AutoSeqWarning",
    "agree",
    "bench",
    "count",
    "discover",
    "fill",
    "load",
]
_HOMES = {
    "AutoSeqClassifier": "_estimators.classifier",
    "AutoSeqRegressor": "_estimators.regressor",
    "agree": "_estimators.agreeing",
    "bench": "_bench.api",
    "count": "_estimators.counting",
    "discover": "_estimators.discovering",
    "fill": "_estimators.filling",
    "load": "_estimators.loading",
}


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which `autoseq --help` should not pay.
    if name in _HOMES:
        with explaining_missing_libraries():
            return getattr(importlib.import_module(f"autoseq.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'autoseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
