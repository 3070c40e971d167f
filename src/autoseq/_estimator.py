"""The scikit-learn estimator."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._core.terminal import TerminalProgress
from autoseq._data.arrays import read_labelled, read_texts
from autoseq._data.examples import known_examples, training_examples
from autoseq._methods.job import plan_job
from autoseq._methods.settings import ByClass, Settings

if TYPE_CHECKING:
    from autoseq._model.classifier import Classifier


class AutoSeqClassifier(ClassifierMixin, BaseEstimator):
    """A few-shot text classifier that ties each class to a phrase.

    Parameters
    ----------
    method : "auto", "autoseq", "autoword", "manual" or "finetune"
    preset : "fast", "balanced" or "paper"
    model : a T5 checkpoint's hub name or folder; None for the method's default
    search_model : the T5 checkpoint that searches for phrases; None for the default
    sentence_model : a BERT sentence encoder's hub name or folder ("auto" only)
    template : the input around the blank, as in "{text} It was [MASK]."
    phrases : class to phrase, or a JSON file of that; replaces the search
    descriptions : class to a short description, or a JSON file of that ("auto" only)
    budget : the longest that fitting should take, as seconds or "5m" ("auto" only)
    device : "cpu", "cuda", "cuda:1" or "mps"; None for the fastest available
    random_state : the seed; None for a new one each fit
    verbose : whether to show progress on standard error

    Attributes
    ----------
    classes_ : the sorted labels, in the order of `predict_proba`'s columns
    phrases_ : class to phrase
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
        device: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.preset = preset
        self.model = model
        self.search_model = search_model
        self.sentence_model = sentence_model
        self.template = template
        self.phrases = phrases
        self.descriptions = descriptions
        self.budget = budget
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, *, dev: tuple[Any, Any] | None = None) -> Self:
        """Learn from strings, pairs of strings or a data frame. `dev` is (texts, labels)."""
        settings = self._settings()
        train, dev_examples = training_examples(*read_labelled(X, y)), None
        if dev is not None:
            if not isinstance(dev, tuple | list) or len(dev) != 2 or not len(dev[0]):
                raise AutoSeqError("dev needs a pair, (texts, labels), with at least one row.")
            dev_examples = known_examples(*read_labelled(*dev, train.fields), train.classes)
        job = plan_job(settings, train, dev_examples, self._progress())

        from autoseq._methods.fitting import fit_classifier

        return self._adopt(fit_classifier(job))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of shape (rows, classes)."""
        check_is_fitted(self)
        texts = read_texts(X, self._classifier.fields)[1]
        with self._progress().stage("Predicting", len(texts)) as advance:
            return self._classifier.probabilities(texts, advance)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a folder that `autoseq.load` opens anywhere, with no network."""
        check_is_fitted(self)

        from autoseq._model.folder import save_classifier

        save_classifier(self._classifier, Path(path))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def _settings(self) -> Settings:
        options = self.get_params()
        seed = options.pop("random_state")
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        del options["verbose"]
        return Settings(**options, seed=seed)

    def _progress(self) -> Progress:
        return TerminalProgress() if self.verbose else Progress()

    def _adopt(self, classifier: "Classifier") -> Self:
        self._classifier = classifier
        are_strings = isinstance(classifier.classes[0], str)
        self.classes_ = np.array(classifier.classes, dtype=object if are_strings else None)
        self.phrases_ = classifier.phrase_by_class
        self.estimate_ = classifier.summary.estimate
        return self


def load(path: str | PathLike[str], *, device: str | None = None) -> AutoSeqClassifier:
    """Open a folder written by `save` or by `autoseq fit`."""
    from autoseq._model.folder import load_classifier

    classifier = load_classifier(Path(path), device)
    fit = classifier.summary
    estimator = AutoSeqClassifier(
        method=fit.method,
        preset=fit.preset,
        model=fit.base_model,
        device=device,
        random_state=fit.seed,
        **fit.options,
    )
    return estimator._adopt(classifier)
