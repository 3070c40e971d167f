"""What the classifier and the regressor share."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state, estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._core.terminal import TerminalProgress
from autoseq._data.arrays import read_texts, read_texts_or_nulls
from autoseq._data.examples import Codebook, Examples, Text
from autoseq._data.hints import Hints
from autoseq._data.source import Source
from autoseq._estimators.notebook import summary_html
from autoseq._estimators.nulls import ReadTexts, skipping_nulls
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._storage.export import export_model
from autoseq._storage.standalone.export import export_standalone
from autoseq._storage.writing import save_model
from autoseq._tables.frames import is_dataset
from autoseq._training.fitting import fit_model
from autoseq._training.job import plan_job
from autoseq._training.settings import ByClass, Settings
from autoseq._trust.explanation import Explainer
from autoseq._web.serve.serving import serve
from autoseq._workflows.distill import distill
from autoseq._workflows.search import search
from autoseq._workflows.training_texts import with_training_table, with_training_texts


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
        cascade: bool = True,
        join: bool = False,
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
        self.cascade = cascade
        self.join = join
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def save(self, path: str | PathLike[str], *, keep_text: bool | None = None) -> None:
        """Write a folder that `autoseq.load` opens anywhere, with no network.

        Parameters
        ----------
        path : a new or empty folder, or an earlier model's
        keep_text : True stores the labelled texts, and the paths of local checkpoints.
            By default neither is stored, but a model that is saved over the folder that it was
            loaded from keeps what that folder had.
        """
        if keep_text is None:
            keep_text = self._loaded_from == Path(path).resolve()
        save_model(self._fitted(), Path(path), keep_text)

    def export(
        self,
        path: str | PathLike[str],
        *,
        standalone: bool = False,
        int8: bool = False,
        check: Any = None,
    ) -> dict[str, float]:
        """Write a model to ship, as ONNX graphs, and give its agreement with this one.

        Parameters
        ----------
        path : a new or empty folder, or an earlier export's
        standalone : whether to write a predict.py that runs without autoseq
        int8 : whether to round 32-bit weights to 8 bits
        check : texts to compare the two on; None for the training rows
        """
        texts = [] if check is None else self._texts(check)
        write = export_standalone if standalone else export_model
        return write(self._fitted(), Path(path), int8, texts, self._progress())

    @skipping_nulls(None)
    def explain(self, X: Any, *, train: Any = None) -> list[dict[str, Any]]:
        """For each text, the most `similar_text`, its `similar_label`, and the `key_words`.

        The key words are those whose removal weakens the answer most, the strongest first.

        Parameters
        ----------
        X : texts, as for `fit`
        train : for a loaded model, its labelled table or texts; without them, `similar_text`
            names a row by number
        """
        explainer = Explainer(self._with_texts(train))
        explainer.warn_if_no_rows()
        return list(map(asdict, explainer.explain(self._texts(X), self._predictions(X))))

    def distill(self, pool: Any, *, token_table: bool = False, train: Any = None) -> Self:
        """A small, quick student of this model. Its `agreement_` says how well it keeps up.

        Parameters
        ----------
        pool : unlabelled texts like those to be classified; a few hundred at least
        token_table : average a vector for each token: many times as quick, but blind to word order
        train : for a loaded model, its labelled texts, which the student then learns from too
        """
        teacher = self._with_texts(train)
        rows = read_texts_or_nulls(pool, teacher.fields)
        texts = [text for text in rows if text and all(map(str.strip, text))]
        seed = teacher.summary.seed
        student = distill(teacher, texts, seed, self.device, self._progress(), token_table)
        estimator = clone(self)._adopt(student.model)
        estimator.agreement_ = student.agreement
        return estimator

    def serve(self, *, port: int = 8000, host: str = "127.0.0.1", train: Any = None) -> None:
        """Answer predictions over HTTP, with a page for trying a text, until interrupted.

        Parameters
        ----------
        port : 0 picks a free one
        host : where to listen; the server has no login
        train : the labelled table or texts, if explanations may show them to whoever asks
        """
        other = self.get_params().get("other")
        serve(self._with_texts(train), host, port, other, shows_texts=train is not None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def _repr_html_(self) -> str:
        if not hasattr(self, "_model"):
            return estimator_html_repr(self)
        return summary_html(type(self).__name__, self._model)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _settings(self) -> Settings:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        parameters = self.get_params()
        shared = {field.name for field in fields(Settings)} & set(parameters)
        return Settings(**{name: parameters[name] for name in shared}, seed=seed)

    def _progress(self) -> Progress:
        return TerminalProgress() if self.verbose else Progress()

    def _fit(
        self,
        train: Examples,
        dev: Examples | None,
        pool: Sequence[Text] = (),
        codebook: Codebook | None = None,
        hints: Hints | None = None,
    ) -> Model:
        progress = self._progress()
        job = plan_job(self._settings(), train, dev, progress, pool, codebook)
        model = fit_model(replace(job, hints=hints))
        for note in model.summary.notes:
            progress.note(note)
        return model

    def _search(self, examples: Examples, beam: int | None) -> dict[str, Any]:
        given = self._settings()
        settings = Settings(
            "autoword" if given.method == "autoword" else "autoseq",
            preset=given.preset,
            model=given.model,
            search_model=given.search_model,
            template=given.template,
            device=given.device,
            seed=given.seed,
        )
        return search(plan_job(settings, examples, None, self._progress()), beam)

    def _adopt(self, model: Model) -> Self:
        self._model = model
        self._loaded_from: Path | None = None
        self.phrases_ = model.phrase_by_class
        self.estimate_ = model.summary.estimate
        self.notes_ = model.summary.notes
        self.n_features_in_ = len(model.fields.names)
        self.__dict__.pop("feature_names_in_", None)
        if model.fields.given:
            self.feature_names_in_ = np.array(model.fields.names, dtype=object)
        return self

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _with_texts(self, train: Any) -> Model:
        """The model with its labelled texts, from a table's path, a data frame or a list."""
        if train is None:
            return self._fitted()
        if (
            isinstance(train, str | PathLike)
            or hasattr(train, "columns")
            or hasattr(train, "to_pandas")
        ):
            return with_training_table(self._fitted(), Source.of(train))
        return with_training_texts(self._fitted(), enumerate(self._texts(train)), "train")

    def _texts(self, data: Any) -> list[Text]:
        return data if isinstance(data, ReadTexts) else read_texts(data, self._fitted().fields)[1]

    def _predictions(self, data: Any, labels_only: bool = False) -> Predictions:
        texts = self._texts(data)
        with self._progress().stage("Predicting", len(texts)) as advance:
            return self._fitted().predict(texts, advance, labels_only)


def from_pair(pair: Any, name: str, read: Callable[[Any, Any], Examples]) -> Examples | None:
    if pair is None:
        return None
    if is_dataset(pair):
        return read(pair, None)
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not len(pair[0]):
        raise AutoSeqError(f"{name} needs a pair, (texts, labels), with at least one row.")
    return read(*pair)
