"""The scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from autoseq._data.arrays import read_rated
from autoseq._data.examples import Examples, rated_examples
from autoseq._estimators.base import Estimator, from_pair


class AutoSeqRegressor(RegressorMixin, Estimator):
    """Predicts a number as a mixture of two poles, "low" and "high", each tied to a phrase.

    It takes the parameters of `AutoSeqClassifier`, less `class_shares`. `phrases` and
    `descriptions` are keyed by "low" and "high".

    Attributes
    ----------
    phrases_ : pole to phrase
    estimate_ : the `pearson` correlation on rows held out in fitting, with the `low` and `high`
        end of its 90% interval; None if fewer than four rows could be spared
    """

    def fit(self, X: Any, y: Any, *, dev: tuple[Any, Any] | None = None) -> Self:
        """Learn from strings, tuples of strings or a data frame. `dev` is (texts, values)."""
        train = rated_examples(*read_rated(X, y))

        def read(texts: Any, values: Any) -> Examples:
            return rated_examples(*read_rated(texts, values, train.fields), train.span)

        return self._fit(train, from_pair(dev, "dev", read))

    def predict(self, X: Any) -> np.ndarray:
        """A value for each row, within the range of the training values."""
        return self._fitted().values(self._predicted(X, self._fitted().probabilities))
