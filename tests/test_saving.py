"""Saved models: they reload anywhere, and nothing damages them."""

import json
import os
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
from safetensors.torch import load_file, save_file

from autoseq import AutoSeqError, load
from autoseq._storage import folder
from tiny import LABELS, TEXTS, rows_of

RELEASED = Path(__file__).parent / "released"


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
        python(code + "import json; print(json.dumps(found))", PYTHONHASHSEED="1") == here["found"]
    )


def test_the_folder_holds_only_text_and_safetensors(saved):
    assert {file.suffix for file in saved.iterdir()} == {".json", ".md", ".safetensors"}


def test_settings_survive_saving(tiny, tmp_path):
    options = {"template": "{text} It was [MASK].", "phrases": {"bad": "dog", "good": "cat"}}
    model = tiny(method="manual", random_state=5, **options).fit(TEXTS, LABELS)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.get_params(), loaded.estimate_) == (model.get_params(), model.estimate_)


@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_a_damaged_file_is_named(saved, damage):
    (saved / "README.md").unlink()
    for name, content in contents(saved).items():
        (saved / name).unlink()
        if damage == "cut short":
            (saved / name).write_bytes(content[: len(content) // 2])
        with pytest.raises(AutoSeqError, match=f"/{name} is missing or damaged"):
            load(saved)
        (saved / name).write_bytes(content)


def test_a_newer_format_asks_for_an_upgrade(saved):
    manifest = json.loads((saved / "autoseq.json").read_bytes())
    (saved / "autoseq.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(AutoSeqError, match=r"version 99.*Upgrade"):
        load(saved)


def test_weights_that_give_nan_never_give_a_probability(saved):
    weights = {name: w.clone() for name, w in load_file(saved / "t5.safetensors").items()}
    weights["encoder.0.feed_forward.wo.weight"][0, 0] = float("nan")
    save_file(weights, saved / "t5.safetensors")
    with pytest.raises(AutoSeqError, match="not finite"):
        load(saved).predict_proba(TEXTS)


def test_a_folder_that_is_not_a_model_is_left_alone(fitted, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for target in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(AutoSeqError, match="not an autoseq model"):
            fitted.save(target)
    assert contents(tmp_path) == {"thesis.txt": b"years of work"}


def test_replacing_a_model_keeps_the_users_files_and_none_of_the_old_models(tiny, saved):
    (saved / "notes.txt").write_text("mine")
    tiny(method="finetune").fit(TEXTS, LABELS).save(saved)
    assert load(saved).method == "finetune"
    assert (saved / "notes.txt").read_text() == "mine"
    assert not (saved / "sentence.safetensors").exists()


def test_a_full_disk_leaves_the_old_model(fitted, saved):
    before, limits = contents(saved), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(AutoSeqError, match="Nothing there was changed"):
            fitted.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(saved) == before
    assert list(saved.parent.iterdir()) == [saved]


def test_ctrl_c_while_writing_leaves_the_old_model(tiny, saved, monkeypatch):
    before, other = contents(saved), tiny(method="finetune").fit(TEXTS, LABELS)
    monkeypatch.setattr(folder, "save_file", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        other.save(saved)
    assert contents(saved) == before
    assert list(saved.parent.iterdir()) == [saved]


def test_ctrl_c_during_the_swap_leaves_the_new_model(tiny, saved, monkeypatch):
    other, rename = tiny(method="finetune").fit(TEXTS, LABELS), Path.rename
    monkeypatch.setattr(Path, "rename", lambda *p: (rename(*p), signal.raise_signal(signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        other.save(saved)
    assert load(saved).method == "finetune"


def test_the_card_describes_the_model_and_keeps_labels_as_text(tiny, tmp_path):
    model = tiny(phrases={"[a](b)|<c>": "cat", "bad": "dog"}).fit(
        *rows_of(["[a](b)|<c>", "bad"], 4)
    )
    model.save(tmp_path / "m")
    card = (tmp_path / "m/README.md").read_text()
    assert metadata_load(tmp_path / "m/README.md")["library_name"] == "autoseq"
    assert r"| \[a\](b)\|\<c\> |" in card
    assert f"Estimated accuracy: {model.estimate_['accuracy']:.0%}" in card
    assert ("| bad | dog | 50% |" in card, "not stated" in card) == (True, True)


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


def test_a_version_1_model_has_a_report_and_saves_as_the_current_version(tmp_path):
    model = load(RELEASED / "model-v1-auto")
    model.report(tmp_path / "r.html")
    model.save(tmp_path / "m")
    assert "Estimated accuracy" in (tmp_path / "r.html").read_text()
    assert (load(tmp_path / "m").estimate_, load(tmp_path / "m").audit()) == (
        model.estimate_,
        model.audit(),
    )


@pytest.mark.parametrize("name", sorted(file.stem for file in RELEASED.glob("model-*.json")))
def test_released_formats_still_open(name):
    expected = json.loads((RELEASED / f"{name}.json").read_bytes())
    model = load(RELEASED / name, device="cpu")
    if "values" in expected:
        np.testing.assert_allclose(model.predict(expected["texts"]), expected["values"], atol=1e-4)
        return
    assert model.classes_.tolist() == expected["classes"]
    np.testing.assert_allclose(
        model.predict_proba(expected["texts"]), expected["probabilities"], atol=1e-4
    )
