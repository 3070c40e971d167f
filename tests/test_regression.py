"""Numbers as targets."""

import json
import random

import numpy as np
import pytest
import torch
from scipy.stats import entropy, pearsonr
from sklearn.base import clone, is_regressor

from autoseq import AutoSeqError, AutoSeqRegressor, load
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._data.files import read_training
from autoseq._data.source import Source
from autoseq._model.estimates import estimate_correlation
from autoseq._training.paper.tuning.networks import TrainableT5
from autoseq._training.paper.tuning.objective import pole_loss
from tiny import CPU, plain_scores, records, tiny_t5

COUNTS = [count for _ in range(4) for count in range(7)]
TEXTS = [
    " ".join(random.Random(seed).sample(["good"] * count + ["bad"] * (6 - count), 6))
    for seed, count in enumerate(COUNTS)
]
VALUES = [1 + count / 2 for count in COUNTS]


def test_the_loss_is_the_kl_divergence():
    model, rows, poles = tiny_t5("flan"), [[5, 6, 1], [7, 1]], [(5, 1), (8, 9, 1)]
    loss = pole_loss(TrainableT5(from_transformers(model, CPU), rows, 0), [0.25, 1], [poles], 0)
    theirs = plain_scores(model, rows, poles).softmax(1)
    expected = entropy([[0.75, 0.25], [0, 1]], theirs, axis=1).sum()
    torch.testing.assert_close(float(loss([0, 1])), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", ["auto", "autoseq"])
def test_it_learns_stays_in_range_and_reloads(checkpoint, tmp_path, method):
    model = AutoSeqRegressor(method=method, model=checkpoint)
    assert is_regressor(clone(model))
    predicted = model.fit(TEXTS, VALUES).predict(TEXTS)
    assert pearsonr(predicted, VALUES)[0] > 0.7
    assert 1 <= predicted.min() < predicted.max() <= 4
    assert list(model.phrases_) == ["low", "high"]
    assert model.estimate_["pearson"] > 0.5
    unseen = [f"{text} the" for text in TEXTS]
    errors = np.abs(model.predict(unseen) - VALUES)
    assert model.evaluate(unseen, VALUES)["mae"] == pytest.approx(errors.mean())
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert isinstance(loaded, AutoSeqRegressor)
    np.testing.assert_allclose(loaded.predict(TEXTS), predicted, atol=1e-6)
    assert loaded.predict([]).shape == (0,)


def test_the_interval_is_fishers():
    x, noise = np.random.default_rng(0).normal(size=(2, 20))
    middle = np.arctanh(np.corrcoef(x, x + noise)[0, 1])
    expected = np.tanh(middle + np.array([0, -1.64485, 1.64485]) / np.sqrt(20 - 3))
    found = estimate_correlation(x, x + noise, np.ones(len(x)), len(x))
    assert list(found.values()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 1], "two different"), (["a", "b"], "AutoSeqClassifier"), ([1, np.inf], "finite")],
)
def test_bad_targets_are_refused(no_model_loads, values, message):
    with pytest.raises(AutoSeqError, match=message):
        AutoSeqRegressor().fit(["a", "b"], values)


@pytest.mark.parametrize(
    "written", [["1.5", "4"], ["1,5", "4,0"], ["+1.50", "4e0"], ["\uff11\uff0e\uff15", "4"]]
)
def test_fractions_are_values_however_they_are_written(table, written):
    assert read_training(Source(table("t.csv", text="ab", label=written))).targets == [1.5, 4]


def test_a_stray_word_among_values_is_named(table):
    source = Source(table("t.csv", text="abc", label=["1.5", "n/a", "4"]))
    with pytest.raises(AutoSeqError, match=r"row 3: 'n/a' is not a number.*AutoSeqClassifier"):
        read_training(source)
    assert read_training(source, regression=False).classes == ["1.5", "4", "n/a"]
    with pytest.raises(AutoSeqError, match="row 3: 'n/a' is not a plain number"):
        read_training(source, regression=True)


def test_the_flag_overrules_the_labels(table):
    whole, halves = (Source(table(f"{a}.jsonl", text="ab", label=[a, 3])) for a in (1, 1.5))
    assert read_training(whole).classes == [1, 3]
    assert read_training(whole, True).targets == [1, 3]
    assert read_training(halves, False).classes == ["1.5", "3"]


def test_the_commands(cli, fit, table, tmp_path):
    data, model = table("t.csv", text=TEXTS, label=VALUES), tmp_path / "m"
    assert "pearson" in json.loads(fit(data, "--dev", data, "--json")[1])["estimate"]
    data = table("new.csv", text=[f"{text} the" for text in TEXTS], label=VALUES)
    rows = records(cli("predict", model, data)[1])
    assert list(rows[0]) == ["text", "label", "prediction"]
    expected = pearsonr([float(row["prediction"]) for row in rows], VALUES)[0]
    assert json.loads(cli("evaluate", model, data, "--json")[1])["pearson"] == pytest.approx(
        expected
    )
    for command in (
        ["predict", data, "--precision", 0.9],
        ["predict", data, "--top-k", 2],
        ["predict", data, "--probabilities"],
        ["predict", data, "--other", "none"],
        ["count", data],
        ["report"],
        ["audit"],
        ["suggest", data],
    ):
        code, _, err = cli(command[0], model, *command[1:])
        assert "needs a classifier" in err, command
        assert code == 2
