"""A readable text classifier from a few labelled rows per class.

The names in `__all__` are the whole public interface.
"""

from typing import TYPE_CHECKING, Any

from autoseq._core.errors import AutoSeqError, AutoSeqWarning

if TYPE_CHECKING:
    from autoseq._estimator import AutoSeqClassifier, load

__all__ = ["AutoSeqClassifier", "AutoSeqError", "AutoSeqWarning", "load"]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which `autoseq --help` should not pay.
    if name in __all__:
        from autoseq import _estimator

        return getattr(_estimator, name)
    raise AttributeError(f"module 'autoseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
