"""Several labels a row, against two peers. Usage: several_labels.py DATA WORK_FOLDER [SEED ...]"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from autoseq import AutoSeqClassifier
from autoseq._backbones.sentence.published import MINI_LM_12
from autoseq._bench.peers import tuned_setfit
from harness import PEER_RUNS, Result, measure, print_markdown
from samples import SEEDS, drawn, rows_of

LABELLED_ROWS = {"restaurant_aspects": 64, "nlupp_banking": 200, "goemotions_ekman": 100}
TEST_ROWS = 500


def autoseq(texts: list[str], truth: np.ndarray, names: list[str], seed: int) -> Any:
    labels = [[name for name, has in zip(names, row, strict=True) if has] for row in truth]
    model = AutoSeqClassifier(classes=names, random_state=seed).fit(texts, labels)
    return lambda test: MultiLabelBinarizer(classes=names).fit_transform(model.predict(test))


def setfit(texts: list[str], truth: np.ndarray, names: list[str], seed: int) -> Any:
    predict = tuned_setfit([(text,) for text in texts], truth.tolist(), seed, "cpu")
    return lambda test: predict([(text,) for text in test]) > 0.5


def frozen_minilm(texts: list[str], truth: np.ndarray, names: list[str], seed: int) -> Any:
    from sentence_transformers import SentenceTransformer

    embed = SentenceTransformer(MINI_LM_12, device="cpu").encode
    # The best of five settings on the tasks' pool rows.
    head = OneVsRestClassifier(LogisticRegression(C=10, class_weight="balanced"))
    head.fit(embed(texts), truth)
    return lambda test: head.predict(embed(test))


METHODS = {method.__name__: method for method in (autoseq, setfit, frozen_minilm)}


def scored(folder: Path, method: str, seed: int) -> Result:
    pool, (test, truth) = rows_of(folder, "train"), rows_of(folder, "test", TEST_ROWS)
    matrix = MultiLabelBinarizer().fit(pool[1])
    texts, labels, _ = drawn(*pool, seed, LABELLED_ROWS[folder.name])
    predict = METHODS[method](texts, matrix.transform(labels), list(matrix.classes_), seed)
    return {"micro_f1": f1_score(matrix.transform(truth), predict(test), average="micro")}


def main(data: Path, work: Path, seeds: list[int]) -> None:
    table = [["Micro-F1", *METHODS]]
    for task in LABELLED_ROWS:
        table.append([task])
        for method in METHODS:
            folder = work if method == "autoseq" else PEER_RUNS
            runs = [
                measure(folder, f"{task}-{seed}-{method}", scored, data / task, method, seed)
                for seed in seeds
            ]
            table[-1].append(f"{100 * np.mean([run['micro_f1'] for run in runs]):.1f}")
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), list(map(int, sys.argv[3:] or SEEDS)))
