"""The scikit-learn classifier."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from autoseq._data.arrays import read_labelled, read_texts
from autoseq._data.examples import Examples, Fields, Label, known_examples, training_examples
from autoseq._data.files import sample
from autoseq._estimators.base import Estimator, from_pair
from autoseq._methods.job import POOL_ROWS
from autoseq._methods.settings import ByClass, Shares
from autoseq._model.classifier import Classifier
from autoseq._report.page import write_report
from autoseq._trust import acceptance, audit, suggestion


class AutoSeqClassifier(ClassifierMixin, Estimator):
    """A few-shot text classifier that ties each class to a phrase.

    Parameters
    ----------
    method : "auto", "autoseq", "autoword", "manual", "finetune", "prompt-tuning", "adapter"
        or "pet"
    preset : "fast", "balanced" or "paper"
    model : a T5 checkpoint's hub name or folder; None for the method's default
    search_model : the T5 checkpoint that searches for phrases; None for the default
    sentence_model : a BERT sentence encoder's hub name or folder ("auto" only)
    template : the input around the blank, as in "{text} It was [MASK]."
    phrases : class to phrase, or a JSON file of that; replaces the search
    descriptions : class to a short description, or a JSON file of that ("auto" only)
    budget : the longest that fitting should take, as seconds or "5m" ("auto" only)
    class_shares : class to its share of the real data, or a JSON file of that; None for the
        shares of the training rows
    device : "cpu", "cuda", "cuda:1" or "mps"; None for the fastest available
    random_state : the seed; None for a new one each fit
    verbose : whether to show progress on standard error

    Attributes
    ----------
    classes_ : the sorted labels, in the order of `predict_proba`'s columns
    phrases_ : class to phrase
    class_shares_ : the shares that the predictions and the estimate assume
    estimate_ : `accuracy` on rows held out in fitting, with the `low` and `high` end of its
        90% interval; None if no class had a row to spare
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        preset: str = "balanced",
        model: str | PathLike[str] | None = None,
        search_model: str | PathLike[str] | None = None,
        sentence_model: str | PathLike[str] | None = None,
        template: str | None = None,
        phrases: ByClass | None = None,
        descriptions: ByClass | None = None,
        budget: float | str | None = None,
        class_shares: Shares | None = None,
        device: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            method=method,
            preset=preset,
            model=model,
            search_model=search_model,
            sentence_model=sentence_model,
            template=template,
            phrases=phrases,
            descriptions=descriptions,
            budget=budget,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_shares = class_shares

    def fit(self, X: Any, y: Any, *, dev: tuple[Any, Any] | None = None, pool: Any = None) -> Self:
        """Learn from strings, tuples of strings or a data frame.

        `dev` is (texts, labels). `pool` is unlabelled texts, to estimate the class shares from.
        """
        train = training_examples(*read_labelled(X, y))
        unlabelled = [] if pool is None else sample(read_texts(pool, train.fields)[1], POOL_ROWS, 0)
        return self._fit(train, _known(dev, "dev", train.fields, train.classes), unlabelled)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of shape (rows, classes)."""
        return self._predicted(X, self._fitted().probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label of each row."""
        best = self._predicted(X, self._fitted().best_classes)
        return self.classes_[best]

    def accept(self, X: Any, precision: float = 0.95) -> np.ndarray:
        """True for the rows that need no review, so that `precision` of them are right.

        Warns if there are too few labels to promise that.
        """
        rule = acceptance.acceptance_rule(self._fitted(), precision)
        acceptance.warn_if_unproven(rule)
        return self.predict_proba(X).max(1) >= rule.threshold

    def suggest(self, X: Any, n: int = 20) -> np.ndarray:
        """The indices of the `n` unlabelled rows most worth labelling."""
        model, texts = self._fitted(), self._texts(X)
        rows = [place for place, text in enumerate(texts) if all(map(str.strip, text))]
        picks = suggestion.suggest(model, rows, texts.__getitem__, n, 0, self._progress())
        return np.array(picks, dtype=int)

    def audit(self) -> dict[str, list[dict[str, Any]]]:
        """`suspects`: labels that may be wrong. `conflicts`: one text with several labels.

        `confused`: classes that get mixed up.
        """
        return audit.audit(self._fitted())

    def report(self, path: str | PathLike[str], *, test: tuple[Any, Any] | None = None) -> None:
        """Write one HTML page on how far to trust the model. `test` is (texts, labels)."""
        model = self._fitted()
        examples = _known(test, "test", model.fields, model.classes)
        write_report(model, examples, Path(path), self._progress())

    def _adopt(self, classifier: Classifier) -> Self:
        classes = classifier.classes
        self.classes_ = np.array(classes, dtype=object if isinstance(classes[0], str) else None)
        self.class_shares_ = dict(zip(classes, classifier.summary.class_shares, strict=True))
        return super()._adopt(classifier)


def _known(pair: Any, name: str, fields: Fields, classes: list[Label]) -> Examples | None:
    return from_pair(pair, name, lambda x, y: known_examples(*read_labelled(x, y, fields), classes))
