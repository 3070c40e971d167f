"""A user's labels, columns and files through repeated fills."""

import csv
import json
import random

import pandas as pd
import pytest

import autoseq
from autoseq._data.files import read_training
from autoseq._data.source import Source
from autoseq._tables.writing import write_table
from autoseq._workflows.fill import answering as filling
from tiny import LABELS, TEXTS, records

NEW = [f"{word} {word} {word} {word} {tail}" for tail in ("it", "was") for word in ("good", "bad")]
TRUTH = ["good", "bad"] * 2
OPPOSITE = {"good": "bad", "bad": "good"}


@pytest.fixture
def fill(cli, word_model):
    flags = ["--method", "encoder", "--sentence-model", word_model]
    return lambda table, output, *more: cli("fill", table, "-o", output, *flags, *more)


@pytest.fixture
def half(table):
    return lambda name="t.csv", **more: table(
        name, text=[*TEXTS, *NEW], label=[*LABELS, *[None] * 4], **more
    )


def rows_of(path):
    table = Source(path).open()
    return [dict(zip(table.columns, cells, strict=True)) for _, cells in table.rows()]


def rewrite(path, rows):
    write_table(path, list(rows[0]), [list(row.values()) for row in rows])


@pytest.mark.filterwarnings("ignore:.*(no better than|word for true or false)")
@pytest.mark.parametrize("seed", range(4))
def test_the_labels_learnt_are_always_exactly_the_users(encoder, tmp_path, seed):
    dice, users = random.Random(seed), dict(zip(TEXTS, LABELS, strict=True))
    unused = [f"{word} {word} it {'was ' * n}it" for n in range(30) for word in ("good", "bad")]
    rows = [{"text": text, "label": users.get(text)} for text in [*TEXTS, *unused[:24]]]
    del unused[:24]
    for step in range(5):
        path = tmp_path / f"{step}{dice.choice(['.csv', '.tsv', '.xlsx', '.jsonl', '.parquet'])}"
        rewrite(path, rows)
        learnt = read_training(Source(path))
        pairs = zip(learnt.texts, learnt.labels, strict=True)
        assert {text: learnt.classes[label] for (text,), label in pairs} == users
        assert autoseq.fill(path, path, encoder())["labelled"] == len(users)

        rows = [{k: None if v == "" else v for k, v in row.items()} for row in rows_of(path)]
        assert {row["text"]: row["label"] for row in rows if row["prediction"] is None} == users
        if spelling := dice.choice([None, ("1", "0"), ("VRAI", "FAUX")]):
            for row in filter(lambda row: row["prediction"], rows):
                row["needs_review"] = spelling[str(row["needs_review"]).lower() == "false"]
        corrected, *confirmed = dice.sample([row for row in rows if row["prediction"]], 3)
        corrected["label"] = OPPOSITE[corrected["label"]]
        for row in confirmed:
            row["needs_review"] = dice.choice(["ok", "OK", None])
        for label in (None, None, None, dice.choice(TRUTH)):
            rows.append(dict.fromkeys(rows[0]) | {"text": unused.pop(), "label": label})
        users |= {row["text"]: row["label"] for row in [corrected, *confirmed, rows[-1]]}
        dice.shuffle(rows)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("change", [lambda rows: rows[::-1], lambda rows: [*rows, rows[0]]])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_table_that_changes_during_a_fill_is_left_alone(
    fill, half, monkeypatch, name, change, in_place
):
    path, fit_model = half(name), filling.fit_model
    output, changed = path if in_place else path.with_stem("out"), change(rows_of(path))
    with monkeypatch.context() as patch:
        patch.setattr(filling, "fit_model", lambda job: rewrite(path, changed) or fit_model(job))
        code, _, err = fill(path, output)
    assert (code, "changed while" in err) == (2, True)
    assert rows_of(path) == changed
    assert output.exists() == in_place
    assert fill(path, output)[0] == 0
    labels = dict(zip([*TEXTS, *NEW], [*LABELS, *TRUTH], strict=True))
    assert {row["text"]: row["label"] for row in rows_of(output)} == labels


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
@pytest.mark.parametrize("column", ["confidence", "Confidence", "prediction", "needs_review"])
def test_a_users_column_with_one_of_our_names_is_kept(fill, half, suffix, column):
    path = half(f"t{suffix}", **{column: [str(n % 5 + 2) for n in range(20)]})
    before = rows_of(path)
    for _ in range(2):
        assert json.loads(fill(path, path, "--json")[1])["labelled"] == 16
        assert [row[column] for row in rows_of(path)] == [row[column] for row in before]
        assert len(rows_of(path)[0]) == 7
        assert rows_of(path)[-1][f"autoseq_{column.lower()}"] not in ("", None)


