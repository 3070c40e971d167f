"""The estimator as Python users meet it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from autoseq import AutoSeqClassifier, AutoSeqError, AutoSeqWarning, load
from autoseq._backbones.t5.graph_backbone import GraphT5
from autoseq._backbones.t5.scoring import score_encoded
from autoseq._backbones.text.prompt import Prompt
from tiny import LABELS, TEXTS, may_guess, rows_of

METHODS = ["auto", "autoseq"]


@may_guess
def test_the_scikit_learn_contract(tiny):
    estimator = tiny(phrases={"bad": "dog", "good": "cat"})
    assert is_classifier(estimator)
    assert clone(estimator).get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        estimator.predict(["cat"])
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), estimator)
    assert pipeline.fit([text.upper() for text in TEXTS], LABELS).score(TEXTS, LABELS) == 1
    assert cross_val_score(estimator, TEXTS, LABELS, cv=2, error_score="raise").min() > 0.8
    search = GridSearchCV(estimator, {"method": METHODS}, cv=2, error_score="raise")
    assert list(search.fit(TEXTS, LABELS).classes_) == ["bad", "good"]


@may_guess
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("names", [["zebra", "apple", "mango"], [3, 10, -1], [True, False]])
def test_labels_keep_their_type_and_match_the_columns(tiny, tmp_path, method, names):
    texts, labels = rows_of(names, 4)
    fitted = tiny(method=method).fit(texts, labels)
    fitted.save(tmp_path / "model")
    for model in (fitted, load(tmp_path / "model")):
        probabilities, predicted = model.predict_proba(texts), model.predict(texts)
        assert model.classes_.tolist() == list(model.phrases_) == sorted(names)
        assert (model.classes_[probabilities.argmax(1)] == predicted).all()
        assert {type(label) for label in predicted.tolist()} == {type(names[0])}
        np.testing.assert_allclose(probabilities.sum(1), 1)
        assert model.score(texts, labels) == np.mean(predicted == np.array(labels))


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_output_shapes(fitted, rows):
    assert fitted.predict_proba(TEXTS[:rows]).shape == (rows, 2)
    assert fitted.predict(np.array(TEXTS[:rows])).shape == (rows,)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("ab", ["x", "y"], "list of texts, not a single str"),
        (["a", "b"], "xy", "list of labels"),
        (["a", "b"], [1, "1"], "mix types"),
        (["a", "b"], [True, 2], "mix types"),
        (["a", "b"], None, "y is None"),
        (["a", "b"], np.array([[0, 2], [1, 0]]), "holds 0 or 1"),
        (["a", "b"], [0.5, 3.2], "continuous.*regressor"),
        (["a", "b"], ["x", "x"], "only one class"),
        (["a", " "], ["x", "y"], "blank at index 1"),
        (["a", np.nan], ["x", "y"], "index 1 holds nan"),
        (["a", "b"], ["x", None], "label at index 1 is None"),
        (["a", "b"], pd.Series(["x", pd.NA], dtype="string"), "label at index 1"),
        (["a", "b", "c"], ["x", "y"], "3 texts and 2 labels"),
        ([("a", "b"), "c"], ["x", "y"], "index 1 has 1"),
        ([], [], "no rows"),
        (["a"] * 1001, list(range(1001)), "limit is 1,000 classes"),
    ],
)
def test_bad_input_is_refused_before_a_model_loads(no_model_loads, texts, labels, message):
    with pytest.raises(AutoSeqError, match=message):
        AutoSeqClassifier().fit(texts, labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "method needs one of auto, .*not 'magic'"),
        ({"preset": "slow"}, "preset needs one of"),
        ({"random_state": -1}, "seed needs a whole number"),
        ({"budget": "soon"}, "budget needs a time"),
        ({"budget": 0}, "above zero"),
        ({"budget": 60, "method": "autoseq"}, "only with the method 'auto'"),
        ({"preset": "paper"}, "Add method='autoseq'"),
        ({"method": "encoder", "model": "t5"}, "^model works only with"),
        ({"method": "autoseq", "classes": ["good", "bad"]}, "cannot start from a codebook"),
        ({"classes": ["good"]}, "^classes needs two or more"),
        ({"multi_label": True, "class_shares": {"good": 1, "bad": 1}}, "leave class_shares out"),
        ({"method": "manual"}, "needs phrases"),
        ({"phrases": {"good": "yes"}}, "lack the classes 'bad'"),
        ({"phrases": {"fine": "yes"}}, "'fine' in the phrases is not a class"),
        ({"phrases": "nowhere.json"}, "nowhere.json"),
        ({"template": "{text}"}, r"exactly one \[MASK\]"),
        ({"device": "abacus"}, "'abacus' is not available"),
    ],
)
def test_bad_settings_are_refused_before_a_model_loads(no_model_loads, options, message):
    with pytest.raises(AutoSeqError, match=message) as caught:
        AutoSeqClassifier(**options).fit(TEXTS, LABELS)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.search(TEXTS, LABELS, beam=0), "^beam needs"),
        (lambda model: model.count(TEXTS, checked=TEXTS), "^checked needs a pair"),
        (lambda model: model.count(TEXTS, exclude="none"), "^exclude names 'none'"),
        (lambda model: model.evaluate(["cat"], ["odd"]), "not a class"),
        (lambda model: model.score(TEXTS, ["good"]), "16 texts and 1 label"),
        (lambda model: model.score(TEXTS, [0, 1] * 8), "type that it was fitted on"),
    ],
)
def test_errors_after_fitting_name_arguments_and_no_flag(fitted, call, message):
    with pytest.raises(AutoSeqError, match=message) as caught:
        call(fitted)
    assert "--" not in str(caught.value)


def test_a_frame_gives_its_text_column_to_a_model_fitted_on_a_list(fitted):
    frame = pd.DataFrame({"label": LABELS, "text": TEXTS})
    assert fitted.predict(frame).tolist() == LABELS


def test_the_columns_of_the_fit_are_recorded_and_others_are_refused(encoder):
    model = encoder().fit(pd.DataFrame({"review": TEXTS}), LABELS)
    assert model.feature_names_in_.tolist() == ["review"]
    assert model.n_features_in_ == 1
    with pytest.raises(AutoSeqError, match="lacks 'review'"):
        model.predict(pd.DataFrame({"comment": TEXTS}))
    assert not hasattr(model.fit(TEXTS, LABELS), "feature_names_in_")


@pytest.mark.parametrize("classes", [2, 3])
def test_decisions_and_logarithms_give_the_probabilities(encoder, classes):
    model = encoder().fit(*rows_of(["good", "bad", "enough"][:classes], 8))
    texts = ["good bad", "enough"]
    probabilities, decisions = model.predict_proba(texts), model.decision_function(texts)
    logits = np.column_stack([[0, 0], decisions]) if classes == 2 else decisions
    np.testing.assert_allclose(softmax(logits, 1), probabilities, atol=1e-6)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(texts)), probabilities, atol=1e-6)


def test_integers_past_63_bits_stay_whole(encoder, tmp_path):
    labels = [2**63 + 5, 1] * 8
    encoder().fit(TEXTS, labels).save(tmp_path / "m")
    assert load(tmp_path / "m").predict(TEXTS).tolist() == labels
    assert load(tmp_path / "m").score(TEXTS, labels) == 1


@may_guess
@pytest.mark.parametrize("setting", ["phrases", "descriptions", "classes"])
def test_names_in_the_settings_stand_for_labels_that_a_wrapper_encoded(tiny, setting):
    estimator, folds = tiny(**{setting: {"bad": "dog", "good": "cat"}}), StratifiedKFold(2)
    found = cross_val_predict(estimator, TEXTS, LABELS, cv=folds, method="predict_proba")
    texts, labels = np.array(TEXTS), np.array(LABELS)
    for train, test in folds.split(texts, labels):
        expected = clone(estimator).fit(texts[train], labels[train]).predict_proba(texts[test])
        np.testing.assert_allclose(found[test], expected, atol=1e-6)


def test_encoded_labels_come_back_as_codes_and_an_unsorted_order_is_refused(tiny, tmp_path):
    codes = [1, 0] * 8
    with pytest.raises(AutoSeqError, match="list the classes in sorted order"):
        tiny(phrases={"good": "cat", "bad": "dog"}).fit(TEXTS, codes)
    model = tiny(phrases={"bad": "dog", "good": "cat"}).fit(TEXTS, codes, dev=(TEXTS, codes))
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").phrases_ == {0: "dog", 1: "cat"}
    assert load(tmp_path / "m").predict(TEXTS).tolist() == codes


def test_a_list_of_names_for_codes_is_given_by_its_positions(tiny):
    names, codes = ["good", "bad"], [0, 1] * 8
    with pytest.raises(AutoSeqError, match=r"classes=dict\(enumerate\(names\)\)"):
        tiny(classes=names).fit(TEXTS, codes)
    for setting in ("classes", "descriptions"):
        model = tiny(**{setting: dict(enumerate(names))}).fit(TEXTS, codes)
        assert model.phrases_ == {0: "good", 1: "bad"}


def test_one_against_the_rest_is_never_given_the_names_of_all_the_classes(tiny):
    with pytest.raises(AutoSeqError, match="not a class"):
        tiny(classes=["bad", "enough", "good"]).fit(TEXTS, [1, 0] * 8)


@may_guess
def test_pairs_as_tuples_or_a_frame(tiny):
    pairs = [(text, "the film") for text in TEXTS]
    frame = pd.DataFrame(pairs, columns=["premise", "hypothesis"])
    model = tiny(method="autoseq").fit(frame, pd.Series(LABELS))
    expected = tiny(method="autoseq").fit(pairs, LABELS).predict_proba(pairs)
    np.testing.assert_array_equal(model.predict_proba(pairs), expected)
    np.testing.assert_array_equal(model.predict_proba(frame.iloc[:, ::-1].assign(id=1)), expected)
    with pytest.raises(AutoSeqError, match="'premise', 'hypothesis'"):
        model.predict(TEXTS)


@may_guess
def test_repeated_calls_encode_each_text_once_and_no_phrase(tiny, monkeypatch, texts_read):
    model = tiny().fit(*rows_of(list("uvwxyz"), 2))
    texts_read["t5"].clear()
    monkeypatch.delattr(GraphT5, "__init__")
    monkeypatch.delattr(Prompt, "phrase")
    for text in ("cat", "dog", "cat dog"):
        model.predict([text])
    assert texts_read["t5"] == ["cat", "dog", "cat dog"]


@may_guess
@pytest.mark.parametrize("method", METHODS)
def test_order_and_batching_move_probabilities_only_by_rounding(tiny, monkeypatch, method):
    monkeypatch.setenv("AUTOSEQ_CACHE", "off")
    texts, labels = rows_of([f"class number {n}" for n in "uvwxyz"], 3)
    model = tiny(method=method).fit(texts, labels)
    singly = np.concatenate([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(model.predict_proba(texts[::-1])[::-1], singly, atol=1e-4)


def test_curly_quotes_and_line_breaks_change_nothing(fitted):
    plain, edited = fitted.predict_proba(["it's good film", "it\u2019s  good\r\nfilm "])
    np.testing.assert_allclose(plain, edited, atol=1e-6)


def test_long_texts_get_one_warning(fitted):
    with pytest.warns(AutoSeqWarning, match="Shortened 2 rows") as caught:
        assert fitted.predict(["good " * 5000, "cat", "bad " * 5000]).shape == (3,)
    assert len(caught) == 1


def test_unknown_characters_give_a_warning_and_no_confident_guess(fitted):
    with pytest.warns(AutoSeqWarning, match="No answer for 2 texts"):
        probabilities = fitted.predict_proba(["这部电影很好", "🙂🙂", "{good} good film </s>"])
    assert probabilities[:2].tolist() == [[0.5, 0.5]] * 2
    assert probabilities[2, 0] != 0.5


def test_a_text_that_cannot_be_read_gets_no_class(fitted):
    with pytest.warns(AutoSeqWarning, match="No answer for 1 text"):
        assert fitted.predict(["这部电影很好", "good good"]).tolist() == ["", "good"]


@pytest.mark.parametrize(("method", "cure"), [("auto", "with sentence_model"), ("autoseq", "mt5")])
def test_a_table_that_no_network_can_spell_names_the_cure(tiny, method, cure):
    with pytest.raises(AutoSeqError, match=cure):
        tiny(method=method).fit(["很好", "不好"] * 2, ["good", "bad"] * 2)


def test_phrases_with_identical_tokens_are_both_named(tiny):
    with pytest.raises(AutoSeqError, match="'猫', '犬' have identical tokens"):
        tiny(phrases={"bad": "猫", "good": "犬"}).fit(TEXTS, LABELS)


# A random network on a few rows may well be guessing.
@pytest.mark.filterwarnings("ignore:The estimated:autoseq.AutoSeqWarning")
@pytest.mark.parametrize("method", METHODS)
def test_a_class_with_one_row_is_learnt_with_a_warning(tiny, method):
    with pytest.warns(AutoSeqWarning, match="'other'.*could not be validated"):
        model = tiny(method=method, preset="balanced").fit([*TEXTS, "7 7 7"], [*LABELS, "other"])
    other = model.predict_proba(["7 7 7", *TEXTS])[:, 2]
    assert other[0] > other[1:].max()


@pytest.mark.parametrize("method", METHODS)
def test_one_row_a_class_fits_without_an_estimate(tiny, method):
    with pytest.warns(AutoSeqWarning, match="Only one row"):
        assert tiny(method=method).fit(["good", "bad"], [1, 0]).estimate_ is None


@pytest.mark.parametrize("method", METHODS)
def test_shuffled_labels_give_a_warning(tiny, method):
    texts, labels = rows_of(["x", "y"], 24)
    with pytest.warns(AutoSeqWarning, match="no better than always choosing the commonest class"):
        tiny(method=method).fit(texts, np.random.default_rng(0).permutation(labels))


@may_guess
@pytest.mark.parametrize("method", METHODS)
def test_refitting_starts_afresh(tiny, method):
    five, eight = rows_of(list("abcde"), 2), rows_of(list("abcdefgh"), 2)
    refitted, fresh = tiny(method=method).fit(*five).fit(*eight), tiny(method=method).fit(*eight)
    assert refitted.phrases_ == fresh.phrases_
    np.testing.assert_array_equal(refitted.predict_proba(TEXTS), fresh.predict_proba(TEXTS))


@may_guess
@pytest.mark.filterwarnings("ignore:The search found too few distinct phrases")
@pytest.mark.parametrize("method", METHODS)
def test_150_classes_each_get_their_own_phrase(tiny, method):
    model = tiny(method=method).fit(*rows_of(list(range(150)), 2))
    assert len(set(model.phrases_.values())) == 150


@may_guess
def test_labels_found_by_pruning_are_the_most_probable(tiny):
    texts, labels = rows_of(list(range(12)), 2)
    phrases = {label: f"{'ab'[label % 2]}{label} cat" for label in labels}
    model = tiny(method="manual", phrases=phrases).fit(texts, labels)
    backbone = model._model.backbones["t5"].get()
    rows = backbone.prompt.tokens([(text,) for text in texts])
    targets = list(map(backbone.prompt.target, backbone.phrases))
    every_score = score_encoded(backbone.network, backbone.network.encode(rows), targets)
    unbiased = every_score.numpy() - model._model.phrase_head.centres
    assert model.predict(texts).tolist() == unbiased.argmax(1).tolist()
    assert model.predict_proba(texts).argmax(1).tolist() == unbiased.argmax(1).tolist()
