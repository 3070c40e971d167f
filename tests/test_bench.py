"""`autoseq bench`, and the baselines that the speed benchmark races against."""

import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from autoseq._bench.reuse import remembering
from transformers import MPNetConfig, MPNetModel

import plain
from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._bench import measure
from autoseq._bench.results import Run, stored
from autoseq._bench.splits import load_split
from autoseq._bench.unpadding import skipping_padding
from autoseq._data.writing import write_table
from autoseq._paper.search.beam import beam_search
from autoseq._text.prompt import Prompt
from autoseq._text.template import default_template
from autoseq._text.vocabulary import Vocabulary
from tiny import CPU, TEXTS, plain_scores, rows_of, tiny_t5, tiny_tokenizer


@pytest.fixture
def data(tmp_path):
    texts, labels = rows_of(["good", "bad"], 15)
    rows = [
        (f"{text} {n}", label) for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    write_table(tmp_path / "toy/train.jsonl", ["text", "label"], rows[:20])
    write_table(tmp_path / "toy/test.jsonl", ["text", "label"], rows[20:])
    return tmp_path


@pytest.fixture
def bench(cli, data, checkpoint):
    grid = ["--task", "toy:4", "--method", "tfidf", "--method", "auto:fast", "--model", checkpoint]
    return lambda *more: cli("bench", data, *grid, "--results", data / "results", *more)


def test_seeded_splits_are_balanced_and_disjoint(data):
    first, again, other = (load_split(data / "toy", seed, 4, 6) for seed in (1, 1, 2))
    assert first == again
    assert (first.train != other.train, first.test == other.test) == (True, True)
    assert sorted(first.train.labels) == sorted(first.dev.labels) == ["bad"] * 4 + ["good"] * 4
    assert not set(first.train.texts) & set(first.dev.texts)


def test_a_grid_survives_a_failure_and_resumes_without_repeats(bench, data, monkeypatch):
    calls, real = [], measure.measure

    def flaky(run, *rest):
        calls.append((run.method, run.split))
        if len(calls) == 2:
            raise MemoryError
        return real(run, *rest)

    monkeypatch.setattr(measure, "measure", flaky)
    code, out, err = bench()
    assert (code, "[1 of 2]" in out, "auto:fast on toy:4, split 13 failed" in err) == (
        1,
        True,
        True,
    )
    code, out, _ = bench()
    assert (code, calls[4:], "[1 of 2]" in out) == (0, [("auto", 13)], False)
    assert "auto:fast less phrases" in out
    record = json.loads(next((data / "results").glob("toy-13-tfidf-*")).read_bytes())
    assert record["measured"]["accuracy"] == 1
    assert "torch" in record["environment"]["packages"]
    bench("--hide-names")
    assert calls[5:] == [("auto", 13), ("auto", 21)]


def test_show_runs_nothing_and_leaves_cells_empty(bench, data):
    assert ["toy:4", "-", "-"] in [line.split() for line in bench("--show")[1].splitlines()]
    assert not (data / "results").exists()


def test_an_earlier_versions_results_are_shown_but_run_again(bench, data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("importlib.metadata.version", lambda _: "0.0.1")
        before = bench("--split", 13)[1]
    _, shown, err = bench("--split", 13, "--show")
    assert (shown, "earlier version of autoseq made 1 result" in err) == (before, True)
    assert "Run 1 of 1: auto" in bench("--split", 13)[2]


def test_remembered_readings_equal_fresh_ones(tiny):
    first, second = (tiny().fit(*rows_of(["good", "bad"], each))._model for each in (2, 3))
    texts = [(f"{text} film film",) for text in TEXTS]
    remembering(first).probabilities(texts[:9])
    again = remembering(second)
    np.testing.assert_allclose(again.probabilities(texts), second.probabilities(texts), atol=1e-5)
    assert again.engine.rows_reused >= 9


def test_skipping_padding_leaves_a_peers_gradients_as_they_were():
    shape = {"hidden_size": 8, "intermediate_size": 16, "num_attention_heads": 2}
    torch.manual_seed(0)
    network = MPNetModel(MPNetConfig(vocab_size=9, num_hidden_layers=2, **shape), False).train()
    tokens = torch.tensor([[0, 4, 5, 6, 2], [0, 7, 2, 1, 1]])
    present, gradients, computed = tokens != 1, [], []
    inner = network.encoder.layer[0].intermediate
    inner.register_forward_hook(lambda *call: computed.append(call[2][..., 0].numel()))
    for context in (skipping_padding(network, choose_hardware("cpu").kernel), nullcontext()):
        torch.manual_seed(1)
        with context:
            states = network.forward(input_ids=tokens, attention_mask=present.long())[0]
        gradients.append(torch.autograd.grad(states[present][:, 0].sum(), network.parameters()))
    torch.testing.assert_close(*gradients)
    assert computed == [8, 10]


def test_the_stored_results_still_open():
    folder = Path(__file__).parent.parent / "benchmarks/results"
    records = [json.loads(file.read_bytes()) for file in folder.glob("*.json")]
    assert records
    assert all(stored(folder, Run(**record["run"])) == record["measured"] for record in records)


@torch.no_grad()
def test_the_plain_baselines_do_the_same_work(family):
    model, prompt = tiny_t5(family), Prompt(default_template(1), Vocabulary(tiny_tokenizer()))
    network, rows = from_transformers(model, CPU), prompt.tokens([(text,) for text in TEXTS[:3]])
    ours = beam_search(network, prompt, [network.encode(rows)], 5, 20)
    targets = [tokens for _, tokens in plain.beam_search(model, prompt, rows, 5)[0]]
    assert targets == [(*found.phrase.tokens, found.ending) for found in ours]
    for reuse in (True, False):
        scores = plain.target_scores(model, rows, targets, reuse)
        torch.testing.assert_close(scores, plain_scores(model, rows, targets), atol=1e-4, rtol=0)
