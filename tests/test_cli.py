"""The commands, on a tiny checkpoint."""

import io
import json
import re
import signal
import subprocess
import sys
from itertools import chain

import numpy as np
import openpyxl
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from autoseq import load
from autoseq._cli.commands import COMMANDS
from autoseq._model.metrics import calibration_error
from autoseq._storage import writing
from autoseq._tables.reading import read_table
from autoseq._workflows import bulk
from tiny import LABELS, TEXTS, records, rows_of


def test_help_imports_nothing_slow():
    code = "import sys, autoseq._cli.app; print({'torch', 'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_help_lists_every_command_whole_and_each_has_an_example(cli):
    listed = " ".join(cli("--help")[1].split())
    assert "Label a table: demo" in listed
    for command in chain.from_iterable(COMMANDS.values()):
        name, summary = command.__name__, " ".join(command.__doc__.split("\n\n")[0].split())
        assert f"{name} {summary}" in listed
        shown = cli(name, "--help")[1]
        example = re.search(rf"Example: autoseq {name}\b(.*?)\n\n", shown, re.S)
        assert example, name
        for flag in re.findall(r" (--?[a-z][\w-]*)", example[1]):
            assert re.search(rf"^  (-\w, )?{flag}\b", shown, re.M), (name, flag)


def test_fit_shows_phrases_shares_and_what_to_run_next(fit, train, tmp_path):
    code, out, err = fit(train)
    assert code == 0
    assert load(tmp_path / "m").method == "auto"
    assert ["good", "good", "50%"] in [line.split() for line in out.splitlines()]
    assert "About 100% of the new labels are right" in out
    assert "rows a second" in out
    assert f"autoseq predict {tmp_path / 'm'}" in out
    assert "16 labelled rows in 2 classes" in err


@pytest.mark.parametrize("method", ["auto", "autoseq"])
def test_fit_prints_one_json_object(fit, train, table, tmp_path, method):
    labels = ["bad", "good", *LABELS[2:]]
    dev = table("dev.csv", text=TEXTS, label=labels)
    code, out, _ = fit(train, "--dev", dev, "--method", method, "--json")
    result, model = json.loads(out), load(tmp_path / "m")
    assert code == 0
    assert set(result) >= {"phrases", "estimate", "parts", "class_shares"}
    assert result["phrases"] == model.phrases_
    right = int((model.predict(TEXTS) == np.array(labels)).sum())
    low, high = binomtest(right, 16).proportion_ci(0.9, "wilson")
    expected = {"accuracy": right / 16, "low": low, "high": high}
    assert result["estimate"] == pytest.approx(expected, abs=1e-3)


