"""How far the seed moves AutoSeq with no dev file, and how far unlabelled rows steady it.

Usage: steadiness.py DATA TASK...

Each model learns from split 13's rows, and answers pool rows as `fill` would. Its logits are kept
in results/steadiness, so that one fit gives the figure both without the pool and with it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

from autoseq import AutoSeqClassifier
from autoseq._core.progress import Progress
from autoseq._data.examples import Fields, known_examples
from autoseq._learning.shares import shift_to_shares
from autoseq._training.job import plan_job
from autoseq._training.paper.real_shares import POOL_ROWS, pool_shares
from autoseq._training.settings import Settings
from harness import Result, measure, print_markdown
from samples import load_split, rows_of

RESULTS = Path(__file__).parent / "results" / "steadiness"
SEEDS = 0, 1, 2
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


def accuracies(folder: Path) -> Result:
    texts, labels, pool, truth = rows(folder)
    classes, unlabelled = sorted(set(labels)), [(text,) for text in pool]
    train = known_examples(Fields(("text",)), [(text,) for text in texts], labels, classes)
    shares = pool_shares(
        plan_job(Settings("autoseq", model=MODEL), train, None, Progress()), unlabelled
    )
    found: dict[str, list[float]] = {"Not used": [], "Used": []}
    for seed in SEEDS:
        logits = np.array(
            measure(RESULTS, f"{folder.name}-{seed}", without_pool, folder, seed)["logits"]
        )
        for scores, shift in zip(found.values(), (0, shift_to_shares(logits, shares)), strict=True):
            scores.append(100 * np.mean(np.array(classes)[(logits + shift).argmax(1)] == truth))
    return {"accuracies": found}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    table = [["Task", "Pool", *(f"Seed {seed}" for seed in SEEDS), "Mean", "Best less worst"]]
    for task in sys.argv[2:]:
        found = measure(RESULTS, task, accuracies, Path(sys.argv[1]) / task)
        for pool, scores in found["accuracies"].items():
            figures = [*scores, np.mean(scores), np.ptp(scores)]
            table.append([task, pool, *(f"{figure:.1f}" for figure in figures)])
    print_markdown(table)
