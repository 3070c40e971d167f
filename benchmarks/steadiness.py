"""How far the seed moves AutoSeq with no dev file, and how far unlabelled rows steady it.

Usage: steadiness.py DATA TASK...

Each model learns from split 13's rows, and answers pool rows as `fill` would. The pool is used only
after the labelled rows, so one fit gives the figure both without the pool and with it.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from autoseq._core.progress import Progress
from autoseq._data.examples import Fields, known_examples
from autoseq._model.model import Model
from autoseq._training.fitting import fit_model
from autoseq._training.job import plan_job
from autoseq._training.paper.steadying import POOL_ROWS, steadied
from autoseq._training.settings import Settings
from harness import Result, measure, print_markdown
from samples import load_split, rows_of

RESULTS = Path(__file__).parent / "results" / "steadiness"
SEEDS = 0, 1, 2
MODEL = "google-t5/t5-base"


def without_and_with_pool(folder: Path, seed: int) -> Result:
    split = load_split(folder, 13, 16, 1).train
    train = known_examples(Fields(("text",)), split.texts, split.labels, sorted(set(split.labels)))
    rows = zip(*rows_of(folder, "train"), strict=True)
    truth = {(text,): label for text, label in rows if text and (text,) not in train.texts}
    pool = list(truth)[:POOL_ROWS]

    def scores(model: Model) -> Result:
        found = model.predict_quietly(pool)
        right = [answer == truth[text] for answer, text in zip(found.answers(), pool, strict=True)]
        confidence = found.probabilities.max(1).mean(dtype=float)
        return {"accuracy": 100 * np.mean(right), "confidence": 100 * confidence}

    job = plan_job(Settings("autoseq", model=MODEL, seed=seed), train, None, Progress())
    model = fit_model(job)
    return {"Not used": scores(model), "Used": scores(steadied(model, replace(job, pool=pool)))}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    table = [["Task", "Pool", *(f"Seed {seed}" for seed in SEEDS), "Mean", "Best less worst"]]
    for task in sys.argv[2:]:
        folder = Path(sys.argv[1]) / task
        runs = [measure(RESULTS, f"{task}-{s}", without_and_with_pool, folder, s) for s in SEEDS]
        for pool in ("Not used", "Used"):
            accuracies = [run[pool]["accuracy"] for run in runs]
            figures = [*accuracies, np.mean(accuracies), np.ptp(accuracies)]
            table.append([task, pool, *(f"{figure:.1f}" for figure in figures)])
    print_markdown(table)