def test_two_text_flags_equal_tuples(fit, table, tiny, tmp_path):
    second = TEXTS[::-1]
    path = table("pairs.csv", b=second, kind=LABELS, note=TEXTS, a=TEXTS)
    assert fit(path, "--text", "a", "--text", "b", "--label", "kind")[0] == 0
    pairs = list(zip(TEXTS, second, strict=True))
    expected = tiny().fit(pairs, LABELS).predict_proba(pairs)
    np.testing.assert_allclose(load(tmp_path / "m").predict_proba(pairs), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_phrases_from_a_file_match_classes_in_any_case(fit, train, tmp_path):
    (tmp_path / "p.json").write_text('\ufeff{"Good": "red", "BAD": "blue"}', encoding="utf-8")
    out = fit(train, "--method", "manual", "--phrases", tmp_path / "p.json", "--json")[1]
    assert json.loads(out)["phrases"] == {"bad": "blue", "good": "red"}


@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
def test_predict_keeps_rows_in_order_across_chunks(cli, saved, table, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_ROWS", 3)
    texts = [*TEXTS[:4], "", " ", "", "", *TEXTS[4:], "none"]
    code, out, err = cli("predict", saved, table("t.csv", id=range(len(texts)), Text=texts))
    rows = records(out)
    assert code == 0
    assert list(rows[0]) == ["id", "Text", "prediction", "confidence"]
    assert [row["id"] for row in rows] == [str(n) for n in range(len(texts))]
    assert {row["prediction"] + row["confidence"] for row in rows[4:8]} == {""}
    assert err.count("warning") == 1
    assert "4 rows (rows 6, 7, 8, 9)" in err
    filled, model = rows[:4] + rows[8:], load(saved)
    assert [row["prediction"] for row in filled] == model.predict([*TEXTS, "none"]).tolist()
    confidence = model.predict_proba([*TEXTS, "none"]).max(1)
    assert [float(row["confidence"]) for row in filled] == pytest.approx(confidence, abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*already has predictions")
def test_predict_may_overwrite_its_input_and_keeps_earlier_predictions(cli, saved, train):
    for _ in range(2):
        assert cli("predict", saved, train, "-o", train)[0] == 0
    rows = records(train.read_text())
    assert [row["text"] for row in rows] == TEXTS
    assert all(row["previous_prediction"] == row["prediction"] != "" for row in rows)


def test_predict_keeps_the_rest_of_a_workbook_that_it_overwrites(cli, saved, table):
    path = table("book.xlsx", text=TEXTS)
    book = openpyxl.load_workbook(path)
    book.create_sheet("Budget")["A1"] = "=1+2"
    book.save(path)
    assert cli("predict", saved, path, "-o", path)[0] == 0
    book = openpyxl.load_workbook(path)
    assert book["Budget"]["A1"].value == "=1+2"
    assert [cell.value for cell in book.worksheets[0]["B"]] == ["prediction", *LABELS]


@pytest.mark.filterwarnings("ignore:.*No answer for")
@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
def test_top_k_and_probabilities_follow_predict_proba(cli, encoder, table, tmp_path):
    model = encoder().fit(*rows_of(["good", "bad", "enough"], 8))
    model.save(tmp_path / "m")
    texts = ["good bad", "enough bad bad", "the film"]
    data = table("t.csv", id=range(5), text=[*texts, "", "很好"])
    rows = records(cli("predict", tmp_path / "m", data, "--top-k", 5, "--probabilities")[1])
    ranks, columns = ["", "_2", "_3"], [f"probability_{name}" for name in model.classes_]
    ranked = [name + rank for rank in ranks for name in ("prediction", "confidence")]
    assert list(rows[0]) == ["id", "text", *ranked, *columns]
    for row, expected in zip(rows, model.predict_proba(texts), strict=False):
        order = expected.argsort()[::-1]
        assert [row[f"prediction{rank}"] for rank in ranks] == model.classes_[order].tolist()
        confidences = [float(row[f"confidence{rank}"]) for rank in ranks]
        assert confidences == pytest.approx(expected[order], abs=1e-5)
        assert [float(row[name]) for name in columns] == pytest.approx(expected, abs=1e-5)
    assert {row[name] for row in rows[3:] for name in ranked + columns} == {""}


def test_joined_columns_are_one_text_of_which_any_part_may_be_blank(
    cli, fit, tiny, table, tmp_path
):
    subjects = ["", "the film"] * 8
    path = table("t.csv", subject=subjects, body=TEXTS, label=LABELS)
    assert "joined into one text" in fit(path, "--text", "subject", "--text", "body", "--join")[2]
    whole = [f"{subject} {body}" for subject, body in zip(subjects, TEXTS, strict=True)]
    expected = tiny().fit(whole, LABELS).predict_proba(["good bad", "cat", "dog"]).max(1)
    new = table("new.csv", body=["bad", "", "dog"], subject=["good", "cat", ""])
    rows = records(cli("predict", tmp_path / "m", new)[1])
    assert [float(row["confidence"]) for row in rows] == pytest.approx(expected, abs=1e-4)
    parts = [("good", "bad"), ("cat", None), ("", "dog")]
    assert load(tmp_path / "m").predict_proba(parts).max(1) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_typed_labels_come_back_typed(cli, fit, table, tmp_path, suffix):
    labels = [10 if label == "good" else -1 for label in LABELS]
    path = table(f"t{suffix}", text=TEXTS, label=labels)
    fit(path)
    cli("predict", tmp_path / "m", path, "-o", tmp_path / f"out{suffix}")
    assert [cells[2] for _, cells in read_table(tmp_path / f"out{suffix}", []).rows()] == labels


def test_evaluate_agrees_with_the_estimator(cli, saved, table):
    labels = ["bad"] * 5 + LABELS[5:]
    unseen = [f"{text} the" for text in TEXTS]
    out = cli("evaluate", saved, table("t.tsv", text=unseen, label=labels), "--json")[1]
    result, predicted = json.loads(out), load(saved).predict(unseen)
    assert result["accuracy"] == np.mean(predicted == np.array(labels)) < 1
    assert result["macro_f1"] == pytest.approx(f1_score(labels, predicted, average="macro"))
    confidence, right = load(saved).predict_proba(unseen).max(1), predicted == np.array(labels)
    tenths = np.minimum(confidence // 0.1, 9)
    gaps = [abs((confidence - right)[tenths == tenth].sum()) for tenth in range(10)]
    assert result["ece"] == pytest.approx(sum(gaps) / len(labels), abs=1e-6)


def test_each_classs_figures_equal_scikit_learns(cli, saved, table, tmp_path):
    labels = ["bad"] * 5 + LABELS[5:]
    test, model = table("t.csv", text=TEXTS, label=labels), load(saved)
    result = json.loads(cli("evaluate", saved, test, "--json", "-o", tmp_path / "f.csv")[1])
    expected = precision_recall_fscore_support(labels, model.predict(TEXTS))
    written = records((tmp_path / "f.csv").read_text("utf-8-sig"))
    for measure, values in zip(["precision", "recall", "f1", "rows"], expected, strict=True):
        assert [scores[measure] for scores in result["classes"].values()] == pytest.approx(values)
        assert [float(row[measure]) for row in written] == pytest.approx(values, abs=1e-4)
    assert model.evaluate(TEXTS, labels) == result


@pytest.mark.parametrize("command", ["evaluate", "count"])
def test_figures_never_replace_their_table(cli, saved, train, command):
    before = train.read_bytes()
    assert "would replace" in cli(command, saved, train, "-o", train)[2]
    assert train.read_bytes() == before


def test_evaluate_remembers_the_columns_of_the_fit(cli, fit, table, tmp_path):
    path = table("t.csv", review=TEXTS, reply=TEXTS[::-1], mood=LABELS)
    fit(path, "--text", "review", "--label", "mood")
    assert json.loads(cli("evaluate", tmp_path / "m", path, "--json")[1])["accuracy"] == 1


def test_calibration_error_on_a_worked_case():
    confidence, correct = np.array([1, 0.9, 0.55, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidence, correct) == pytest.approx(0.5 * 0.45 + 0.5 * 0.45)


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
        "--method needs one of": ["fit", train, "-o", folder / "m", "--method", "x"],
        "one column twice": ["fit", train, "-o", folder / "m", "--text", "label"],
        "row 2: the label 'odd'": ["evaluate", saved, table("a.csv", text=["x"], label=["odd"])],
        "expects 1 text a row": ["predict", saved, table("b.csv", a=["x"], b=["y"])],
        "Cannot write a table": ["predict", saved, train, "-o", folder / "out.docx"],
        "is not a folder": ["predict", folder / "nothing", train],
        "--beam": ["search", train, "--beam", 0],
    }
    for message, arguments in cases.items():
        code, out, err = cli(*arguments)
        assert message in err
        assert code == 2, message
        assert out == "", message


def test_a_request_to_terminate_while_saving_leaves_no_draft(fit, train, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "write_card", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert fit(train)[0] == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [train]


def test_predict_reads_standard_input(cli, saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text\ngood good\nbad bad\n")))
    assert [row["prediction"] for row in records(cli("predict", saved, "-")[1])] == ["good", "bad"]


@pytest.mark.parametrize("command", ["predict", "evaluate", "count"])
def test_the_named_sheet_is_read(cli, saved, table, command):
    path = table("book.xlsx", text=TEXTS, label=LABELS)
    book = openpyxl.load_workbook(path)
    sheet = book.create_sheet("Later")
    for row in [("text", "label"), *zip(TEXTS[:3], LABELS, strict=False)]:
        sheet.append(row)
    book.save(path)
    _, out, err = cli(command, saved, path, "--sheet", "Later")
    assert "3 rows" in out + err
