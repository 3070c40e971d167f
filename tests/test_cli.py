"""The commands, on a tiny checkpoint."""

import json
import subprocess
import sys

import numpy as np
import pytest
from autoseq._bulk import prediction
from sklearn.metrics import f1_score

from autoseq import load
from autoseq._data.reading import read_table
from autoseq._model.metrics import calibration_error
from tiny import LABELS, TEXTS, records


def test_help_imports_nothing_slow():
    code = "import sys, autoseq._cli.app; print({'torch', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_fit_shows_phrases_shares_and_what_to_run_next(fit, train, tmp_path):
    code, out, err = fit(train)
    assert code == 0
    assert load(tmp_path / "m").method == "auto"
    assert ["good", "good", "50%"] in [line.split() for line in out.splitlines()]
    assert "Share in each prediction: the phrases" in out
    assert f"autoseq predict {tmp_path / 'm'}" in out
    assert "16 rows in 2 classes" in err


@pytest.mark.parametrize("method", ["auto", "autoseq"])
def test_fit_prints_one_json_object(fit, train, tmp_path, method):
    code, out, _ = fit(train, "--dev", train, "--method", method, "--json")
    result = json.loads(out)
    assert code == 0
    assert result["phrases"] == load(tmp_path / "m").phrases_
    low, accuracy, high = (result["estimate"][key] for key in ("low", "accuracy", "high"))
    assert 0 <= low <= accuracy <= high <= 1


def test_two_text_flags_equal_tuples(fit, table, tiny, tmp_path):
    second = TEXTS[::-1]
    path = table("pairs.csv", b=second, kind=LABELS, note=TEXTS, a=TEXTS)
    assert fit(path, "--text", "a", "--text", "b", "--label", "kind")[0] == 0
    pairs = list(zip(TEXTS, second, strict=True))
    expected = tiny().fit(pairs, LABELS).predict_proba(pairs)
    np.testing.assert_allclose(load(tmp_path / "m").predict_proba(pairs), expected, atol=1e-6)


def test_phrases_from_a_file_match_classes_in_any_case(fit, train, tmp_path):
    (tmp_path / "p.json").write_text('\ufeff{"Good": "red", "BAD": "blue"}', encoding="utf-8")
    out = fit(train, "--method", "manual", "--phrases", tmp_path / "p.json", "--json")[1]
    assert json.loads(out)["phrases"] == {"bad": "blue", "good": "red"}


def test_predict_keeps_rows_in_order_across_chunks(cli, saved, table, monkeypatch):
    monkeypatch.setattr(prediction, "CHUNK_ROWS", 3)
    texts = [*TEXTS[:4], "", " ", "", "", *TEXTS[4:], "nan"]
    code, out, err = cli("predict", saved, table("t.csv", id=range(len(texts)), Text=texts))
    rows = records(out)
    assert code == 0
    assert list(rows[0]) == ["id", "Text", "prediction", "confidence"]
    assert [row["id"] for row in rows] == [str(n) for n in range(len(texts))]
    assert {row["prediction"] + row["confidence"] for row in rows[4:8]} == {""}
    assert err.count("warning") == err.count("4 rows (rows 6, 7, 8, 9)") == 1
    filled, model = rows[:4] + rows[8:], load(saved)
    assert [row["prediction"] for row in filled] == model.predict([*TEXTS, "nan"]).tolist()
    confidence = model.predict_proba([*TEXTS, "nan"]).max(1)
    assert [float(row["confidence"]) for row in filled] == pytest.approx(confidence, abs=1e-4)


def test_predict_may_overwrite_its_input_and_keeps_earlier_predictions(cli, saved, train):
    for _ in range(2):
        assert cli("predict", saved, train, "-o", train)[0] == 0
    rows = records(train.read_text())
    assert [row["text"] for row in rows] == TEXTS
    assert all(row["previous_prediction"] == row["prediction"] != "" for row in rows)


