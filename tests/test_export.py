"""ONNX exports, against the models that they came from."""

import json
import subprocess
import sys

import numpy as np
import pytest
from autoseq._engines import onnx
from autoseq._export import export
from onnx import load as load_graph

from autoseq import AutoSeqClassifier, AutoSeqError, AutoSeqRegressor, load
from tiny import LABELS, TEXTS, records, rows_of, save_checkpoint

UNEVEN = ["good", "bad " * 70, "it was the red film", *TEXTS[:5]]
MANY = [f"{letter}xxxxxxx" for letter in "lkjihgfedcba"]


def assert_alike(source, exported, rows, answer="predict_proba"):
    expected = getattr(source, answer)(rows)
    singly = np.concatenate([getattr(exported, answer)([row]) for row in rows])
    np.testing.assert_allclose(getattr(exported, answer)(rows), expected, atol=1e-4)
    np.testing.assert_allclose(singly, expected, atol=1e-4)


def test_auto_with_a_shortlist_works_through_every_command_with_no_torch(
    tiny, cli, table, tmp_path
):
    texts, labels = rows_of(MANY, 3)
    source, folder = tiny().fit(texts, labels), tmp_path / "onnx"
    source.save(tmp_path / "m")
    code, out, err = cli("export", tmp_path / "m", "-o", folder, "--json")
    assert (code, json.loads(out)["same_label"], len(err.splitlines())) == (0, 1, 4)
    exported = load(folder)
    assert_alike(source, exported, UNEVEN)
    assert (exported.predict(texts) == source.predict(texts)).all()
    assert (exported.phrases_, exported.estimate_) == (source.phrases_, source.estimate_)
    assert not any(texts[0].encode() in file.read_bytes() for file in folder.iterdir())
    assert not any(b"site-packages" in file.read_bytes() for file in folder.iterdir())
    data = table("t.csv", text=texts, label=labels)
    script = f"""
import sys, autoseq, contextlib
from autoseq._cli.app import main
autoseq.load({str(folder)!r}).predict(["good"])
for command in ("predict", "evaluate"):
    with contextlib.suppress(SystemExit):
        main([command, {str(folder)!r}, {str(data)!r}])
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (printed.returncode, "Accuracy" in printed.stdout) == (0, True), printed.stderr
    assert [r["prediction"] for r in records(printed.stdout)[:36]] == source.predict(texts).tolist()
    assert "already an export" in cli("export", folder, "-o", tmp_path / "again")[2]
    (folder / "decoder.onnx").write_bytes(b"cut")
    with pytest.raises(AutoSeqError, match=r"decoder\.onnx is missing or damaged"):
        load(folder)


def test_pruned_scores_on_pairs_agree_with_an_export_that_scores_all(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx, "GROUP_CLASSES", 5)
    monkeypatch.setattr(onnx, "BATCH_NODES", 64)
    texts, labels = rows_of(MANY, 2)
    model = save_checkpoint(tmp_path / "t5", "original", layers=1)
    source = AutoSeqClassifier(method="manual", model=model, phrases={name: name for name in MANY})
    source.set_params(preset="fast").fit([(text, "cat") for text in texts], labels)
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
    for name, linear_maps in (("encoder", 7), ("decoder", 12)):
        nodes = load_graph(tmp_path / f"onnx/{name}.onnx").graph.node
        assert [node.op_type for node in nodes].count("MatMulIntegerToFloat") == linear_maps


@pytest.mark.parametrize("int8", [False, True])
def test_an_export_that_disagrees_is_not_written(tiny, fitted, tmp_path, monkeypatch, int8):
    other = tiny().fit(TEXTS, LABELS[::-1])._model
    monkeypatch.setattr("autoseq._export.networks.write_networks", lambda *_, **__: {})
    monkeypatch.setattr(export, "load_classifier", lambda _: other)
    monkeypatch.setattr(export, "read_manifest", lambda _: None)
    with pytest.raises(AutoSeqError, match="nothing was written"):
        fitted.export(tmp_path / "onnx", int8=int8)
    assert not list(tmp_path.iterdir())


def test_other_methods_are_refused(tiny, cli, tmp_path):
    tiny(method="adapter").fit(TEXTS, LABELS).save(tmp_path / "m")
    code, _, err = cli("export", tmp_path / "m", "-o", tmp_path / "onnx")
    assert (code, "'adapter' cannot be exported" in err) == (2, True)


def test_an_export_never_replaces_a_fitted_model(fitted, saved):
    with pytest.raises(AutoSeqError, match="cannot replace the fitted model"):
        fitted.export(saved)
