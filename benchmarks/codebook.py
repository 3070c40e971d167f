"""No labels, against a zero-shot pipeline. Usage: codebook.py DATA WORK_FOLDER

Both get the class names alone. autoseq also gets unlabelled rows, none of which is a test row.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from autoseq import AutoSeqClassifier, load
from harness import PEER_RUNS, Result, measure, print_markdown, rows_a_second
from samples import rows_of

TASKS = "subj", "cr", "counterfactual", "scicite", "stance_feminist", "stackoverflow"
PEER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
POOL_ROWS, TEST_ROWS, TIMED_ROWS = 1000, 200, 20

Predict = Callable[[list[str]], list[str]]


def autoseq(folder: Path, work: Path) -> Predict:
    texts, labels = rows_of(folder, "train")
    model = AutoSeqClassifier(classes=sorted(set(labels))).fit(texts[:POOL_ROWS])
    model.save(work / "timed")
    return load(work / "timed").predict  # which reads no cached feature


def deberta(folder: Path, work: Path) -> Predict:
    """With the hypothesis of its model card."""
    import torch
    from transformers import pipeline

    classes = sorted(set(rows_of(folder, "train")[1]))
    # Its weights are stored in float16, which is slow on a processor.
    classify = pipeline("zero-shot-classification", PEER, device="cpu", dtype=torch.float32)
    settings = {"hypothesis_template": "This text is about {}", "batch_size": len(classes)}
    return lambda texts: [own["labels"][0] for own in classify(texts, classes, **settings)]


METHODS = {"autoseq": autoseq, "deberta": deberta}


def scored(folder: Path, work: Path, method: str) -> Result:
    texts, truth = rows_of(folder, "test", TEST_ROWS)
    answers = METHODS[method](folder, work)(texts)
    return {
        "accuracy": accuracy_score(truth, answers),
        "macro_f1": f1_score(truth, answers, average="macro"),
    }


def speeds(folder: Path, work: Path) -> Result:
    texts = rows_of(folder, "test", TIMED_ROWS)[0]
    return {
        method: rows_a_second(prepare(folder, work), texts, warm_up=2)
        for method, prepare in METHODS.items()
    }


def main(data: Path, work: Path) -> None:
    figures = {}
    for task in TASKS:
        runs = [
            measure(folder, f"{task}-no-labels-{method}", scored, data / task, work, method)
            for method, folder in (("autoseq", work), ("deberta", PEER_RUNS))
        ]
        figures[task] = [run[key] for key in ("accuracy", "macro_f1") for run in runs]
    figures["Mean"] = np.mean(list(figures.values()), 0).tolist()
    rows = [[task, *(f"{100 * figure:.1f}" for figure in own)] for task, own in figures.items()]
    print_markdown([["Task", "Accuracy", "The peer's", "Macro-F1", "The peer's"], *rows])
    rates = measure(work, "no-labels-speeds", speeds, data / TASKS[-1], work)
    print(f"Rows a second on {TASKS[-1]}: {rates['autoseq']:.1f} against {rates['deberta']:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
