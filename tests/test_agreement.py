"""Cohen's kappa and Krippendorff's alpha, against reference libraries."""

import json

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from autoseq import AutoSeqRegressor, AutoSeqWarning, load
from autoseq._trust import agreement
from tiny import LABELS, TEXTS

UNSEEN = [f"{text} the" for text in TEXTS]
ONE_HOT = np.eye(4, dtype=bool)


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(agreement, "RESAMPLES", 200)


def references(first, second):
    codes = np.unique([first, second], return_inverse=True)[1].reshape(2, -1)
    return cohen_kappa_score(*codes), krippendorff.alpha(codes, level_of_measurement="nominal")


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=2))
def test_classes_and_sets_of_labels_agree_as_the_references_say(pairs):
    codes = np.array(pairs).T
    assume(np.ptp(codes))
    for rows in (np.eye(8, dtype=bool)[codes], (codes[..., None] >> np.arange(3)) % 2 == 1):
        found = agreement.nominal_agreement(*rows, 0.9)
        assert (found["kappa"], found["alpha"]) == pytest.approx(references(*codes))
        assert found["kappa_low"] <= found["kappa"] <= found["kappa_high"] <= 1


@pytest.mark.parametrize(("copied", "level"), [(0.6, 0.9), (0.6, 0.95), (0.97, 0.9)])
def test_the_intervals_hold(copied, level):
    # An answer that copies the label, or else is drawn like one, has exactly that kappa and alpha.
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        labels, guesses = rng.choice(4, (2, 60), p=[0.5, 0.3, 0.1, 0.1])
        answers = np.where(rng.random(60) < copied, labels, guesses)
        found = agreement.nominal_agreement(ONE_HOT[answers], ONE_HOT[labels], level)
        held += [
            found[f"{key}_low"] <= copied <= found[f"{key}_high"] for key in ("kappa", "alpha")
        ]
    assert np.mean(held) >= level - 0.03
    assert copied > 0.9 or np.mean(held) <= level + 0.045


def test_evaluate_gives_both_at_the_level_asked_for(cli, saved, table):
    labels, model = ["bad"] * 5 + LABELS[5:], load(saved)
    test = table("t.csv", text=UNSEEN, label=labels)
    found = json.loads(cli("evaluate", saved, test, "--level", 0.99, "--json")[1])
    expected = references(model.predict(UNSEEN).tolist(), labels)
    assert (found["kappa"], found["alpha"]) == pytest.approx(expected)
    assert found == model.evaluate(test, level=0.99)
    usual = model.evaluate(pd.DataFrame({"text": UNSEEN, "code": labels}), label="code")
    for key in ("kappa_low", "alpha_low", "accuracy_low"):
        assert found[key] < usual[key]
    assert found["classes"]["bad"]["recall_low"] < usual["classes"]["bad"]["recall_low"]
    out = cli("evaluate", saved, test)[1]
    assert f"{usual['kappa']:.3f} ({usual['kappa_low']:.3f} to" in out


def test_agreement_on_one_class_alone_is_undefined(cli, saved, table):
    test = table("t.csv", text=UNSEEN[::2], label=LABELS[::2])
    assert json.loads(cli("evaluate", saved, test, "--json")[1])["kappa"] is None
    assert "undefined" in cli("evaluate", saved, test)[1]


def test_a_regressor_gets_the_alpha_for_numbers(word_model):
    values = [4.5, 1.5] * 7 + [3.0, 2.0]
    model = AutoSeqRegressor(method="encoder", sentence_model=word_model).fit(TEXTS, values)
    found = model.evaluate(UNSEEN, values)
    assert found["alpha"] == pytest.approx(krippendorff.alpha([model.predict(UNSEEN), values]))
    assert found["alpha_low"] < found["alpha"] < found["alpha_high"]


def test_evaluate_leaves_out_the_rows_that_the_model_learnt_from(cli, saved, table, tmp_path):
    wrong = LABELS[1:7]
    mixed = table("t.csv", text=[*map(str.upper, TEXTS), *UNSEEN[:6]], label=[*LABELS, *wrong])
    found = json.loads(cli("evaluate", saved, mixed, "--json", "-o", tmp_path / "f.csv")[1])
    assert found == load(saved).evaluate(UNSEEN[:6], wrong) | {"trained_on": 16}
    assert pd.read_csv(tmp_path / "f.csv")["rows"].sum() == found["rows"] == 6
    assert "Left out 16 rows that the model learnt from" in cli("evaluate", saved, mixed)[1]


def test_training_rows_alone_are_scored_as_they_were_when_held_out(encoder):
    shuffled = np.random.default_rng(0).permutation(LABELS)
    with pytest.warns(AutoSeqWarning, match="no better than"):
        model = encoder().fit(TEXTS, shuffled)
    found = model.evaluate(TEXTS, shuffled)
    assert (found["held_out"], found["trained_on"], found["rows"]) == (True, 16, 16)
    assert found["accuracy"] == pytest.approx(model.estimate_["accuracy"], abs=0.01)
    assert found["accuracy"] < model.score(TEXTS, shuffled)
