"""`agree`: two columns of labels, compared with no model."""

import json
import warnings

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._estimators.agreeing import agree
from tiny import LABELS, TEXTS

NAMES = np.array(["Card lost", "Fees", "Other"])


@pytest.fixture
def coders():
    dice = np.random.default_rng(0)
    first = dice.choice(NAMES, 80)
    return first, np.where(dice.random(80) < 0.7, first, dice.choice(NAMES, 80))


def test_the_figures_are_the_references_however_the_second_coder_spells(cli, table, coders):
    first, second = coders
    spellings = (str.lower, lambda name: f" {name.upper()}.", lambda name: name.replace(" ", "_"))
    typed = [spellings[row % 3](name) for row, name in enumerate(second)]
    path = table("t.csv", Ana=[*first, "Fees", "", "Fees"], Ben=[*typed, "", "Fees", "#N/A"])
    found = json.loads(cli("agree", path, "--label", "Ana", "--with", "ben", "--json")[1])
    codes = np.searchsorted(NAMES, coders)
    assert (found["rows"], found["agreement"]) == (80, np.mean(first == second))
    assert found["kappa_low"] < found["kappa"] < found["kappa_high"]
    assert found["kappa"] == pytest.approx(cohen_kappa_score(first, second))
    assert found["alpha"] == pytest.approx(
        krippendorff.alpha(codes, level_of_measurement="nominal")
    )
    assert list(found["classes"]) == NAMES.tolist()
    for name, figures in found["classes"].items():
        scores = (cohen_kappa_score, precision_score, recall_score)
        expected = [score(first == name, second == name) for score in scores]
        assert [figures[key] for key in ("kappa", "precision", "recall")] == pytest.approx(expected)
    worst = found["confusions"][0]
    assert worst["rows"] == np.sum((first == worst["label"]) & (second == worst["with"])) > 1
    assert found == agree(pd.read_csv(path), "Ana", "Ben")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_disagreements_are_written_out_to_settle(cli, table, coders, tmp_path, suffix):
    first, second = coders
    path = table("t.csv", text=[f"=ticket {n}" for n in range(80)], label=first, llm=second)
    code, out, _ = cli("agree", path, "--with", "llm", "-o", output := tmp_path / f"d.{suffix}")
    written = pd.read_csv(output) if suffix == "csv" else pd.read_excel(output, engine="openpyxl")
    assert list(written) == ["row", "text", "label", "llm", "settled"]
    assert written["row"].tolist() == (2 + np.flatnonzero(first != second)).tolist()
    assert written["text"].str.startswith("'=" if suffix == "csv" else "=").all()
    assert (code, f"agree on {np.sum(first == second)} of the 80 rows" in out) == (0, True)


def test_several_labels_get_a_kappa_each():
    frame = pd.DataFrame(
        {"a": ["x; y", "x", "-", "y", "z; x", "y"], "b": ["Y;x", "x; y", "-", "y", "z", None]}
    )
    found = agree(frame, "a", "b", multi_label=True)
    assert (found["rows"], found["agreement"], found["classes"]["z"]["kappa"]) == (5, 0.6, 1)
    expected = cohen_kappa_score([1, 1, 0, 0, 1], [1, 1, 0, 0, 0])
    assert found["classes"]["x"]["kappa"] == pytest.approx(expected)
    assert {"label": "x", "with": None, "rows": 1} in found["confusions"]
    with pytest.raises(AutoSeqError, match="multi_label=True"):
        agree(frame, "a", "b")


def test_ratings_also_get_the_alpha_for_numbers():
    ratings = [[1, 2, 3, 4, 5, 3, 2], [2, 2, 3, 5, 5, 4, 1.0]]
    found = agree(pd.DataFrame(dict(zip("ab", ratings, strict=True))), "a", "b")
    assert found["interval_alpha"] == pytest.approx(krippendorff.alpha(ratings))
    assert found["agreement"] == 3 / 7


def test_a_label_that_only_the_second_column_has_is_a_disagreement():
    frame = pd.DataFrame({"label": ["a", "b", "a", "b"], "llm": ["a", "b", "a", "unsure"]})
    with pytest.warns(AutoSeqWarning, match="never uses: 'unsure'"):
        assert agree(frame, with_="llm")["agreement"] == 0.75


@pytest.mark.parametrize("columns", [("label", "Ben"), ("Ben", "label")])
def test_guesses_are_not_a_coders_labels(cli, table, word_model, tmp_path, columns):
    path = table("t.csv", text=TEXTS, label=[*LABELS[:10], *[""] * 6], Ben=LABELS)
    flags = ["--method", "encoder", "--sentence-model", word_model, "--text", "text"]
    filled = tmp_path / "filled.csv"
    with warnings.catch_warnings(action="ignore"):  # ten labels give a poor model
        assert cli("fill", path, "-o", filled, *flags)[0] == 0
    with pytest.warns(AutoSeqWarning, match="left out 6 rows where 'label' holds a guess"):
        found = agree(filled, *columns)
    assert found["rows"] == 10


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--with", "nobody"], "Name the right one with --with."),
        (["--with", "LABEL"], "two different ones"),
        (["--with", "empty"], "both have an answer in 0 rows"),
        (["--with", "b", "--level", "95"], "--level needs"),
        (["--with", "b", "-o", "TABLE"], "would replace"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, table, flags, cause):
    path = table("t.csv", label=["a", "b"], b=["a", "a"], empty=["", ""])
    code, _, err = cli("agree", path, *(path if flag == "TABLE" else flag for flag in flags))
    assert (code, cause in err) == (2, True), err
