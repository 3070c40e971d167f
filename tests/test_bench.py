"""`autoseq bench`, and the baselines that the speed benchmark races against."""

import json
import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import MPNetConfig, MPNetModel

import plain
import speed
from autoseq import AutoSeqError
from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._backbones.text.prompt import Prompt
from autoseq._backbones.text.template import default_template
from autoseq._backbones.text.vocabulary import Vocabulary
from autoseq._bench import measure, peers
from autoseq._bench.results import Run, stored
from autoseq._bench.sources import TaskFolder
from autoseq._bench.splits import make_split
from autoseq._bench.tasks import find_task
from autoseq._bench.unpadding import skipping_padding
from autoseq._tables.writing import write_table
from autoseq._training.paper.tuning.loop import Optimiser
from autoseq._training.search.beam import beam_search
from samples import load_split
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
    assert first.train != other.train
    assert first.test == other.test
    assert sorted(first.train.labels) == sorted(first.dev.labels) == ["bad"] * 4 + ["good"] * 4
    assert not set(first.train.texts) & set(first.dev.texts)


@pytest.mark.filterwarnings("ignore:.*will be tried again")
def test_a_grid_survives_a_failure_and_resumes_without_repeats(bench, data, monkeypatch):
    calls, real = [], measure.measure

    def flaky(run, *rest):
        calls.append((run.method, run.split))
        if len(calls) == 2:
            raise MemoryError
        return real(run, *rest)

    monkeypatch.setattr(measure, "measure", flaky)
    code, out, err = bench()
    assert code == 1
    assert "[1 of 2]" in out
    assert "auto:fast on toy:4, split 13 failed" in err
    code, out, _ = bench()
    assert code == 0
    assert calls[4:] == [("auto", 13)]
    assert "[1 of 2]" not in out
    assert "auto:fast less decoder" in out
    record = json.loads(next((data / "results").glob("toy-13-tfidf-*")).read_bytes())
    assert record["measured"]["accuracy"] == 1
    assert "torch" in record["environment"]["packages"]
    bench("--hide-names")
    assert calls[5:] == [("auto", 13), ("auto", 21)]


def test_show_runs_nothing_and_leaves_cells_empty(bench, data):
    assert ["toy:4", "-", "-"] in [line.split() for line in bench("--show")[1].splitlines()]
    assert not (data / "results").exists()


@pytest.mark.filterwarnings("ignore:.*An earlier version")
def test_an_earlier_versions_results_are_shown_but_run_again(bench, data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("importlib.metadata.version", lambda _: "0.0.1")
        before = bench("--split", 13)[1]
    _, shown, err = bench("--split", 13, "--show")
    assert shown == before
    assert "earlier version of autoseq made 1 result" in err
    assert "Run 1 of 1: auto" in bench("--split", 13)[2]


def test_fits_that_the_cache_may_have_sped_up_are_not_shown_as_fresh(bench, data, monkeypatch):
    def header(out):
        return out.partition("Fitting time")[2].splitlines()[2].split()

    assert header(bench("--split", 13)[1]) == ["Task", "tfidf", "auto:fast", "(cache", "on)"]
    monkeypatch.setenv("AUTOSEQ_CACHE", "off")
    assert header(bench("--split", 21)[1]) == ["Task", "tfidf", "auto:fast"]


def test_the_multilingual_peer_is_the_same_head_on_another_model(cli, data, monkeypatch):
    names = []

    class Counting:
        tokenizer = SimpleNamespace(sep_token="|")

        def __init__(self, name, device):
            names.append(name)

        def encode(self, rows, show_progress_bar):
            return np.array([[row.count("good"), row.count("bad")] for row in rows])

    library = SimpleNamespace(SentenceTransformer=Counting, __spec__="installed")
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    flags = ["--method=embeddings", "--method=embeddings-multilingual", "--split=13"]
    _, out, _ = cli("bench", data, "--task=toy:4", *flags, "--results", data / "results")
    assert names == [peers.SENTENCE_MODEL, peers.MULTILINGUAL_MODEL]
    assert ["toy:4", "100.0", "100.0"] in [line.split() for line in out.splitlines()]


def test_pool_rows_stand_in_for_the_test_rows_and_for_nothing_else(data):
    (data / "toy/test.jsonl").unlink()
    split = make_split(TaskFolder(data), find_task("toy"), 13, 4, 3, on_pool=True)
    parts = [split.train.texts, split.dev.texts, split.test.texts, split.pool]
    assert list(map(len, parts)) == [8, 8, 3, 1]
    assert len(set(chain(*parts))) == 20
    with pytest.raises(AutoSeqError, match="no pool row left"):
        make_split(TaskFolder(data), find_task("toy"), 13, 5, 3, on_pool=True)


def test_a_seed_changes_the_fit_and_keeps_the_rows(bench, data, monkeypatch):
    jobs, fit = [], measure.fit_model
    monkeypatch.setattr(measure, "fit_model", lambda job: fit(jobs.append(job) or job))
    bench("--split", 13)
    bench("--split", 13, "--seed", 0)
    assert [job.seed for job in jobs] == [13, 0]
    assert jobs[0].train.texts == jobs[1].train.texts


@pytest.mark.filterwarnings("ignore:.*The paper's recipe is")
@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_a_given_mapping_gets_one_trial_of_the_papers_training(cli, data, checkpoint, monkeypatch):
    steps, phrases = [], {"bad": "dog", "good": "cat"}
    monkeypatch.setattr(
        Optimiser, "step", lambda _, __, rows, rate: steps.append((len(rows), rate))
    )
    (data / "phrases.json").write_text(json.dumps(phrases))
    flags = ["--task=toy:4", "--split=13", "--dev", "--steps=2", "--model", checkpoint]
    flags += ["--phrases", data / "phrases.json", "--results", data / "results"]
    code, _, err = cli("bench", data, "--method=mapping-paper-trial", *flags)
    assert code == 0, err
    assert steps[4:] == [(8, 6e-5), (8, 3e-5)]  # after the four that are timed
    (file,) = (data / "results").iterdir()
    assert json.loads(file.read_bytes())["measured"]["phrases"] == phrases
    assert "--phrases needs --method mapping" in cli("bench", data, "--method=autoseq", *flags)[2]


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


@pytest.mark.filterwarnings("ignore:The estimated:autoseq.AutoSeqWarning")
def test_the_speed_benchmark_races_two_ways_to_the_same_labels(data, checkpoint, monkeypatch):
    monkeypatch.setattr(speed, "MODEL", checkpoint)
    split, folder = load_split(data / "toy", 13, 4, 10), data / "model"
    speed.fast_fit(split, "cpu", "fast", folder)
    expected = speed.plain_predict(split, "cpu", folder)["labels"]
    assert set(expected) == {0, 1}
    assert speed.fast_predict(split, "cpu", folder)["labels"] == expected
