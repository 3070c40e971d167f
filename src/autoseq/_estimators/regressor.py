"""The scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from autoseq._data.arrays import read_rated
from autoseq._data.datasets import split_labels
from autoseq._data.examples import Examples, rated_examples
from autoseq._data.source import Source
from autoseq._estimators.base import Estimator, from_pair
from autoseq._estimators.nulls import skipping_nulls
from autoseq._estimators.tables import Columns, is_table
from autoseq._workflows import scoring


class AutoSeqRegressor(RegressorMixin, Estimator):
    """Predicts a number as a mixture of two poles, "low" and "high", each tied to a phrase.

    It takes the parameters of `AutoSeqClassifier`, less those about classes. `phrases` and
    `descriptions` are keyed by "low" and "high".

    Attributes
    ----------
    phrases_ : pole to phrase
    estimate_ : the `pearson` correlation on rows held out in fitting, with the `low` and `high`
        end of its 90% interval; None if fewer than four rows could be spared
    """

    def fit(self, X: Any, y: Any = None, *, dev: tuple[Any, Any] | None = None) -> Self:
        """Learn from texts and their values.

        Parameters
        ----------
        X : strings, tuples of strings, a data frame, or a Hugging Face Dataset with its values
        y : a number for each row
        dev : (texts, values) to choose by, which are never trained on
        """
        X, y, _ = split_labels(X, y, self.join)
        train = rated_examples(*read_rated(X, y, join=self.join))

        def known(texts: Any, values: Any) -> Examples:
            texts, values, _ = split_labels(texts, values, is_fitted=True)
            return rated_examples(*read_rated(texts, values, train.fields), train.span)

        return self._adopt(self._fit(train, from_pair(dev, "dev", known)))

    @skipping_nulls(np.nan)
    def predict(self, X: Any) -> np.ndarray:
        """A value for each row, within the range of the training values. NaN for a null text."""
        return np.array(self._fitted().task.answers(self._predictions(X).probabilities))

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        level: float = 0.9,
        text: Columns = (),
        label: Columns = (),
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Return `pearson`, `mae`, Krippendorff's `alpha` and `rows`.

        Parameters
        ----------
        X, y : test texts and their values, as for `fit`; or X alone, as a path or a data frame
        level : of the interval from `alpha_low` to `alpha_high`
        text, label, sheet, encoding : of a table, where they are not obvious
        """
        model = self._fitted()
        if y is None and is_table(X):
            examples = scoring.read_test_rows(
                model, Source.of(X, text=text, label=label, sheet=sheet, encoding=encoding)
            )
        else:
            X, y, _ = split_labels(X, y, is_fitted=True)
            examples = rated_examples(*read_rated(X, y, model.fields), model.task.span)
        return scoring.evaluate(model, examples, None, self._progress(), level)

    def search(self, X: Any, y: Any, *, beam: int | None = None) -> dict[str, Any]:
        """As `AutoSeqClassifier.search`, for the two poles."""
        return self._search(rated_examples(*read_rated(X, y, join=self.join)), beam)
