"""ONNX exports, against the models that they came from."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from onnx import load as load_graph
from onnx import save as save_graph

from autoseq import AutoSeqClassifier, AutoSeqError, AutoSeqRegressor, load
from autoseq._backbones.t5 import graph_scoring
from autoseq._storage import export
from tiny import (
    LABELS,
    RELEASED,
    TEXTS,
    WORDS,
    may_guess,
    overwrite,
    records,
    rows_of,
    save_checkpoint,
    save_library_model,
)

pytestmark = [may_guess, pytest.mark.xdist_group("export")]

UNEVEN = ["good", "bad " * 70, "it was the red film", "it was. " * 90 + "cat cat", *TEXTS[:5]]
MANY = [f"{letter}xxxxxxx" for letter in "lkjihgfedcba"]
ROWS, CLASSES = rows_of(WORDS[:8], 4)


def assert_alike(source, exported, rows, answer="predict_proba"):
    expected = getattr(source, answer)(rows)
    singly = np.concatenate([getattr(exported, answer)([row]) for row in rows])
    np.testing.assert_allclose(getattr(exported, answer)(rows), expected, atol=1e-4)
    np.testing.assert_allclose(singly, expected, atol=1e-4)


@pytest.fixture(scope="module")
def auto(tmp_path_factory, word_model):
    """A folder with a `source` that has every kind of head, and its export, `onnx`."""
    folder = tmp_path_factory.mktemp("auto")
    source = AutoSeqClassifier(
        model=save_checkpoint(folder / "t5", "flan", layers=1),
        sentence_model=word_model,
        classes=WORDS[:8],
    )
    source.fit(ROWS, CLASSES).save(folder / "source")
    source.export(folder / "onnx")
    return folder


def test_an_export_answers_as_its_source(auto):
    source, exported = load(auto / "source"), load(auto / "onnx")
    assert {head.feature for head in exported._model.heads.values()} >= {"phrases", "decoder"}
    assert_alike(source, exported, UNEVEN)
    assert exported.phrases_ == source.phrases_
    assert exported.estimate_ == source.estimate_


def test_an_export_holds_no_text_and_no_path_of_the_libraries(auto):
    content = b"".join(file.read_bytes() for file in (auto / "onnx").iterdir())
    assert ROWS[0].encode() not in content
    assert b"site-packages" not in content


@pytest.mark.parametrize("command", ["evaluate", "count"])
def test_figures_from_an_export_equal_its_sources(auto, cli, table, command):
    data = table("t.csv", text=ROWS, label=[*CLASSES[:-2], "good", "bad"])
    key = "classes" if command == "evaluate" else "shares"
    wanted, got = (
        json.loads(cli(command, auto / name, data, "--json")[1])[key] for name in ("source", "onnx")
    )
    for name in WORDS[:8]:
        assert got[name] == pytest.approx(wanted[name], abs=1e-3)


def test_an_export_turns_away_and_ranks_as_its_source(auto, cli, table):
    data, flags = table("t.csv", text=[*ROWS[:8], "4 8 15 16"]), ["--other", "none", "--top-k", 2]
    wanted, got = (
        [
            (row["prediction"], row["prediction_2"])
            for row in records(cli("predict", auto / name, data, *flags)[1])
        ]
        for name in ("source", "onnx")
    )
    assert got == wanted
    assert got[-1][0] == "none"


def test_an_export_is_not_exported_again(auto, cli, tmp_path):
    assert "already an export" in cli("export", auto / "onnx", "-o", tmp_path / "again")[2]


def test_a_damaged_graph_is_named(auto, tmp_path):
    folder = shutil.copytree(auto / "onnx", tmp_path / "onnx")
    (folder / "t5.tree.onnx").write_bytes(b"cut")
    with pytest.raises(AutoSeqError, match=r"tree\.onnx is missing or damaged"):
        load(folder)


def test_several_labels_export_with_their_weights_beside_the_graph(
    encoder, cli, tmp_path, monkeypatch
):
    save = torch.onnx.ONNXProgram.save  # as it does by itself for a graph of over 2 GB
    monkeypatch.setattr(torch.onnx.ONNXProgram, "save", lambda p, f: save(p, f, external_data=True))
    source = encoder(sentence_model=save_library_model(tmp_path / "source", "mpnet", "mean"))
    source.fit([*TEXTS, "good bad"], [*([label] for label in LABELS), ["good", "bad"]])
    source.save(tmp_path / "m")
    out = cli("export", tmp_path / "m", "-o", tmp_path / "onnx", "--json")[1]
    assert json.loads(out)["same_label"] == 1
    assert (tmp_path / "onnx/sentence.sentence.onnx.data").stat().st_size > 5_000
    load(tmp_path / "onnx").save(tmp_path / "again")
    exported = load(tmp_path / "again")
    overwrite(tmp_path / "again")
    assert_alike(source, exported, UNEVEN)
    assert exported.predict(UNEVEN).tolist() == source.predict(UNEVEN).tolist()
    (tmp_path / "onnx/sentence.sentence.onnx.data").write_bytes(b"cut")
    with pytest.raises(AutoSeqError, match=r"onnx\.data is missing or damaged"):
        load(tmp_path / "onnx")


def test_a_version_2_export_may_keep_its_weights_beside_a_graph(tmp_path):
    folder = shutil.copytree(RELEASED / "model-v2-onnx", tmp_path / "onnx")
    graph = load_graph(folder / "encoder.onnx")
    save_graph(
        graph, folder / "encoder.onnx", save_as_external_data=True, location="encoder.onnx.data"
    )
    load(folder).save(tmp_path / "again")
    assert_alike(load(RELEASED / "model-v2-onnx"), load(tmp_path / "again"), TEXTS)


def test_pruned_scores_on_pairs_agree_with_pytorchs(tmp_path, monkeypatch):
    monkeypatch.setattr(graph_scoring, "GROUP_TARGETS", 5)
    monkeypatch.setattr(graph_scoring, "BATCH_NODES", 64)
    texts, labels = rows_of(MANY, 2)
    model = save_checkpoint(tmp_path / "t5", "original", layers=1)
    source = AutoSeqClassifier(method="manual", model=model, phrases={name: name for name in MANY})
    source.set_params(preset="fast").fit([(text, "cat") for text in texts], labels)
    assert source._model.phrase_head.pruned
    source.export(tmp_path / "onnx")
    assert_alike(source, load(tmp_path / "onnx"), list(zip(UNEVEN, UNEVEN[::-1], strict=True)))


def test_an_int8_regressor_is_close_and_does_not_depend_on_its_batch(tmp_path):
    model = save_checkpoint(tmp_path / "t5", "flan", layers=1)
    source = AutoSeqRegressor(method="autoword", model=model, preset="fast")
    source.fit(TEXTS, [0.0, 1.0] * 8)
    agreement = source.export(tmp_path / "onnx", int8=True, check=TEXTS)
    exported = load(tmp_path / "onnx")
    difference = np.abs(exported.predict(TEXTS) - source.predict(TEXTS)).max()
    assert 0 < difference == pytest.approx(agreement["largest_difference"], abs=1e-5)
    assert_alike(exported, exported, UNEVEN, "predict")
    for name, linear_maps in (("encoder", 7), ("tree", 12)):
        nodes = load_graph(tmp_path / f"onnx/t5.{name}.onnx", load_external_data=False).graph.node
        assert [node.op_type for node in nodes].count("MatMulIntegerToFloat") == linear_maps


@pytest.mark.parametrize(("int8", "shift"), [(False, 0.01), (True, 50)])
def test_an_export_that_disagrees_is_not_written(encoder, tmp_path, monkeypatch, int8, shift):
    source = encoder().fit(TEXTS, LABELS)
    other = replace(source._model, log_prior=source._model.log_prior + np.array([shift, 0]))
    monkeypatch.setattr(export, "load_model", lambda _: other)
    with pytest.raises(AutoSeqError, match="nothing was written"):
        source.export(tmp_path / "onnx", int8=int8)
    assert not list(tmp_path.iterdir())


def test_made_up_rows_between_two_classes_refuse_no_int8_export():
    near_ties = {"rows": 32, "same_label": 0.8, "largest_difference": 0.05}
    export.judge(near_ties, int8=True, are_made_up=True)
    with pytest.raises(AutoSeqError, match="nothing was written"):
        export.judge(near_ties, int8=True, are_made_up=False)
    with pytest.raises(AutoSeqError, match="check takes real texts"):
        export.judge(near_ties | {"largest_difference": 0.3}, int8=True, are_made_up=True)


def test_other_methods_are_refused(cli, tmp_path):
    code, _, err = cli("export", RELEASED / "model-v2-adapter", "-o", tmp_path / "onnx")
    assert "'adapter' cannot be exported" in err
    assert code == 2


def test_an_export_never_replaces_a_fitted_model(fitted, saved):
    with pytest.raises(AutoSeqError, match="cannot replace the fitted model"):
        fitted.export(saved)


def test_a_network_that_cannot_be_traced_gets_a_message(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise torch.onnx.OnnxExporterError("step 1/3") from ValueError("it branches on its data")

    monkeypatch.setattr(torch.onnx, "export", fail)
    with pytest.raises(AutoSeqError, match=r"cannot write this network as ONNX \(it branches"):
        load(RELEASED / "model-v3-sentence-transformers").export(tmp_path / "onnx")
