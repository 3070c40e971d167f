"""No labels, against a zero-shot pipeline. Usage: codebook.py DATA WORK_FOLDER

Both get the class names alone. autoseq also gets unlabelled rows, none of which is a test row.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from autoseq import AutoSeqClassifier
from harness import PEER_RUNS, Result, measure, print_markdown
from samples import rows_of

TASKS = "subj", "cr", "counterfactual", "scicite", "stance_feminist", "stackoverflow"
PEER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
POOL_ROWS, TEST_ROWS = 200, 200

Predict = Callable[[list[str]], list[str]]


def autoseq(folder: Path) -> Predict:
    texts, labels = rows_of(folder, "train")
    return AutoSeqClassifier(classes=sorted(set(labels))).fit(texts[:POOL_ROWS]).predict


def deberta(folder: Path) -> Predict:
    """With the hypothesis of its model card."""
    import torch
    from transformers import pipeline

    classes = sorted(set(rows_of(folder, "train")[1]))
    # Its weights are stored in float16, which is slow on a processor.
    classify = pipeline("zero-shot-classification", PEER, device="cpu", dtype=torch.float32)
    settings = {"hypothesis_template": "This text is about {}", "batch_size": len(classes)}
    return lambda texts: [found["labels"][0] for found in classify(texts, classes, **settings)]


METHODS = {"autoseq": autoseq, "deberta": deberta}


def scored(folder: Path, method: str) -> Result:
    texts, truth = rows_of(folder, "test", TEST_ROWS)
    answers = METHODS[method](folder)(texts)
    return {
        "accuracy": accuracy_score(truth, answers),
        "macro_f1": f1_score(truth, answers, average="macro"),
    }


def main(data: Path, work: Path) -> None:
    figures = {}
    for task in TASKS:
        runs = [
            measure(folder, f"{task}-no-labels-{method}", scored, data / task, method)
            for method, folder in (("autoseq", work), ("deberta", PEER_RUNS))
        ]
        figures[task] = [run[key] for key in ("accuracy", "macro_f1") for run in runs]
    figures["Mean"] = np.mean(list(figures.values()), 0).tolist()
    rows = [[task, *(f"{100 * figure:.1f}" for figure in row)] for task, row in figures.items()]
    print_markdown([["Task", "Accuracy", "The peer's", "Macro-F1", "The peer's"], *rows])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
