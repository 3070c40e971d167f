"""The scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from autoseq._core.errors import AutoSeqError, counted, listing
from autoseq._data.array_targets import read_targets
from autoseq._data.arrays import read_examples, read_texts, read_texts_or_nulls
from autoseq._data.datasets import split_labels
from autoseq._data.examples import Examples, Label, Text
from autoseq._data.source import Source
from autoseq._estimators.base import Estimator, from_pair
from autoseq._estimators.codebooks import Classes, as_codebook
from autoseq._estimators.count_arguments import CountArguments, count_with_model
from autoseq._estimators.encoded_labels import decoded, encoded_names
from autoseq._estimators.hint_arguments import HintedData, hints_of, taking_hints
from autoseq._estimators.nulls import skipping_nulls
from autoseq._estimators.tables import Columns, is_table, path_of
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._training.settings import ByClass, Shares
from autoseq._trust import acceptance, audit
from autoseq._trust.second_opinion import combined, for_hints
from autoseq._web.report.page import Caller, write_report
from autoseq._workflows import scoring
from autoseq._workflows.new_kinds import notice_new_kinds, remembering
from autoseq._workflows.opinion.outcome import hint_record
from autoseq._workflows.other import other_class
from autoseq._workflows.suggest import suggest_rows


class AutoSeqClassifier(ClassifierMixin, Estimator):
    """A text classifier from a few labelled rows.

    Parameters
    ----------
    method : "auto", "encoder", or one of the paper's: "autoseq", "autoword", "manual", "finetune",
        "prompt-tuning", "adapter" or "pet"
    preset : "fast", "balanced", "thorough" or "paper"
    model : a T5 checkpoint's hub name or folder; None for the method's default
    search_model : the T5 checkpoint that searches for phrases; None for the default
    sentence_model : a sentence-transformers model's hub name or folder ("auto" and "encoder")
    template : the input around the blank, as in "{text} It was [MASK]."
    phrases : class to phrase, or a JSON file of that; replaces the search
    descriptions : class to a short description, or a JSON file of that ("auto" and "encoder")
    budget : the longest that fitting should take, as seconds or "5m" ("auto" and "encoder")
    cascade : False has T5 read every row, and not only those that a quicker network is unsure of
    class_shares : class to its share of the real data, or a JSON file of that; None for the
        shares of the pool or, with none, of the training rows
    classes : a codebook, as a list of names, a dict from name to description or a table; with one,
        any or all of the labels may be None
    join : whether a row's texts are parts of one text, and not a pair
    multi_label : whether a label such as "a; b" is two; lists and matrices need no such word
    other : what `predict` answers for a text that is unlike every class
    device : "cpu", "cuda", "cuda:1" or "mps"; None for cpu, or the fastest for the paper's methods
    random_state : the seed; None for a new one each fit
    verbose : whether to show progress on standard error

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns
    phrases_ : class to phrase
    class_shares_ : the shares that the predictions and the estimate assume
    estimate_ : `accuracy` (with several labels a row, `micro_f1`) on rows held out in fitting,
        with the `low` and `high` end of its 90% interval; None if no row could be held out
    hint_ : after a fit with `hint`, the estimates of it `alone`, `without` it and `together`
    notes_ : the choices that the fit made, such as on the language, a sentence each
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
        cascade: bool = True,
        class_shares: Shares | None = None,
        classes: Classes | None = None,
        join: bool = False,
        multi_label: bool = False,
        other: Label | None = None,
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
            cascade=cascade,
            join=join,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_shares = class_shares
        self.classes = classes
        self.multi_label = multi_label
        self.other = other

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        dev: tuple[Any, Any] | None = None,
        pool: Any = None,
        hint: Any = None,
        pool_hint: Any = None,
    ) -> Self:
        """Learn from labelled texts, and from unlabelled ones.

        Parameters
        ----------
        X : strings, tuples of strings, a data frame, or a Hugging Face Dataset with its labels
        y : a label for each row; for several a row, lists of labels or a 0/1 matrix; for a
            Dataset, the label column's name if that is not "label"
        dev : (texts, labels) to choose by, which are never trained on
        pool : unlabelled texts
        hint : another source's answers, as a value for each row of X, or as the name of a column
            of X and of the pool
        pool_hint : its answer for each row of the pool, which teaches the model
        """
        given, given_pool = HintedData.of(X, hint), HintedData.of_pool(pool, pool_hint, hint)
        X, y, not_labelled = split_labels(given.data, y, self.join)
        codebook = as_codebook(self.classes)
        names = encoded_names(y, codebook, [self.phrases, self.class_shares, self.descriptions])
        if names:
            y = decoded(y, names)
        train = read_examples(X, y, codebook=codebook, join=self.join, multi_label=self.multi_label)
        several, unlabelled = train.several_labels, list[Text]()
        if codebook:
            labelled = set(train.row_numbers)
            texts = read_texts(X, train.fields)[1]
            unlabelled += [text for row, text in enumerate(texts) if row not in labelled]
        for more in (not_labelled, given_pool.data):
            if more is not None:
                unlabelled += filter(None, read_texts_or_nulls(more, train.fields))

        def known(texts: Any, labels: Any) -> Examples:
            texts, labels, _ = split_labels(texts, labels, is_fitted=True)
            if names:
                labels = decoded(labels, names)
            return read_examples(
                texts, labels, fields=train.fields, classes=train.classes, multi_label=several
            )

        unlabelled = [text for text in unlabelled if all(map(str.strip, text))]
        hints = hints_of(hint, train.fields, [given, given_pool])
        model = self._fit(train, from_pair(dev, "dev", known), unlabelled, codebook, hints)
        if model.task.several_labels and y is not None:
            is_matrix = read_targets(y, train.classes, multi_label=True).columns is not None
            model = replace(model, task=model.task.answering_with_matrix(is_matrix))
        if names:
            model = replace(model, task=replace(model.task, classes=list(range(len(names)))))
        return self._adopt(model)

    @taking_hints
    @skipping_nulls(None)
    def predict(self, X: Any, *, other: Label | None = None, hint: Any = None) -> np.ndarray:
        """Each row's label or, with several a row, its labels as `y` had them: a list or 0/1.

        Parameters
        ----------
        X : texts, as for `fit`
        other : the answer for a text unlike every class, in place of the estimator's own `other`
        hint : as for `fit`; a model that was fitted with one also predicts without it

        A text that the model cannot read gets `other`, an empty list or an empty string. Numbers
        and booleans have no empty value, so it then gets the commonest class. All come with a
        warning. A null text gets None.
        """
        other, task = self._other(other), self._fitted().task
        predictions = self._predictions(X, True) if hint is None else self._hinted(X, hint)
        if task.several_labels:
            if task.answers_with_matrix:
                return predictions.decisions(other)[:, : len(task.classes)].astype(int)
            return np.fromiter(
                (labels or [] for labels in predictions.answers(other)), dtype=object
            )
        commonest = task.classes[np.argmax(self._fitted().summary.class_shares)]
        no_answer = "" if isinstance(commonest, str) else commonest
        answers = [no_answer if found is None else found for found in predictions.answers(other)]
        is_alike = other is None or type(other) is type(commonest)
        return np.array(answers, dtype=self.classes_.dtype if is_alike else object)

    @taking_hints
    @skipping_nulls(np.nan)
    def predict_proba(self, X: Any, *, hint: Any = None) -> np.ndarray:
        """Probabilities of shape (rows, classes). With several labels a row, each has its own."""
        return (self._predictions(X) if hint is None else self._hinted(X, hint)).probabilities

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithms of `predict_proba`."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))

    @skipping_nulls(np.nan)
    def decision_function(self, X: Any) -> np.ndarray:
        """Logits of shape (rows, classes) or, for two rival classes, the second's lead.

        With several labels a row, each is positive from its label's threshold up.
        """
        return self._fitted().task.margins(self._predictions(X).logits)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows whose answer is wholly right."""
        X, y, _ = split_labels(X, y, is_fitted=True)
        if y is None:
            raise AutoSeqError("y is None. Pass a label for each text.")
        if self._fitted().task.several_labels:
            examples, other = self._known(X, y, self.other), self._other(None)
            chosen = self._predictions(X).decisions(other)
            same = chosen == self._fitted().task.targets(examples)
            # In a matrix with no column for `other`, that answer and no label are both zeros.
            columns = read_targets(y, (), True).columns
            right = same[:, : len(columns) if columns else None].all(1)
        else:
            answers, truth = self.predict(X).astype(object), np.asarray(y, dtype=object).reshape(-1)
            _check_comparable(answers, truth)
            right = answers == truth
        return float(np.average(right, weights=sample_weight))

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        level: float = 0.9,
        output: str | PathLike[str] | None = None,
        text: Columns = (),
        label: Columns = (),
        sheet: str | None = None,
        encoding: str | None = None,
        train: Any = None,
    ) -> dict[str, Any]:
        """Return `accuracy`, `macro_f1`, `ece`, `kappa`, `alpha` and each of the `classes`' scores.

        Parameters
        ----------
        X, y : test texts and their labels, as for `fit`; or X alone, as a path or a data frame
        level : of the intervals, whose ends are in keys such as `kappa_low` and `kappa_high`
        output : a table to write each class's figures to
        text, label, sheet, encoding : of a table, where they are not obvious
        train : the table that a model from another machine was fitted on, to leave its rows out
        """
        model, other, path = self._with_texts(train), self._other(None), path_of(output)
        if path:
            scoring.check_figures(path, model, [path_of(X)])
        if y is None and is_table(X):
            source = Source.of(X, text=text, label=label, sheet=sheet, encoding=encoding)
            examples = scoring.read_test_rows(model, source, other)
        else:
            examples = self._known(X, y, other)
        return scoring.evaluate(model, examples, other, self._progress(), level, path)

    def count(
        self,
        X: Any,
        *,
        by: Any = None,
        period: str | None = None,
        date_order: str | None = None,
        weight: Any = None,
        exclude: Label | Sequence[Label] = (),
        rollup: str | None = None,
        checked: Any = None,
        level: float = 0.9,
        output: str | PathLike[str] | None = None,
        text: Columns = (),
        label: Columns = (),
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Return each class's `share` of the texts, from `low` to `high`, under `shares`.

        People's labels in a table count as they are. With `by`, `groups` has each group's shares,
        and `findings` says what differs.

        Parameters
        ----------
        X : the texts to count, or a table as a path or a data frame
        by : the names of one or two columns of X, or a value for each text
        period : "day", "week", "month", "quarter" or "year", if `by` holds dates
        date_order : "day-first", "month-first" or "year-first", for dates such as 03/04/24
        weight : the name of a column of survey weights, or a weight for each text
        exclude : classes to take out of the base of every share
        rollup : the mark after a topic, so that ">" counts "Cards > Lost" as "Cards"
        checked : a labelled random sample of X, as a table or as (texts, labels)
        level : of the intervals
        output : a table to write, or a page with a chart if it ends in .html
        text, label, sheet, encoding : of a table, where they are not obvious
        """
        other = self._other(None)
        arguments = CountArguments(
            by, period, date_order, weight, exclude, rollup, checked, level, output, other
        )
        reading = {"text": text, "label": label, "sheet": sheet, "encoding": encoding}
        return count_with_model(self._fitted(), X, arguments, reading, self._progress())

    @taking_hints
    @skipping_nulls(False)
    def accept(
        self,
        X: Any,
        precision: float | None = None,
        *,
        cut_off: float | None = None,
        hint: Any = None,
    ) -> np.ndarray:
        """True for the rows that need no review. Warns if the labels cannot promise that.

        Parameters
        ----------
        X : texts, as for `fit`
        precision : the share of accepted rows that should be right; None for 0.95
        cut_off : accept at this confidence instead, such as one that a report's test rows proved
        hint : as for `predict`
        """
        judged = self._fitted() if hint is None else for_hints(self._fitted(), hint)
        threshold = acceptance.threshold_for(judged, precision, cut_off)
        model, texts = remembering(self._fitted()), self._texts(X)
        new = notice_new_kinds(model, texts, self._progress())
        with self._progress().stage("Predicting", len(texts)) as advance:
            predictions = model.predict(texts, advance)
        if hint is not None:
            predictions = combined(model, predictions, hint)
        accepted = predictions.accepted(threshold)
        if new:
            new.warn()
            accepted &= ~new.contains(texts, accepted)
        return accepted

    def suggest(self, X: Any, n: int = 20, *, train: Any = None) -> np.ndarray:
        """The indices of the rows most worth labelling.

        Parameters
        ----------
        X : unlabelled texts
        n : how many to pick
        train : for a loaded model, the labelled table or texts that it was fitted on
        """
        model = self._with_texts(train)
        texts = read_texts_or_nulls(X, model.fields)
        rows = [row for row, text in enumerate(texts) if text and all(map(str.strip, text))]
        picks = suggest_rows(model, rows, texts.__getitem__, n, 0, self._progress())
        return np.array(picks, dtype=int)

    def audit(self, *, train: Any = None) -> dict[str, list[dict[str, Any]]]:
        """`suspects`: labels that may be wrong. `conflicts`: one text with several labels.

        `confused`: classes that get mixed up.

        Parameters
        ----------
        train : for a loaded model, the labelled table or texts that it was fitted on
        """
        return audit.audit(self._with_texts(train))

    def report(self, path: str | PathLike[str], *, test: Any = None, train: Any = None) -> None:
        """Write one HTML page on how far to trust the model.

        Parameters
        ----------
        path : a file that ends in .html
        test : labelled rows that overrule the held-out ones, as a table or as (texts, labels)
        train : for a loaded model, the labelled table or texts that it was fitted on
        """
        model, other = self._with_texts(train), self._other(None)
        examples: Examples | None
        if is_table(test):
            examples = scoring.read_test_rows(model, Source.of(test), other)
        else:
            examples = from_pair(test, "test", lambda x, y: self._known(x, y, other))
        caller = Caller.of(path_of(test), path_of(train))
        write_report(model, examples, Path(path), self._progress(), other, caller)

    def search(self, X: Any, y: Any, *, beam: int | None = None) -> dict[str, Any]:
        """Search for phrases: each class's `candidates`, the best `mappings`, and `beats_chance`.

        It needs no fit, and changes none.

        Parameters
        ----------
        X, y : texts and their labels, as for `fit`
        beam : None for the search that the method `autoseq` runs under this preset, or a number
            for the paper's search, which then keeps that many candidates for each class
        """
        return self._search(read_examples(X, y, join=self.join), beam)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _adopt(self, model: Model) -> Self:
        classes = model.classes
        # NumPy would round integers past 63 bits to floats.
        is_plain = not any(isinstance(name, str) or abs(name) >= 2**63 for name in classes)
        self.classes_ = np.array(classes, dtype=None if is_plain else object)
        self.class_shares_ = dict(zip(classes, model.summary.class_shares, strict=True))
        self.hint_ = model.hint and hint_record(model.hint)
        return super()._adopt(model)

    def _hinted(self, X: Any, hints: list[str | None]) -> Predictions:
        return combined(for_hints(self._fitted(), hints), self._predictions(X), hints)

    def _other(self, given: Label | None) -> Label | None:
        return other_class(self._fitted(), self.other if given is None else given)

    def _known(self, X: Any, y: Any, other: Label | None = None) -> Examples:
        X, y, _ = split_labels(X, y, is_fitted=True)
        model = self._fitted()
        classes, several = model.classes, model.task.several_labels

        def read(known: list[Label]) -> Examples:
            return read_examples(X, y, fields=model.fields, classes=known, multi_label=several)

        if other is None or other in classes:
            return read(classes)
        columns = read_targets(y, (), several).columns
        if columns is None or other in columns:
            return read([*classes, other])
        # A matrix has no column for `other`, which is a row of zeros there.
        examples = read(classes)
        label_sets = [labels or (len(classes),) for labels in examples.targets]
        return replace(examples, classes=[*classes, other], targets=label_sets)


def _check_comparable(answers: np.ndarray, truth: np.ndarray) -> None:
    if len(answers) != len(truth) or not len(truth):
        raise AutoSeqError(
            f"Got {counted(len(answers), 'text')} and {counted(len(truth), 'label')}. "
            "Give some texts, and one label for each."
        )
    if {isinstance(a, str) for a in answers}.isdisjoint(isinstance(label, str) for label in truth):
        raise AutoSeqError(
            f"The model gives labels such as {listing(answers[:1])}, and y has "
            f"{listing(truth[:1])}. Pass labels of the type that it was fitted on."
        )
