"""`autoseq fill`, on the tiny models."""

import csv
import json

import openpyxl
import pytest

import autoseq
from autoseq._model.model import Model
from autoseq._workflows import bulk
from tiny import LABELS, TEXTS, records

NEW = [f"{word} {word} {word} {word} {tail}" for tail in ("it", "was") for word in ("good", "bad")]
TRUTH = ["good", "bad"] * 2


@pytest.fixture
def fill(cli, tmp_path):
    def run(table, *flags, output="out.csv"):
        code, out, err = cli("fill", table, "-o", tmp_path / output, "--method", "encoder", *flags)
        assert code == 0, err
        return out

    return run


@pytest.fixture
def half(table):
    return table("half.csv", id=range(21), text=[*TEXTS, *NEW, ""], label=[*LABELS, *[None] * 5])


def written(path):
    return records(path.read_text())


def test_blanks_are_filled_and_the_users_labels_stay(fill, half, tmp_path):
    before = half.read_bytes()
    out, rows = fill(half), written(tmp_path / "out.csv")
    assert half.read_bytes() == before
    added = ["prediction", "confidence", "needs_review", "autoseq_history"]
    assert list(rows[0]) == ["id", "text", "label", *added]
    assert [row["label"] for row in rows] == [*LABELS, *TRUTH, ""]
    assert [row["prediction"] for row in rows] == [*[""] * 16, *TRUTH, ""]
    assert {row["confidence"] + row["needs_review"] for row in rows[:16]} == {""}
    assert out.startswith("Filled 4 rows, and left your 16 labels")
    assert "Left 1 row blank" in out


def test_a_workbook_comes_back_whole_with_doubtful_rows_coloured(fill, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Reviews"])
    book.active.append(["text", "label"])
    codes = [int(label == "good") for label in LABELS]
    for row in zip([*TEXTS, NEW[0], "7 7 7 !"], [*codes, None, None], strict=True):
        book.active.append(row)
    book.create_sheet("Budget").append([1, "=A1*2"])
    book.save(tmp_path / "t.xlsx")
    fill(tmp_path / "t.xlsx", output="out.xlsx")
    filled = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (filled.active["A1"].value, filled["Budget"]["B1"].value) == ("Reviews", "=A1*2")
    assert filled.active["B19"].value == 1
    assert filled.active["E20"].value is True
    assert filled.active["B20"].fill.fgColor.rgb != filled.active["B3"].fill.fgColor.rgb


def test_a_second_run_learns_from_reviewed_rows_and_never_from_guesses(fill, fit, half, tmp_path):
    first = tmp_path / "out.csv"
    fill(half)
    assert json.loads(fill(first, "--json", output="same.csv"))["labelled"] == 16
    assert "Read 16 labelled rows" in fit(first)[2]

    rows = written(first)
    rows[16]["label"], rows[17]["needs_review"] = "bad", "ok"
    with first.open("w", newline="") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    result = json.loads(fill(first, "--json"))
    assert (result["labelled"], result["filled"]) == (18, 2)
    assert result["comparison"] == {"rows": 2, "before": 0.5, "after": 0.5}
    again = written(first)
    assert list(again[0]) == list(rows[0])
    assert [again[16][name] for name in ("label", "prediction", "needs_review")] == ["bad", "", ""]


def test_several_labels_go_back_in_the_form_that_they_came_in(fill, table, tmp_path):
    texts = [*TEXTS, *NEW[:2]]
    fill(
        table("cells.csv", text=texts, label=[*(f"{x}; any" for x in LABELS), "", ""]),
        "--multi-label",
    )
    assert [row["label"] for row in written(tmp_path / "out.csv")[16:]] == ["any; good", "any; bad"]
    ticks = {name: [*(int(x == name) for x in LABELS), None, None] for name in ("good", "bad")}
    fill(table("ticks.csv", text=texts, **ticks), "--label", "good", "--label", "bad")
    assert [row["good"] + row["bad"] for row in written(tmp_path / "out.csv")[16:]] == ["10", "01"]


def test_a_codebook_fills_a_table_with_no_label_column_and_promises_nothing(fill, table, tmp_path):
    codebook = table("codes.csv", **{"class": ["good", "bad"]})
    out = fill(table("t.csv", text=TEXTS), "--classes", codebook)
    rows = written(tmp_path / "out.csv")
    assert [row["label"] for row in rows] == LABELS
    assert {row["needs_review"] for row in rows} == {"true"}
    assert "no estimate" in out


def test_python_fills_numbers_and_saves_the_model(table, tmp_path):
    values = [4.5 if label == "good" else 1.5 for label in LABELS]
    data = table("t.jsonl", text=[*TEXTS, *NEW[:2]], label=[*values, None, None])
    estimator = autoseq.AutoSeqRegressor(method="encoder")
    result = autoseq.fill(data, tmp_path / "out.jsonl", estimator, save=tmp_path / "m")
    filled = [
        json.loads(line)["label"] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ]
    assert result["filled"] == 2
    assert filled[16:] == pytest.approx(autoseq.load(tmp_path / "m").predict(NEW[:2]), abs=1e-4)
    assert filled[16] > 3 > filled[17]


def test_a_stopped_run_resumes(cli, fill, half, tmp_path, monkeypatch):
    asked, real = [], Model.predict_quietly

    def stopping(model, texts, *rest):
        asked.extend(texts)
        if len(asked) == 4:
            raise KeyboardInterrupt
        return real(model, texts, *rest)

    monkeypatch.setattr(bulk, "CHUNK_ROWS", 2)
    monkeypatch.setattr(Model, "predict_quietly", stopping)
    assert cli("fill", half, "-o", tmp_path / "out.csv", "--method", "encoder")[0] != 0
    assert not (tmp_path / "out.csv").exists()
    fill(half)
    assert asked[4:] == [(text,) for text in NEW[2:]]
    assert [row["label"] for row in written(tmp_path / "out.csv")[16:20]] == TRUTH
    assert not list(tmp_path.glob(".*"))
