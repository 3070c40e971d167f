"""`export --standalone`: its predict.py, against the model that it came from."""

import json
import random
import runpy
import subprocess
import sys

import duckdb
import pytest

from autoseq import AutoSeqError, AutoSeqRegressor, load
from autoseq._storage.standalone import writing
from tiny import LABELS, RELEASED, TEXTS, WORDS, may_guess

pytestmark = [may_guess, pytest.mark.filterwarnings("ignore::autoseq.AutoSeqWarning")]

DICE = random.Random(0)
ODD = [
    *TEXTS[:4],
    "",
    "  good \t\n “bad”  </s>",
    "日本語のテキスト",
    "<html><head><style>p{}</style></head><body><p>good <b>film</b></p>bad &amp; red</body></html>",
    "it was. " * 90 + "good good good.",
    "1234567890" * 55,
    "日本語。" * 80 + " bad bad",
    *(" ".join(DICE.choices([*WORDS, "."], k=length)) for length in (150, 400, 6000)),
]


def exported(model, folder, **options):
    agreement = model.export(folder, standalone=True, **options)
    assert agreement["same_label"] == 1
    return runpy.run_path(str(folder / "predict.py"))["predict"]


def assert_answers_as(model, predict, rows):
    wanted, (labels, confidences) = model._predictions(rows), zip(*predict(rows), strict=True)
    answers = wanted.answers()
    assert list(labels) == (
        answers if wanted.task.has_classes else pytest.approx(answers, abs=1e-4)
    )
    assert list(confidences) == pytest.approx(wanted.confidences(), abs=1e-4)


@pytest.mark.parametrize("kind", ["classes", "several labels", "numbers", "pairs", "joined"])
def test_it_answers_as_its_source(encoder, word_model, tmp_path, kind):
    model, texts, labels, rows = encoder(join=kind == "joined"), TEXTS, LABELS, ODD
    if kind == "several labels":
        labels = [[label, "the"] if row % 3 else [label] for row, label in enumerate(LABELS)]
    if kind == "numbers":
        model = AutoSeqRegressor(method="encoder", sentence_model=word_model)
        labels = [1.0, 5.0] * 8
    if kind in ("pairs", "joined"):
        texts, rows = (list(zip(part, part[::-1], strict=True)) for part in (TEXTS, ODD))
    assert_answers_as(model.fit(texts, labels), exported(model, tmp_path / "out"), rows)


@pytest.mark.parametrize("name", ["model-v3-encoder", "model-v3-sentence-transformers"])
def test_an_older_model_can_stand_alone(name, tmp_path):
    # Saving drops the single rows' vectors, as an export does, and they weigh a long text's pieces.
    (model := load(RELEASED / name)).save(tmp_path / "saved")
    assert_answers_as(load(tmp_path / "saved"), exported(model, tmp_path / "out"), ODD)


def test_it_runs_on_three_libraries_and_gives_nulls_for_nulls(encoder, cli, tmp_path):
    encoder().fit(TEXTS, LABELS).save(tmp_path / "m", keep_text=True)
    folder = tmp_path / "out"
    for _ in range(2):
        assert cli("export", tmp_path / "m", "-o", folder, "--standalone")[0] == 0
    named = [line.split("==")[0] for line in (folder / "requirements.txt").read_text().split()]
    assert named == ["numpy", "onnxruntime", "tokenizers"]
    assert not any(TEXTS[0].encode() in file.read_bytes() for file in folder.iterdir())
    script = f"""
import json, sys
sys.modules.update(dict.fromkeys(["autoseq", "onnx", "safetensors", "scipy", "lxml", "torch"]))
sys.path.insert(0, {str(folder)!r})
from predict import predict
print(json.dumps([predict([None, "good good", float("nan")]), predict([]), predict([None])]))
"""
    mixed, empty, null = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert [label for label, _ in mixed] == [None, "good", None]
    assert (empty, null) == ([], [[None, None]])


def test_it_serves_as_a_duckdb_function(encoder, tmp_path):
    predict = exported(encoder().fit(TEXTS, LABELS), tmp_path / "out")
    database = duckdb.connect()
    database.create_function(
        "topic", lambda text: predict([text])[0][0], [str], str, null_handling="special"
    )
    query = "SELECT topic(text) FROM (VALUES ('good good'), (NULL), ('bad bad')) tickets(text)"
    assert database.sql(query).fetchall() == [("good",), (None,), ("bad",)]


def test_one_that_disagrees_is_not_written(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(
        writing.np,
        "savez",
        lambda file, save=writing.np.savez, **arrays: save(
            file, **arrays | {"bias": arrays["bias"] + [0.1, 0]}
        ),
    )
    with pytest.raises(AutoSeqError, match="nothing was written"):
        encoder().fit(TEXTS, LABELS).export(tmp_path / "out", standalone=True)
    assert not list(tmp_path.iterdir())


def test_a_model_with_t5_and_a_folder_in_use_are_refused(encoder, fitted, saved, tmp_path):
    with pytest.raises(AutoSeqError, match="distill it first"):
        fitted.export(tmp_path / "out", standalone=True)
    with pytest.raises(AutoSeqError, match="was left alone"):
        encoder().fit(TEXTS, LABELS).export(saved, standalone=True)
