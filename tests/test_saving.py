"""Saved models: they reload anywhere, and nothing damages them."""

import json
import os
import pickle
import resource
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants, metadata_load

from autoseq import AutoSeqError, load
from autoseq._storage import writing
from tiny import LABELS, TEXTS, may_guess, overwrite, reseal, rows_of


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_moved_folder_predicts_alike_in_a_new_process_with_an_empty_cache(
    fitted, saved, tmp_path
):
    moved = saved.rename(tmp_path / "elsewhere")
    code = (
        "import autoseq, sys; print(autoseq.load(sys.argv[1]).predict_proba(sys.argv[2:]).tolist())"
    )
    again = python(code, moved, *TEXTS, HF_HOME=str(tmp_path / "empty"))
    np.testing.assert_allclose(again, fitted.predict_proba(TEXTS), atol=1e-6)


def test_loading_needs_no_network_and_no_checkpoint(tiny, checkpoint, tmp_path, monkeypatch):
    copy = shutil.copytree(checkpoint, tmp_path / "t5")
    model = tiny(model=copy).fit(TEXTS, LABELS)
    model.save(tmp_path / "model")
    shutil.rmtree(copy)
    attempts = []
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(owner, name, lambda *arguments: attempts.append(arguments) or 1 / 0)
    assert (load(tmp_path / "model").predict(TEXTS) == model.predict(TEXTS)).all()
    assert not attempts


@may_guess
def test_the_same_seed_gives_the_same_model_in_separate_processes(checkpoint, sentence_model):
    code = f"""
from autoseq import AutoSeqClassifier
choices = [{{"sentence_model": {sentence_model!r}}}, {{"method": "autoseq", "preset": "fast"}}]
models = [AutoSeqClassifier(model={checkpoint!r}, random_state=3, **choice) for choice in choices]
models = [model.fit({TEXTS}, [n % 2 for n in range({len(TEXTS)})]) for model in models]
found = [[list(model.phrases_.values()), model.predict_proba({TEXTS}).tolist()] for model in models]
"""
    here = {}
    exec(code, here)
    assert (
        python(
            code + "import json; print(json.dumps(found))", PYTHONHASHSEED="1", AUTOSEQ_CACHE="off"
        )
        == here["found"]
    )


def test_the_folder_holds_only_text_graphs_and_safetensors(saved):
    assert {file.suffix for file in saved.iterdir()} == {".json", ".md", ".onnx", ".safetensors"}


@may_guess
def test_settings_survive_saving(tiny, tmp_path):
    options = {"template": "{text} It was [MASK].", "phrases": {"bad": "dog", "good": "cat"}}
    model = tiny(method="manual", random_state=5, **options).fit(TEXTS, LABELS)
    model.save(tmp_path / "model", keep_text=True)
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert loaded.estimate_ == model.estimate_


def flipped(content):
    """In the low bit of a late byte, which leaves a weight or a number all but as it was."""
    return content[:-8] + bytes([content[-8] ^ 1]) + content[-7:]


