"""What the classifier and the regressor share."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._core.terminal import TerminalProgress
from autoseq._data.arrays import read_texts
from autoseq._data.examples import Examples, Text
from autoseq._export.export import export_classifier
from autoseq._methods.job import plan_job
from autoseq._methods.settings import ByClass, Settings
from autoseq._model.classifier import Classifier
from autoseq._storage.folder import save_classifier


class Estimator(BaseEstimator):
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

    def save(self, path: str | PathLike[str], *, keep_text: bool = True) -> None:
        """Write a folder that `autoseq.load` opens anywhere, with no network.

        A classifier's folder holds its training texts, unless `keep_text` is false.
        """
        save_classifier(self._fitted(), Path(path), keep_text)

    def export(
        self, path: str | PathLike[str], *, int8: bool = False, check: Any = None
    ) -> dict[str, float]:
        """Write an ONNX folder that predicts without torch, and give its agreement with this model.

        `check` holds the texts to compare them on. The default is the training rows.
        """
        texts = [] if check is None else self._texts(check)
        return export_classifier(self._fitted(), Path(path), int8, texts, self._progress())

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

    def _fit(self, train: Examples, dev: Examples | None, pool: Sequence[Text] = ()) -> Self:
        job = plan_job(self._settings(), train, dev, self._progress(), pool)

        from autoseq._methods.fitting import fit_classifier

        return self._adopt(fit_classifier(job))

    def _adopt(self, classifier: Classifier) -> Self:
        self._classifier = classifier
        self.phrases_ = classifier.phrase_by_class
        self.estimate_ = classifier.summary.estimate
        return self

    def _fitted(self) -> Classifier:
        check_is_fitted(self)
        return self._classifier

    def _texts(self, data: Any) -> list[Text]:
        return read_texts(data, self._fitted().fields)[1]

    def _predicted(self, data: Any, output: Callable[..., np.ndarray]) -> np.ndarray:
        texts = self._texts(data)
        with self._progress().stage("Predicting", len(texts)) as advance:
            return output(texts, advance)


def from_pair(pair: Any, name: str, read: Callable[[Any, Any], Examples]) -> Examples | None:
    if pair is None:
        return None
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not len(pair[0]):
        raise AutoSeqError(f"{name} needs a pair, (texts, labels), with at least one row.")
    return read(*pair)
