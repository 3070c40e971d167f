"""How far the seed moves AutoSeq with no dev file, and how far unlabelled rows steady it.

Usage: steadiness.py DATA

Each model learns from split 13's rows, and answers pool rows as `fill` would. Its logits are kept in
results/steadiness, so that one fit gives the figure both without the pool and with it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

from autoseq import AutoSeqClassifier
from harness import Result, measure, print_markdown
from samples import load_split, rows_of

RESULTS = Path(__file__).parent / "results" / "steadiness"
TASKS, SEEDS, POOL_ROWS = ("trec", "mpqa", "cr", "subj"), (0, 1, 2), 300
MODEL = "google-t5/t5-base"


def rows(folder: Path) -> tuple[list[str], list[str], list[str], list[str]]:
    """The labelled texts and their labels, and then the pool's."""
    train = load_split(folder, 13, 16, 1).train
    texts = [text for (text,) in train.texts]
    pool = [row for row in zip(*rows_of(folder, "train"), strict=True) if row[0] not in texts]
    return texts, train.labels, *map(list, zip(*pool[:POOL_ROWS], strict=True))


def without_pool(folder: Path, seed: int) -> Result:
    texts, labels, pool, _ = rows(folder)
    model = AutoSeqClassifier(method="autoseq", model=MODEL, random_state=seed).fit(texts, labels)
    return {"logits": model.predict_log_proba(pool).astype(float).round(2).tolist()}


if __name__ == "__main__":
    for task in TASKS:
        for seed in SEEDS:
            measure(RESULTS, f"{task}-{seed}", without_pool, Path(sys.argv[1]) / task, seed)