@pytest.mark.filterwarnings("ignore:.*already has predictions")
def test_fill_and_predict_in_turn_keep_each_others_columns(cli, fill, half, tmp_path):
    path, model = half(Confidence=range(20)), tmp_path / "m"
    fill(path, path, "--save", model)
    assert cli("predict", model, path, "-o", path)[0] == 0
    predicted = [row["prediction"] for row in rows_of(path)]
    for _ in range(2):
        assert json.loads(fill(path, path, "--json")[1])["labelled"] == 16
    rows = rows_of(path)
    assert [row["prediction"] for row in rows] == predicted
    assert [row["autoseq_prediction"] for row in rows] == [*[""] * 16, *TRUTH]
    assert [row["Confidence"] for row in rows] == [str(n) for n in range(20)]


@pytest.mark.filterwarnings("ignore:.*was edited, or is not")
def test_an_output_that_holds_a_review_is_kept_as_a_named_copy(fill, half, tmp_path):
    path, output = half(), tmp_path / "out.csv"
    fill(path, output)
    fill(path, output, "--precision", 0.5, "--no-pool")
    assert not list(tmp_path.glob("*earlier*"))

    rows = rows_of(output)
    rows[16]["needs_review"] = "ok"
    rewrite(output, rows)
    assert "out-earlier-1.csv" in fill(path, output)[2]
    assert rows_of(tmp_path / "out-earlier-1.csv") == rows

    rewrite(output, rows)
    fill(output, output)
    learnt = output.read_bytes()
    assert "out-earlier-2.csv" in fill(path, output)[2]
    assert (tmp_path / "out-earlier-2.csv").read_bytes() == learnt


def test_corrections_in_the_prediction_column_are_asked_about(fill, half):
    path = half()
    fill(path, path)
    rows = rows_of(path)
    for row in rows[16:19]:
        row["prediction"] = OPPOSITE[row["prediction"]]
    rewrite(path, rows)
    code, _, err = fill(path, path)
    assert (code, "rows 18, 19, 20" in err, "corrected the prediction" in err) == (2, True, True)
    assert rows_of(path) == rows


def test_a_guess_whose_text_was_deleted_does_not_become_a_label(fill, half):
    path = half()
    fill(path, path)
    rows = rows_of(path)
    rows[16]["text"] = ""
    rewrite(path, rows)
    fill(path, path)
    assert rows_of(path)[16]["text"] == NEW[1]


def test_other_has_the_type_of_the_labels(fill, table):
    codes = [1 + (label == "good") for label in LABELS]
    path = table("t.jsonl", text=[*TEXTS, "7 7 7 !"], label=[*codes, None])
    assert fill(path, path, "--other", "0")[0] == 0
    assert rows_of(path)[-1]["label"] == 0


def test_the_next_step_is_a_command_that_works(cli, fill, table, tmp_path):
    path = table("t.csv", text=[*TEXTS, "7 7 7 !"], **{"my code": [*LABELS, None]})
    out = fill(path, tmp_path / "out.csv", "--label", "my code", "--no-pool")[1]
    (command,) = csv.reader([out.splitlines()[-1].strip()], delimiter=" ", quotechar="'")
    assert command[:3] == ["autoseq", "fill", str(tmp_path / "out.csv")]
    assert "--no-pool" in command
    assert cli(*command[1:])[0] == 0


def test_a_table_with_no_labels_is_told_how_to_start(fill, table, tmp_path):
    code, _, err = fill(table("t.csv", text=TEXTS), tmp_path / "out.csv")
    assert (code, "`autoseq label`" in err, "--classes" in err) == (2, True, True)


def test_a_data_frame_comes_back_filled(encoder, tmp_path):
    codes = [float(label == "good") for label in LABELS]
    frame = pd.DataFrame({"text": [*TEXTS, *NEW], "label": [*codes, *[None] * 4]}, index=[7] * 20)
    filled = autoseq.fill(frame, estimator=encoder())
    assert frame["label"].isna().sum() == 4
    assert filled["label"].tolist() == [*codes, 1, 0, 1, 0]
    assert filled.index.equals(frame.index)
    assert len(filled[filled["needs_review"]]) == filled.attrs["autoseq"]["needs_review"]
    assert autoseq.fill(filled, tmp_path / "out.csv", encoder())["labelled"] == 16
    assert [row["label"] for row in records((tmp_path / "out.csv").read_text())][16:] == list(
        "1010"
    )


@pytest.mark.parametrize(
    ("arguments", "message"), [((["a", "b"],), "path or a data frame"), (("t.csv",), "to write")]
)
def test_python_says_what_a_table_is(arguments, message):
    with pytest.raises(autoseq.AutoSeqError, match=message):
        autoseq.fill(*arguments)


def test_copies_of_a_labelled_text_are_no_pool(encoder):
    alone = encoder().fit(TEXTS, LABELS)
    assert encoder().fit(TEXTS, LABELS, pool=[TEXTS[0]] * 60).class_shares_ == alone.class_shares_