def test_predict_never_replaces_its_workbook(cli, saved, table):
    book = table("book.xlsx", text=TEXTS)
    before = book.read_bytes()
    code, _, err = cli("predict", saved, book, "-o", book)
    assert code == 2
    assert "other sheets" in err
    assert book.read_bytes() == before


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_typed_labels_come_back_typed(cli, fit, table, tmp_path, suffix):
    labels = [10 if label == "good" else -1 for label in LABELS]
    path = table(f"t{suffix}", text=TEXTS, label=labels)
    fit(path)
    cli("predict", tmp_path / "m", path, "-o", tmp_path / f"out{suffix}")
    assert [cells[2] for _, cells in read_table(tmp_path / f"out{suffix}", []).rows()] == labels


def test_evaluate_agrees_with_the_estimator(cli, saved, table):
    labels = ["bad"] * 5 + LABELS[5:]
    out = cli("evaluate", saved, table("t.tsv", text=TEXTS, label=labels), "--json")[1]
    result, predicted = json.loads(out), load(saved).predict(TEXTS)
    assert result["accuracy"] == np.mean(predicted == np.array(labels)) < 1
    assert result["macro_f1"] == pytest.approx(f1_score(labels, predicted, average="macro"))
    assert 0 < result["ece"] < 1


def test_evaluate_remembers_the_columns_of_the_fit(cli, fit, table, tmp_path):
    path = table("t.csv", review=TEXTS, reply=TEXTS[::-1], mood=LABELS)
    fit(path, "--text", "review", "--label", "mood")
    assert json.loads(cli("evaluate", tmp_path / "m", path, "--json")[1])["accuracy"] == 1


def test_calibration_error_on_a_worked_case():
    confidence, correct = np.array([1, 0.9, 0.55, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidence, correct) == pytest.approx(0.5 * 0.45 + 0.5 * 0.45)


def test_search_lists_candidates_and_mappings(cli, train, checkpoint):
    arguments = ["search", train, "--search-model", checkpoint, "--beam", 6]
    result = json.loads(cli(*arguments, "--json")[1])
    assert [len(own) for own in result["candidates"].values()] == [6, 6]
    assert set(result["candidates"]["good"][0]) == {"phrase", "score", "contrastive"}
    best = result["mappings"][0]
    chosen = [
        item["contrastive"]
        for name, own in result["candidates"].items()
        for item in own
        if item["phrase"] == best["phrases"][name]
    ]
    assert best["score"] == pytest.approx(sum(chosen))
    assert "After re-ranking" in cli(*arguments)[1]


def test_labels_cannot_drive_the_terminal(fit, table):
    out = fit(table("t.jsonl", text=TEXTS, label=[f"\x1b[31m[b]{label}" for label in LABELS]))[1]
    assert "\x1b" not in out
    assert r"\x1b[31m[b]good" in out


def test_bad_input_exits_with_2_before_any_model_loads(cli, saved, train, table, no_model_loads):
    folder = train.parent
    cases = {
        "does not exist": ["fit", folder / "nothing.csv", "-o", folder / "m"],
        "not an autoseq model": ["fit", train, "-o", folder],
        "not a writable folder": ["fit", train, "-o", train / "m"],
        "method needs one of": ["fit", train, "-o", folder / "m", "--method", "x"],
        "one column twice": ["fit", train, "-o", folder / "m", "--text", "label"],
        "row 2: the label 'odd'": ["evaluate", saved, table("a.csv", text=["x"], label=["odd"])],
        "expects 1 text a row": ["predict", saved, table("b.csv", a=["x"], b=["y"])],
        "Cannot write a table": ["predict", saved, train, "-o", folder / "out.docx"],
        "is not a folder": ["predict", folder / "nothing", train],
        "--beam": ["search", train, "--beam", 0],
    }
    for message, arguments in cases.items():
        code, out, err = cli(*arguments)
        assert (code, out) == (2, "")
        assert message in err
