"""A student, on the tiny models."""

import json
import pickle
from itertools import product

import numpy as np
import onnx
import pytest
import torch
from transformers import AutoModel

from autoseq import AutoSeqError, load
from autoseq._backbones.sentence.published import open_bert_encoder
from autoseq._core.progress import Progress, ignore
from autoseq._model.heads import Linear
from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import MultiLabel, SingleLabel
from autoseq._training import encoder_tuning
from autoseq._training.student import encoders
from autoseq._training.student.held_out_logits import students_held_out
from tiny import LABELS, TEXTS, records

POOL = [
    f"{' '.join([word] * count)} {first} {second}"
    for word, count in product(["good", "bad"], range(3, 9))
    for first, second in product(["it", "was", "the"], repeat=2)
]


def test_a_student_is_a_model_like_any_other(
    cli, saved, fitted, table, train, sentence_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(encoders, "FEW_CLASSES_MODEL", sentence_model)
    small = tmp_path / "small"
    code, out, err = cli("distill", saved, table("pool.csv", text=POOL), "-o", small, "--json")
    assert code == 0, err
    assert json.loads(out)["agreement"] == 1
    assert json.loads(out)["rows_per_second"] > 0

    model = load(small)
    assert model.predict(TEXTS).tolist() == LABELS
    assert model._model.exported
    assert "teacher's held-out rows" in model.notes_[0]
    assert not any(
        text.encode() in f.read_bytes() for f in small.iterdir() for text in POOL + TEXTS
    )
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS).tolist() == LABELS
    assert json.loads(cli("evaluate", small, train, "--json")[1])["accuracy"] == 1
    assert cli("report", small, "-o", tmp_path / "r.html")[0] == 0
    assert cli("export", small, "-o", tmp_path / "copy")[0] == 0
    assert [
        row["prediction"] for row in records(cli("predict", tmp_path / "copy", train)[1])
    ] == LABELS


def test_a_token_table_is_offered_where_it_keeps_up(
    cli, saved, table, sentence_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(encoders, "FEW_CLASSES_MODEL", sentence_model)
    command = "distill", saved, table("pool.csv", text=POOL), "-o"
    assert "With --token-table it would agree on 100%" in cli(*command, tmp_path / "tuned")[1]
    assert "--token-table" not in cli(*command, tmp_path / "table", "--token-table")[1]
    assert load(tmp_path / "table").predict(TEXTS).tolist() == LABELS
    files = [tmp_path / name / "sentence.sentence.onnx" for name in ("tuned", "table")]
    graphs = [onnx.load(file, load_external_data=False).graph for file in files]
    attends = [any("Attention" in node.op_type for node in graph.node) for graph in graphs]
    assert attends == [True, False]


@pytest.mark.parametrize("layers", [0, 1, 9])
def test_the_lowest_layers_give_the_librarys_hidden_states(sentence_model, layers):
    encoder = open_bert_encoder(sentence_model, "cpu").lowest(layers)
    tokens = torch.tensor(encoder.tokenizer.tokens([(TEXTS[0],)]))
    states = AutoModel.from_pretrained(sentence_model)(tokens, output_hidden_states=True)
    wanted = torch.nn.functional.normalize(states.hidden_states[: layers + 1][-1].mean(1))
    found = encoder.read([(TEXTS[0],)], ignore)["sentence"]
    np.testing.assert_allclose(found, wanted.numpy(force=True), atol=1e-5)


def test_a_small_pool_and_the_teachers_own_folder_are_refused(cli, saved, fitted, train):
    with pytest.raises(AutoSeqError, match="has 3 distinct texts"):
        fitted.distill(POOL[:3] * 40 + TEXTS)
    assert "cannot replace its teacher" in cli("distill", saved, train, "-o", saved)[2]


@pytest.mark.parametrize(
    ("task", "loss"),
    [
        (SingleLabel(["a", "b"]), torch.nn.functional.cross_entropy),
        (MultiLabel(["a", "b"], [0.5] * 2), torch.nn.functional.binary_cross_entropy_with_logits),
    ],
)
def test_a_step_follows_the_gradient_of_the_tasks_loss(sentence_model, task, loss):
    encoder, texts = open_bert_encoder(sentence_model, "cpu"), [(text,) for text in TEXTS]
    rng = np.random.default_rng(0)
    targets = task.probabilities(rng.normal(size=(len(texts), 2)))
    start = Linear(rng.normal(size=(2, encoder.widths["sentence"])), np.zeros(2))
    weight = torch.tensor(start.weight, requires_grad=True)
    vectors = torch.tensor(encoder.read(texts, ignore)["sentence"]).double()
    loss(vectors @ weight.T, torch.tensor(targets)).backward()

    head = encoder_tuning.tune(encoder, task, texts, targets, start, 0, Progress(), epochs=1)
    # Adam's first step is its rate, against the gradient's sign.
    expected = -encoder_tuning.HEAD_SCALE * encoder_tuning.HEAD_RATE * weight.grad.sign().numpy()
    np.testing.assert_allclose(head.weight - start.weight, expected, atol=1e-3)


@pytest.mark.parametrize("noise", [0, 1, 3])
def test_the_estimate_falls_as_far_as_a_noisy_students_accuracy(noise):
    rng, task = np.random.default_rng(0), SingleLabel(list("abcd"))
    logits = rng.normal(0, 3, (6000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    noisy = logits + rng.normal(0, noise, logits.shape)
    rows = np.arange(3000)
    held = HeldOut(logits[rows], np.eye(4)[labels[rows]], rows, rows)
    moved = students_held_out(
        held, *(Predictions.of(task, every[3000:]) for every in (logits, noisy))
    )
    estimate, accuracy = (
        np.mean(moved.logits.argmax(1) == held.labels),
        np.mean(noisy.argmax(1) == labels),
    )
    assert estimate == pytest.approx(accuracy, abs=0.03)
