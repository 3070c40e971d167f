"""300 labels at their natural shares: the default, beside a fine-tuned e5-small.

Usage: many_labels.py DATA WORK_FOLDER

Each version's runs are stored under its number, and every stored version gets a column.
"""

import json
import random
import sys
import time
from pathlib import Path
from statistics import mean

from sklearn.metrics import accuracy_score, f1_score

from autoseq._core.installed import version
from harness import Result, measure, print_markdown
from samples import rows_of

LABELLED_ROWS, POOL_ROWS, TEST_ROWS = 300, 700, 500
TASKS = "csabstruct", "counterfactual", "sms_spam", "subj", "ade", "cr"
PEER_EPOCHS, PEER_RATE = 4, 6e-5


def scored_rows(folder: Path) -> tuple[list[str], list[str]]:
    """The test rows that `bench` takes."""
    rows = [json.loads(line) for line in (folder / "test.jsonl").read_bytes().splitlines()]
    rows = random.Random(0).sample(rows, len(rows))[:TEST_ROWS]
    return [row["text"] for row in rows], [row["label"] for row in rows]


def scores(truth: list[str], answers: list[str]) -> Result:
    return {
        "macro_f1": f1_score(truth, answers, average="macro"),
        "accuracy": accuracy_score(truth, answers),
    }


def default(folder: Path) -> Result:
    from autoseq import AutoSeqClassifier

    texts, labels = rows_of(folder, "train", LABELLED_ROWS + POOL_ROWS)
    test, truth = scored_rows(folder)
    started, model = time.process_time(), AutoSeqClassifier(device="cpu")
    model.fit(texts[:LABELLED_ROWS], labels[:LABELLED_ROWS], pool=texts[LABELLED_ROWS:])
    fit = {"estimate": model.estimate_, "parts": model._model.summary.parts}
    fit["fit_cpu_seconds"] = time.process_time() - started
    return fit | scores(truth, list(model.predict(test)))


def fine_tuned(folder: Path) -> Result:
    """All twelve layers, from a fitted head, with the token vectors frozen."""
    import numpy as np

    from autoseq._backbones.pytorch.hardware import choose_hardware
    from autoseq._backbones.sentence.published import E5, open_bert_encoder
    from autoseq._core.progress import Progress, ignore
    from autoseq._learning.logistic import fit_logistic
    from autoseq._model.heads import Linear
    from autoseq._model.tasks import SingleLabel
    from autoseq._training import encoder_tuning

    (texts, labels), (test, truth) = (
        rows_of(folder, "train", LABELLED_ROWS),
        scored_rows(folder),
    )
    classes, indices = np.unique(labels, return_inverse=True)
    task, targets = SingleLabel(classes.tolist()), np.eye(len(classes))[indices]
    encoder, rows = open_bert_encoder(E5, choose_hardware("cpu")), [(text,) for text in texts]
    head = fit_logistic(task, encoder.read(rows, ignore)["sentence"], targets)
    head = Linear(head.weight, head.bias + np.log(targets.mean(0)))
    encoder_tuning.ENCODER_RATE = PEER_RATE
    head = encoder_tuning.tune(
        encoder, task, rows, targets, head, 0, Progress(), epochs=PEER_EPOCHS
    )
    logits = head(encoder.read([(text,) for text in test], ignore)["sentence"])
    return scores(truth, classes[logits.argmax(1)].tolist())


def main(data: Path, work: Path) -> None:
    found = {}
    for task in TASKS:
        measure(work, f"{task}-{version()}", default, data / task)
        measure(work, f"{task}-e5", fine_tuned, data / task)
        files = {file.stem.removeprefix(f"{task}-"): file for file in work.glob(f"{task}-*.json")}
        found[task] = [100 * json.loads(files[n].read_bytes())["macro_f1"] for n in sorted(files)]
    found["Mean"] = [mean(column) for column in zip(*found.values(), strict=True)]
    rows = ([task, *(f"{score:.1f}" for score in row)] for task, row in found.items())
    print_markdown([["Task", *sorted(files)], *rows])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
