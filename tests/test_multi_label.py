"""Several labels a row."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import cross_val_score

from autoseq import load
from autoseq._model.tasks import MultiLabel
from autoseq._tables.reading import read_table
from tiny import records

NAMES = ["bad", "cat", "good"]
MATRIX = np.array([[n // 4 % 2, n // 2 % 2, n % 2] for n in range(64)])
LISTS = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in MATRIX]
TEXTS = [
    " ".join(random.Random(seed).sample(words := 4 * names + ["it", "was"], len(words)))
    for seed, names in enumerate(LISTS)
]


@pytest.fixture(scope="module")
def model(encoder):
    return encoder().fit(TEXTS, LISTS)


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "lists")
    return tmp_path / "lists"


def test_lists_come_back_as_lists_and_decisions_have_their_signs(model, folder):
    for fitted in (model, load(folder)):
        assert fitted.predict(TEXTS).tolist() == LISTS
        assert ((fitted.decision_function(TEXTS) > 0) == MATRIX).all()
        assert fitted.predict([]).shape == (0,)
    assert model.estimate_["micro_f1"] > 0.9


def test_a_matrix_comes_back_as_one_and_suits_scikit_learns_scorers(encoder, tmp_path):
    encoder().fit(TEXTS, MATRIX).save(tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict(TEXTS), MATRIX)
    assert cross_val_score(encoder(), TEXTS, MATRIX, cv=2, scoring="f1_micro").min() > 0.9


@pytest.mark.parametrize("named_by", ["frame", "codebook"])
def test_predictions_keep_the_order_of_the_matrixs_columns(encoder, named_by):
    names, matrix = NAMES[::-1], MATRIX[:, ::-1]
    if named_by == "frame":
        model = encoder().fit(TEXTS, pd.DataFrame(matrix, columns=names))
    else:
        model = encoder(classes=names).fit(TEXTS, matrix)
    assert model.classes_.tolist() == names
    assert model.score(TEXTS, matrix) > 0.9


def test_in_a_matrix_a_row_unlike_every_class_has_no_label(encoder):
    model = encoder(other="none").fit(TEXTS, MATRIX)
    texts, truth = [TEXTS[1], "4 8 15 16"], [[0, 0, 1], [0, 0, 0]]
    assert model.predict(texts).tolist() == truth
    assert model.score(texts, truth) == 1
    assert model.score(TEXTS, MATRIX) == accuracy_score(MATRIX, model.predict(TEXTS))


@pytest.mark.parametrize("shape", ["lists", "cells", "columns"])
def test_every_shape_of_table_gives_the_model_of_python(cli, encoder, table, tmp_path, shape):
    rows = [row for row, names in enumerate(LISTS) if names]
    texts, lists = [TEXTS[row] for row in rows], [LISTS[row] for row in rows]
    if shape == "lists":
        path, flags = table("t.jsonl", text=texts, label=lists), ["--multi-label"]
    elif shape == "cells":
        path, flags = table("t.csv", text=texts, label=map("; ".join, lists)), ["--multi-label"]
    else:
        path = table("t.csv", text=texts, **dict(zip(NAMES, MATRIX[rows].T.tolist(), strict=True)))
        flags = [word for name in NAMES for word in ("--label", name)]
    flags += ["--method", "encoder", "--sentence-model", encoder().sentence_model]
    out = cli("fit", path, "-o", tmp_path / "m", *flags)[1]
    assert "The new labels score about" in out
    expected = encoder().fit(texts, lists).predict_proba(TEXTS)
    np.testing.assert_allclose(load(tmp_path / "m").predict_proba(TEXTS), expected, atol=1e-4)
    assert json.loads(cli("evaluate", tmp_path / "m", path, "--json")[1])["micro_f1"] > 0.9


def test_a_prediction_is_a_list_or_in_a_sheet_a_cell(cli, folder, table, tmp_path):
    data = table("t.csv", text=TEXTS[:8])
    for name in ("out.jsonl", "out.parquet"):
        cli("predict", folder, data, "-o", tmp_path / name)
        assert [cells[1] for _, cells in read_table(tmp_path / name, []).rows()] == LISTS[:8]
    rows = records(cli("predict", folder, data, "--probabilities")[1])
    assert rows[7]["prediction"] == "bad; cat; good"
    assert float(rows[7]["probability_cat"]) > 0.5
    assert "Use --probabilities" in cli("predict", folder, data, "--top-k", 2)[2]


def test_the_figures_equal_scikit_learns(model):
    truth = MATRIX ^ (np.random.default_rng(0).random(MATRIX.shape) < [0.1, 0.2, 0.4])
    found = model.evaluate(TEXTS, truth)
    for average in ("micro", "macro"):
        assert found[f"{average}_f1"] == pytest.approx(f1_score(truth, MATRIX, average=average))
    assert found["accuracy"] == model.score(TEXTS, truth) == accuracy_score(truth, MATRIX)
    expected = f1_score(truth, MATRIX, average=None)
    assert [scores["f1"] for scores in found["classes"].values()] == pytest.approx(expected)


def test_each_label_is_counted_by_itself(model):
    shares = model.count(TEXTS[1::2] + TEXTS[7::8] * 4)["shares"]
    assert [counted["share"] for counted in shares.values()] == pytest.approx(
        [0.75, 0.75, 1], abs=0.08
    )


def test_a_missing_label_is_a_suspect(encoder):
    suspects = encoder().fit(TEXTS, [*LISTS[:7], ["bad"], *LISTS[8:]]).audit()["suspects"]
    assert suspects[0]["row"] == 7
    assert suspects[0]["likelier"] == NAMES


def test_a_label_with_five_examples_keeps_near_the_shared_threshold():
    targets = np.column_stack([np.arange(200) % 2, np.arange(200) < 5]).astype(float)
    probabilities = np.column_stack([0.1 + 0.8 * targets[:, 0], np.full(200, 0.02)])
    common, rare = MultiLabel(["a", "b"], [0.5, 0.5]).tuned(probabilities, targets).thresholds
    assert rare == pytest.approx(common, abs=0.1)