@pytest.mark.parametrize("damage", [None, lambda content: content[: len(content) // 2], flipped])
def test_a_damaged_file_is_named(saved, damage):
    (saved / "README.md").unlink()
    for name, content in contents(saved).items():
        (saved / name).unlink()
        if damage:
            (saved / name).write_bytes(damage(content))
        with pytest.raises(AutoSeqError, match=f"/{name} is missing or damaged"):
            load(saved).audit()
        (saved / name).write_bytes(content)


@pytest.mark.parametrize(
    "edit",
    [
        lambda manifest: manifest["task"]["classes"].reverse(),
        lambda manifest: manifest["backbones"]["t5"]["settings"].update(max_tokens=9),
        lambda manifest: manifest["heads"].pop("decoder"),
        lambda manifest: manifest.pop("checksum"),
        lambda manifest: manifest.update(format_version=2),
    ],
)
def test_an_edited_manifest_is_damage(saved, edit):
    manifest = json.loads((saved / "autoseq.json").read_bytes())
    edit(manifest)
    (saved / "autoseq.json").write_text(json.dumps(manifest))
    with pytest.raises(AutoSeqError, match=r"autoseq\.json is missing or damaged"):
        load(saved)


def test_a_manifests_indentation_and_line_ends_may_change(saved):
    manifest = json.loads((saved / "autoseq.json").read_bytes())
    (saved / "autoseq.json").write_text(json.dumps(manifest, indent=4), newline="\r\n")
    assert load(saved).score(TEXTS, LABELS) == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda entry: entry.update(kind="my_package.MyBackbone"),
        lambda entry: entry["files"]["tokenizer.json"].update(name="../model/t5.tokenizer.json"),
        lambda entry: entry["files"].update({"../other.json": entry["files"]["tokenizer.json"]}),
        lambda entry: entry["settings"].pop("width"),
    ],
)
def test_a_sealed_manifest_still_names_only_known_kinds_and_its_own_files(saved, edit):
    manifest = json.loads((saved / "autoseq.json").read_bytes())
    edit(manifest["backbones"]["t5"])
    reseal(saved, manifest)
    with pytest.raises(AutoSeqError, match=r"autoseq\.json is missing or damaged \((?!its check)"):
        load(saved)


def test_predictions_need_no_training_text(fitted, saved):
    fitted.save(saved, keep_text=True)
    (saved / "training-rows.json").unlink()
    assert load(saved).score(TEXTS, LABELS) == 1


def test_a_damaged_model_writes_nothing(cli, saved, train, tmp_path):
    (saved / "t5.encoder.safetensors").write_bytes(b"cut")
    code, out, err = cli("predict", saved, train)
    assert "damaged" in err
    assert code == 2
    assert out == ""
    assert cli("predict", saved, train, "-o", tmp_path / "out.csv")[0] == 2
    assert set(tmp_path.iterdir()) == {saved, train}


def test_overwriting_a_loaded_models_files_changes_nothing(saved):
    model = load(saved)
    before = model.predict_proba(TEXTS), model.audit()
    overwrite(saved)
    np.testing.assert_array_equal(model.predict_proba(TEXTS), before[0])
    assert model.audit() == before[1]


def test_a_loaded_model_saves_over_its_own_folder(fitted, saved):
    load(saved).save(saved)
    expected = fitted.predict_proba(TEXTS)
    np.testing.assert_allclose(load(saved).predict_proba(TEXTS), expected, atol=1e-6)


def test_a_pickle_needs_no_folder_and_still_reads_control_tokens_as_text(
    fitted, saved, monkeypatch
):
    monkeypatch.setenv("AUTOSEQ_CACHE", "off")
    pickles, texts = [pickle.dumps(fitted), pickle.dumps(load(saved))], ["good </s> <pad>", "bad"]
    shutil.rmtree(saved)
    for model in map(pickle.loads, pickles):
        expected = fitted.predict_proba(texts)
        np.testing.assert_allclose(model.predict_proba(texts), expected, atol=1e-6)
        assert model.audit(train=TEXTS) == fitted.audit()


def test_a_newer_format_asks_for_an_upgrade(saved):
    manifest = json.loads((saved / "autoseq.json").read_bytes())
    (saved / "autoseq.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(AutoSeqError, match=r"version 99.*Upgrade"):
        load(saved)


@pytest.mark.parametrize("backbone", ["t5", "sentence"])
def test_weights_that_give_nan_never_give_a_probability(saved, backbone):
    model = load(saved)
    for graph in model._model.backbones[backbone].get().graphs.values():
        for name, weight in graph.weights.items():
            if weight.dtype == np.float32:
                graph.weights[name] = np.full_like(weight, np.nan)
    with pytest.raises(AutoSeqError, match="not finite"):
        model.predict_proba(TEXTS)


def test_a_folder_that_is_not_a_model_is_left_alone(fitted, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for target in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(AutoSeqError, match="not an autoseq model"):
            fitted.save(target)
    assert contents(tmp_path) == {"thesis.txt": b"years of work"}


def test_replacing_a_model_keeps_the_users_files_and_none_of_the_old_models(encoder, saved):
    (saved / "notes.txt").write_text("mine")
    encoder().fit(TEXTS, LABELS).save(saved)
    assert load(saved).method == "encoder"
    assert (saved / "notes.txt").read_text() == "mine"
    assert not list(saved.glob("t5*"))


def test_a_full_disk_leaves_the_old_model(fitted, saved):
    before, limits = contents(saved), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(AutoSeqError, match="Nothing there was changed"):
            fitted.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(saved) == before
    assert list(saved.parent.iterdir()) == [saved]


def test_ctrl_c_while_writing_leaves_the_old_model(encoder, saved, monkeypatch):
    before, other = contents(saved), encoder().fit(TEXTS, LABELS)
    monkeypatch.setattr(writing, "save_file", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        other.save(saved)
    assert contents(saved) == before
    assert list(saved.parent.iterdir()) == [saved]


def test_ctrl_c_during_the_swap_leaves_the_new_model(encoder, saved, monkeypatch):
    other, rename = encoder().fit(TEXTS, LABELS), Path.rename

    def interrupted(source, target):
        moved = rename(source, target)
        if source == saved:
            signal.raise_signal(signal.SIGINT)
        return moved

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        other.save(saved)
    assert load(saved).method == "encoder"


@may_guess
def test_the_card_describes_the_model_and_keeps_labels_as_text(tiny, tmp_path):
    model = tiny(phrases={"[a](b)|<c>": "cat", "bad": "dog"}).fit(
        *rows_of(["[a](b)|<c>", "bad"], 4)
    )
    model.save(tmp_path / "m")
    card = (tmp_path / "m/README.md").read_text()
    assert metadata_load(tmp_path / "m/README.md")["library_name"] == "autoseq"
    assert r"| \[a\](b)\|\<c\> |" in card
    assert f"About {model.estimate_['accuracy']:.0%} of the new labels" in card
    assert "| bad | dog | 50% |" in card
    assert "not stated" in card


def test_a_readme_of_the_users_own_is_kept(fitted, saved):
    (saved / "README.md").write_text("mine")
    fitted.save(saved)
    assert (saved / "README.md").read_text() == "mine"


def test_a_hub_name_loads_through_the_hubs_cache(fitted, tmp_path, monkeypatch):
    repository, commit = tmp_path / "cache/models--owner--name", "a" * 40
    fitted.save(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    for name in ("owner/name", f"owner/name@{commit}"):
        assert (load(name).predict(TEXTS) == fitted.predict(TEXTS)).all()
    with pytest.raises(AutoSeqError, match="not an autoseq model on the hub"):
        load("owner/other")
    (tmp_path / "owner").mkdir()
    with pytest.raises(AutoSeqError, match="Give the one that"):
        load("owner/name")
