"""Whatever an earlier release stored still opens, with the same answers."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from autoseq import AutoSeqError, load
from autoseq._bench.results import Run, stored
from autoseq._data.files import read_training
from autoseq._data.labelling import labelling_of
from autoseq._data.source import Source
from tiny import RELEASED, overwrite, records

# The samples' texts include one that is too long and one that cannot be read.
pytestmark = pytest.mark.filterwarnings("ignore:Shortened", "ignore:No answer for")

NAMES = sorted(file.stem for file in RELEASED.glob("model-*.json"))


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(RELEASED / name, tmp_path / name)


def assert_as_released(model, name, has_its_vectors=True):
    expected = json.loads((RELEASED / f"{name}.json").read_bytes())
    # The rows' vectors also weigh a long text's pieces.
    texts, tolerance = expected["texts"], 1e-4 if has_its_vectors else 2e-3
    # Another processor may round an 8-bit network's inputs the other way.
    tolerance = 0.02 if expected.get("int8") else tolerance
    if "values" in expected:
        np.testing.assert_allclose(model.predict(texts), expected["values"], atol=tolerance)
        return
    assert model.classes_.tolist() == expected["classes"]
    found = model.predict_proba(texts)
    np.testing.assert_allclose(found, expected["probabilities"], atol=tolerance)
    if "answers" in expected and has_its_vectors:
        assert model.predict(texts, other="none").tolist() == expected["answers"]


@pytest.mark.parametrize("name", NAMES)
def test_a_released_folder_gives_its_answers_and_does_once_saved_again(name, tmp_path):
    model = load(RELEASED / name, device="cpu")
    assert_as_released(model, name)
    model.save(tmp_path / "m")
    # Saving swaps each row's vector for the centres of groups, which `other` then goes by.
    assert_as_released(load(tmp_path / "m", device="cpu"), name, has_its_vectors=False)


def test_a_version_1_model_has_a_report_and_keeps_its_figures(tmp_path):
    model = load(RELEASED / "model-v1-auto")
    model.report(tmp_path / "r.html")
    model.save(tmp_path / "m")
    assert "Estimated accuracy" in (tmp_path / "r.html").read_text()
    assert load(tmp_path / "m").estimate_ == model.estimate_
    held, saved = model._model.held_out, load(tmp_path / "m")._model.held_out
    assert (saved.logits.argmax(1) == held.logits.argmax(1)).all()


@pytest.mark.parametrize("name", [name for name in NAMES if "-v4-" in name])
def test_a_folder_with_no_texts_still_knows_its_rows(name):
    expected = json.loads((RELEASED / f"{name}.json").read_bytes())
    model, train = load(RELEASED / name), expected["training_texts"]
    (found,) = model.explain(train[:1], train=train)
    assert (found["similar_text"], found["similar_label"]) == (train[0], expected["first_label"])


def test_saving_over_an_old_folder_leaves_none_of_its_files(copy):
    folder = copy("model-v2-auto")
    load(folder).save(folder)
    assert not {"t5.safetensors", "blend.safetensors"} & {file.name for file in folder.iterdir()}


def blank_the_end(file):
    content = file.read_bytes()
    file.write_bytes(content[: len(content) * 3 // 4].ljust(len(content), b"\0"))


def drop_a_key(file):
    entries = json.loads(file.read_bytes())
    del entries["holds_training_text"]
    file.write_text(json.dumps(entries))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("t5.safetensors", blank_the_end),
        ("sentence.safetensors", blank_the_end),
        ("autoseq.json", drop_a_key),
        ("blend.safetensors", lambda f: shutil.copy(RELEASED / "model-v1-auto" / f.name, f)),
        ("blend.safetensors", lambda f: shutil.copy(RELEASED / "model-v2-shortlist" / f.name, f)),
        ("held-out.safetensors", lambda f: shutil.copy(RELEASED / "model-v2-pruned" / f.name, f)),
        ("training-rows.json", lambda f: f.write_text('{"texts":[],"labels":[],"numbers":[]}')),
    ],
)
def test_damage_shows_in_a_folder_that_has_no_checksums(copy, name, damage):
    folder = copy("model-v2-auto")
    damage(folder / name)
    with pytest.raises(AutoSeqError, match=f"{name} is missing or damaged"):
        load(folder).audit()


def test_an_adapter_that_stayed_at_zero_is_no_damage(copy):
    folder = copy("model-v2-adapter")
    weights = load_file(folder / "t5.safetensors", backend="pread")
    zeros = {name: np.zeros_like(w) for name, w in weights.items() if name.endswith("adapter.up")}
    assert zeros
    save_file(weights | zeros, folder / "t5.safetensors")
    assert load(folder).predict_proba(["good"]).sum() == pytest.approx(1)


def test_an_export_pickles_without_its_folder(copy):
    folder = copy("model-v2-onnx")
    pickled = pickle.dumps(load(folder))
    shutil.rmtree(folder)
    assert_as_released(pickle.loads(pickle.dumps(pickle.loads(pickled))), "model-v2-onnx")


def test_an_overwritten_export_still_predicts_and_saves_no_mixture(copy, tmp_path):
    folder = copy("model-v2-onnx")
    model = load(folder)
    overwrite(folder)
    assert_as_released(model, "model-v2-onnx")
    with pytest.raises(AutoSeqError, match="has changed since the model was loaded"):
        model.save(tmp_path / "m")


@pytest.mark.parametrize(("version", "name"), [(1, "model-v2-auto"), (2, "model-v3-auto")])
@pytest.mark.filterwarnings("ignore:.*No answer for")
@pytest.mark.filterwarnings("ignore:.*Shortened")
def test_a_released_journal_resumes(cli, copy, tmp_path, texts_read, version, name):
    folder, data = copy(name), RELEASED / "journal.csv"
    for file in folder.iterdir():  # version 1 knows its model by these times
        os.utime(file, ns=(10**18, 10**18))
    shutil.copy(RELEASED / f"journal-v{version}.txt", tmp_path / ".out.csv.autoseq-resume")
    err = cli("predict", folder, data, "-o", tmp_path / "out.csv")[2]
    assert "Resuming after 512 rows" in err
    assert "No answer for 1 text" in err
    assert len(texts_read["t5"]) == 8
    resumed = records((tmp_path / "out.csv").read_text("utf-8"))
    fresh = records(cli("predict", folder, data)[1])
    assert [row["prediction"] for row in resumed] == [row["prediction"] for row in fresh]
    confidences = [[float(row["confidence"] or 0) for row in rows] for rows in (resumed, fresh)]
    np.testing.assert_allclose(*confidences, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*No answer for")
@pytest.mark.filterwarnings("ignore:.*Shortened")
def test_a_version_1_journal_cannot_serve_for_probabilities(cli, copy, tmp_path):
    folder, out = copy("model-v2-auto"), tmp_path / "out.csv"
    for file in folder.iterdir():
        os.utime(file, ns=(10**18, 10**18))
    shutil.copy(RELEASED / "journal-v1.txt", tmp_path / ".out.csv.autoseq-resume")
    err = cli("predict", folder, RELEASED / "journal.csv", "-o", out, "--probabilities")[2]
    assert "Predicting 520 rows" in err


@pytest.mark.parametrize("name", ["filled-v1.csv", "filled-v1.xlsx"])
def test_a_released_filled_table_keeps_its_guesses_apart(name):
    source = Source(RELEASED / name)
    examples = read_training(source)
    assert examples.row_numbers == list(range(2, 10))
    guesses = labelling_of(source, examples.fields).guesses()
    assert [guess.label for guess in guesses] == ["billing", "login"] * 2
    assert all(guess.needs_review for guess in guesses)


def test_a_released_benchmark_result_is_found_for_its_run():
    (file,) = (RELEASED / "results-v1").iterdir()
    record = json.loads(file.read_bytes())
    assert stored(file.parent, Run(**record["run"])) == record["measured"]


LIGHT = """
import json, os, sys

class Watcher:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            found["telemetry off"] = os.environ.get("ORT_DISABLE_TELEMETRY")

def run(*arguments):
    try:
        main(list(arguments))
    except SystemExit as stop:
        found[arguments[0]] = stop.code

found, (fitted, exported, data) = {}, sys.argv[1:]
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.meta_path.insert(0, Watcher())
import autoseq
from autoseq._cli.app import main

run("audit", fitted)
for command in ("predict", "evaluate", "count"):
    run(command, exported, data)
autoseq.load(exported).predict(["good"])
found["heavy"] = sorted({"torch", "transformers", "sentence_transformers"} & set(sys.modules))
print(json.dumps(found))
"""


def test_an_audit_and_an_export_need_no_torch_and_send_no_telemetry(copy, train):
    folder = copy("model-v2-auto")
    for name in ("t5.safetensors", "sentence.safetensors"):
        (folder / name).unlink()
    command = [sys.executable, "-c", LIGHT, folder, RELEASED / "model-v2-onnx", train]
    found = json.loads(subprocess.check_output(command).splitlines()[-1])
    exits = dict.fromkeys(["audit", "predict", "evaluate", "count"], 0)
    assert found == exits | {"telemetry off": "1", "heavy": []}
