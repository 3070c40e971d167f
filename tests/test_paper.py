"""The paper's task table, metrics, hub loader and tables."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import accuracy_score, f1_score, matthews_corrcoef

from autoseq import AutoSeqError
from autoseq._backbones.text.template import parse_template
from autoseq._bench import open_answers, sources
from autoseq._bench.methods import BENCH_METHODS
from autoseq._bench.paper_tables import published
from autoseq._bench.scores import class_score, names_the_same, token_f1
from autoseq._bench.splits import make_split
from autoseq._bench.tasks import paper_tasks
from autoseq._core.progress import Progress
from autoseq._model.metrics import regression_metrics
from autoseq._model.model import Model
from autoseq._training.paper import blanks
from samples import load_split
from tiny import WORDS

TASKS = paper_tasks()
ROOT = Path(__file__).parent.parent
SCRIPT = ROOT / "benchmarks/paper.sh"


def made_up_rows(task, count):
    """Rows with the task's columns."""
    rows = []
    for n in range(count):
        word, other = WORDS[n % 4], WORDS[4 + n % 3]
        row = dict.fromkeys(task.fields, f"{word} {other} {n}")
        row["label"] = n % 6 if task.span else (task.classes or [""])[n % len(task.classes or [0])]
        if task.maps:
            row["question"] = ["cause", "effect"][n // 2 % 2]
        if task.blank:
            row |= {"query": "it was @placeholder.", "answers": [word], "entities": [other, word]}
        rows.append(row | {"span1_text": word})
    return rows


def write_rows(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def data(tmp_path):
    for task in TASKS.values():
        write_rows(tmp_path / task.folder / "train.jsonl", made_up_rows(task, 24))
        write_rows(tmp_path / task.folder / task.test_file, made_up_rows(task, 30)[24:])
    return tmp_path


def test_the_table_is_whole():
    assert list(TASKS) == list(published())[:-1]
    assert len(TASKS) == 23
    for task in TASKS.values():
        for prompted_task in filter(
            None, (recipe.task_for(task) for recipe in BENCH_METHODS.values())
        ):
            if prompted_task.template:
                parse_template(prompted_task.template, prompted_task.fields)
            for phrases in filter(
                None, [prompted_task.phrases, *(prompted_task.found or {}).values()]
            ):
                assert len(phrases) == len(task.classes)
        assert task.with_prompt("manual").template
        assert task.with_prompt("engineered").template


@pytest.mark.parametrize("method", ["autoseq", "autoword", "manual", "finetune", "adapter"])
def test_the_published_figures_add_up_to_the_published_averages(method):
    *tasks, average = (float(row[method].split()[0]) for row in published().values())
    assert mean(tasks) == pytest.approx(average, abs=0.06)


# Every method, every kind of task and every metric, though not every pair of them.
SAMPLE = [
    ("cola", ["autoword", "finetune-full", "autoseq-no-reranking", "autoseq-no-selection"]),
    ("mnli-mm", ["manual-null", "prompt-tuning"]),
    ("cb", ["adapter", "mapping", "autoseq-untrained"]),
    ("subj", ["autoseq-full-beam"]),
    ("stsb", ["autoseq", "pet", "manual"]),
    ("copa", ["manual-engineered", "manual"]),
    ("multirc", ["manual-engineered"]),
    ("wic", ["manual"]),
    ("record", ["autoseq", "pet", "finetune"]),
    ("wsc", ["manual", "pet"]),
]


def expected_score(task, outputs, rows):
    """The task's metric by other means than the benchmark's, from what the model gave."""
    if task.span:
        return pearsonr(outputs[-1].probabilities[:, 1], list(map(float, rows.labels)))[0]
    if task.name == "wsc":
        said = [
            names_the_same(o, r["span1_text"]) for o, r in zip(outputs, rows.records, strict=True)
        ]
        return accuracy_score([label == "true" for label in rows.labels], said)
    if task.open_answer:  # ReCoRD's made-up answers are one word, so its F1 is accuracy too
        answers = [open_answers._answers(task, record) for record in rows.records]
        return mean(output in right for output, right in zip(outputs, answers, strict=True))
    predicted = np.array(sorted(task.classes))[outputs[-1].logits.argmax(1)]
    metrics = {
        "accuracy": accuracy_score,
        "matthews": matthews_corrcoef,
        "f1": partial(f1_score, pos_label=task.classes[-1]),
        "macro_f1": partial(f1_score, average="macro"),
    }
    return metrics[task.metric](rows.labels, predicted)


@pytest.mark.parametrize(("task", "method"), [(t, m) for t, methods in SAMPLE for m in methods])
@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_a_run_stores_its_tasks_metric_on_the_test_rows(
    cli, data, checkpoint, monkeypatch, task, method
):
    outputs = []

    def recorded(function):
        return lambda *arguments: outputs.append(function(*arguments)) or outputs[-1]

    monkeypatch.setattr(Model, "predict", recorded(Model.predict))
    monkeypatch.setattr(blanks, "_answer", recorded(blanks._answer))
    flags = ["--paper", "--split", 13, "--steps", 2, "--preset", "fast", "--model", checkpoint]
    flags += ["--task", f"{task}:2", "--method", method, "--results", data / "out"]
    code, _, err = cli("bench", data, *flags)
    assert code == 0, err
    (file,) = (data / "out").iterdir()
    prompted_task = BENCH_METHODS[method].task_for(TASKS[task])
    rows = make_split(sources.TaskFolder(data), prompted_task, 13, 2, 6).test
    expected = pytest.approx(expected_score(prompted_task, outputs, rows), abs=1e-4)
    assert json.loads(file.read_bytes())["measured"]["score"] == expected


def test_the_papers_grid_has_each_of_its_methods_and_none_of_ours(cli, data):
    _, out, _ = cli("bench", data, "--paper", "--task=subj:2", "--show", "--results", data / "out")
    ablations = {"autoseq-no-reranking", "autoseq-no-selection"}
    assert set(out.splitlines()[3].split()) == {"Task", *published()["subj"], *ablations}


@pytest.mark.filterwarnings(r"ignore:.*has only \d+ rows, of which")
@pytest.mark.filterwarnings("ignore:.*that the test rows have too")
def test_every_grid_of_the_script_is_one_that_bench_accepts(cli, data, tmp_path):
    stand_in = tmp_path / "bin/autoseq"
    stand_in.parent.mkdir()
    stand_in.write_text('#!/bin/sh\necho "$@"\n')
    stand_in.chmod(0o755)
    path = f"{stand_in.parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output([SCRIPT, data], env={"PATH": path}, text=True)
    commands = printed.splitlines()
    assert len(commands) > 5
    for command in commands:
        code, _, err = cli(*command.split(), "--show")
        assert code == 0, f"{command}\n{err}"


def test_the_page_has_the_figures_that_the_script_shows_and_no_others():
    def tables_of_figures(text):
        return [table for table in re.findall(r"(?:^\|.*\n)+", text, re.M) if "--:" in table]

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shown = subprocess.check_output(
        [SCRIPT, "--show"], env=os.environ | {"PATH": path, "PYTHONUTF8": "1"}, encoding="utf-8"
    )
    page = (ROOT / "docs/paper.md").read_text("utf-8")
    assert len(tables_of_figures(shown)) >= 2
    assert tables_of_figures(page) == tables_of_figures(shown)


@pytest.mark.filterwarnings(r"ignore:.*has only \d+ rows, of which")
@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_the_tables_stand_beside_the_papers_and_show_what_was_not_run(cli, data, checkpoint):
    flags = ["--task", "subj", "--method", "autoseq:fast", "--split", 13, "--steps", 2, "--paper"]
    flags += ["--model", checkpoint, "--results", data / "out", "--plot", data / "p.svg"]
    code, out, _ = cli("bench", data, *flags)
    (file,) = (data / "out").iterdir()
    measured = json.loads(file.read_bytes())["measured"]
    lines = [line.split() for line in out.splitlines()]
    assert [
        "Subj",
        "-",
        "91.4",
        "(1.2)",
        f"{100 * measured['score']:.1f}",
        "91.6",
        "(1.9)",
    ] in lines
    assert ["SNLI", "-", "43.3", "-", "62.7", "(3.7)"] in lines
    assert ["Average", "-", "62.5", "-", "62.0"] in lines
    assert all(f"Table {name}," in out for name in ("1", "2", "3", "C.1", "E.2", "F.1"))
    (row,) = (line for line in out.splitlines() if "The rest is history." in line)
    assert measured["found"]["after"]["objective"] in row
    assert code == 0
    assert "Subj" in (data / "p.svg").read_text()


@pytest.mark.filterwarnings(r"ignore:.*has only \d+ rows, of which")
def test_a_stored_accuracy_is_a_score_only_where_it_is_the_metric(cli, data):
    flags = ["--task=subj", "--task=qqp", "--method=tfidf", "--split=13", "--results", data / "out"]
    cli("bench", data, *flags)
    for file in (data / "out").iterdir():
        record = json.loads(file.read_bytes())
        # All that version 0.1 stored of a score.
        file.write_text(json.dumps(record | {"measured": {"accuracy": 0.25}}))
    code, out, _ = cli("bench", data, *flags, "--show", "--plot", data / "p.svg")
    rows = [line.split() for line in out.splitlines() if line.startswith(("subj", "qqp"))]
    accuracy, task_metric = [["subj", "25.0"], ["qqp", "25.0"]], [["subj", "25.0"], ["qqp", "-"]]
    assert code == 0
    assert rows == accuracy + task_metric


def test_metrics_on_worked_cases():
    def scored(name, predicted, labels):
        task = TASKS[name]
        return class_score(task, *([task.classes[c] for c in row] for row in (predicted, labels)))

    predicted, labels = [1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 1, 1, 0, 0]
    assert scored("sst2", predicted, labels) == pytest.approx(4 / 7)
    assert scored("cola", predicted, labels) == pytest.approx((2 * 2 - 1 * 2) / 12)
    for name in ("mrpc", "qqp", "multirc"):
        assert scored(name, [1, 1, 0, 0, 0], [1, 0, 0, 0, 0]) == pytest.approx(2 / 3)
    three = [0, 1, 2, 2], [0, 1, 1, 2]
    assert scored("cb", *three) == pytest.approx(f1_score(*three, average="macro"))
    x, y = [1, 2, 4, 3], [2, 1, 5, 9]
    assert regression_metrics(*map(np.array, (x, y)))["pearson"] == pytest.approx(pearsonr(x, y)[0])
    assert token_f1("The Diego Costa,", ["Costa", "Kurt Zouma"]) == pytest.approx(2 / 3)
    assert names_the_same("the old man", "Man")
    assert not names_the_same("woman", "man")
    assert not names_the_same("", "man")


def test_wsc_learns_from_true_rows_and_is_scored_by_what_it_writes(data):
    task, split = TASKS["wsc"], load_split(data / "wsc", 13, 4, 6)
    assert len(open_answers._blanks(task, split.train)) == 4
    # The made-up rows are true where their word is `bad` or `film`.
    assert open_answers.score(task, split.test, lambda _: "bad film", Progress()) == 1
    assert open_answers.score(task, split.test, lambda _: "dog", Progress()) == 0.5


def test_flaws_are_handled_and_reported(data):
    rows = made_up_rows(TASKS["cr"], 30)
    write_rows(data / "cr/splits/13/train.jsonl", [*rows[:4], {"text": "", "label": "negative"}])
    write_rows(data / "cr/splits/13/dev.jsonl", rows[22:25])
    split = load_split(data / "cr", 13, 16, 6)
    assert len(split.train.labels) == 4
    assert [flaw.split()[:3] for flaw in split.flaws] == [
        ["left", "out", "1"],
        ["kept", "1", "labelled"],
    ]
    small = load_split(data / "cb", 13, 16, 6)
    assert (small.train.labels.count("neutral"), small.dev.labels.count("neutral")) == (6, 2)
    assert "'neutral' has only 8 rows, of which 6 train" in small.flaws


# A row in each data set's own columns, and what it should become.
HUB_ROWS = {
    "sst2": ({"sentence": "a", "label": 1, "idx": 0}, ("a",), "positive"),
    "cola": ({"sentence": "a", "label": 0}, ("a",), "unacceptable"),
    "trec": ({"text": "a", "coarse_label": 3, "fine_label": 29}, ("a",), "human"),
    "cb": ({"premise": "a", "hypothesis": "b", "label": 1}, ("a", "b"), "contradiction"),
    "snli": ({"premise": "a", "hypothesis": "b", "label": 1}, ("a", "b"), "neutral"),
    "qqp": ({"question1": "a", "question2": "b", "label": 1}, ("a", "b"), "duplicate"),
    "stsb": ({"sentence1": "a", "sentence2": "b", "label": 2.5}, ("a", "b"), "2.5"),
    "record": ({"passage": "a", "query": "b @placeholder."}, ("a", "b ", "."), ""),
}


def test_the_hub_loader_maps_fields_and_labels_of_local_files(tmp_path, monkeypatch):
    import datasets

    def from_files(path, name, revision, split):
        files = str(tmp_path / f"{path}/{name}/{split}.jsonl")
        return datasets.Dataset.from_json(files, cache_dir=str(tmp_path / "cache"))

    monkeypatch.setattr(datasets, "load_dataset", from_files)
    for name, (row, text, label) in HUB_ROWS.items():
        hub = TASKS[name].hub
        rows = [row, row | {"label": -1}] if name == "snli" else [row]
        for part in ("train", hub.get("test", "validation")):
            write_rows(tmp_path / f"{hub['path']}/{hub.get('name')}/{part}.jsonl", rows)
        split = make_split(sources.HubTasks(), TASKS[name], 13, 16, 9)
        assert (split.train.texts, split.test.labels) == ([text], [label])
    with pytest.raises(AutoSeqError, match="Cannot load the data set SetFit/subj"):
        sources.HubTasks().pool(TASKS["subj"])
