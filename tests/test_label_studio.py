"""Label Studio's full JSON export."""

import json

import pytest

from autoseq import AutoSeqError
from autoseq._data.source import Source
from autoseq._tables.write_back import RowEdit, write_back
from sheets import cells_of, pairs, saved

ADDED = ["prediction", "needs_review"]


def result(*choices):
    value = {"choices": list(choices)}
    return {"from_name": "topic", "to_name": "body", "type": "choices", "value": value}


def export(path, *annotations):
    tasks = [
        {"id": n, "data": {"text": f"ticket {'abcd'[n]}"}, "annotations": notes}
        for n, notes in enumerate(annotations)
    ]
    return saved(path, json.dumps(tasks))


def test_annotations_are_labels_unless_they_were_skipped(tmp_path):
    fee, app = {"result": [result("fee")]}, {"result": [result("app")]}
    notes = [fee], [fee, app | {"ground_truth": True}], [app | {"was_cancelled": True}]
    path = export(tmp_path / "t.json", *notes)
    assert pairs(path) == pairs(path, label="topic") == [("ticket a", "fee"), ("ticket b", "app")]
    with pytest.raises(AutoSeqError, match="row 2: the annotations of a task differ"):
        pairs(export(path, [fee], [fee, app]))


def test_a_guess_goes_back_as_a_prediction_until_someone_answers(tmp_path):
    given = [{"result": [result("fee", "app")]}]
    path = export(tmp_path / "t.json", given, [], [])
    edits = [RowEdit([None, None]), *[RowEdit([["app"], True], {2: ["app"]})] * 2]
    write_back(Source(path).open(), path, ADDED, edits, replace=True)
    tasks = json.loads(path.read_text())
    assert [task["annotations"] for task in tasks] == [given, [], []]
    assert tasks[1]["predictions"] == [{"model_version": "autoseq", "result": [result("app")]}]

    tasks[2]["annotations"] = [{"result": [result("app")]}]
    table = Source(saved(path, json.dumps(tasks))).open()
    rows = [dict(zip(table.columns, cells, strict=True)) for cells in cells_of(table)]
    assert [(row["label"], row["needs_review"]) for row in rows[1:]] == [
        (["app"], True),
        (["app"], "ok"),
    ]


def test_one_questions_guess_is_not_anothers_label(tmp_path):
    mood = result("calm") | {"from_name": "mood"}
    notes = [{"result": [result("fee"), mood]}], [], [{"result": [mood]}]
    path = export(tmp_path / "t.json", *notes)
    edits = [RowEdit([None, None]), *[RowEdit(["app", True], {2: "app"})] * 2]
    write_back(Source(path).open(), path, ADDED, edits, replace=True)
    table = Source(path).open()
    assert table.columns[2:] == [*ADDED, "topic", "mood"]
    guesses = [cells[3:] for cells in cells_of(table)[1:]]
    assert guesses == [[True, "app", None], [True, "app", "calm"]]
