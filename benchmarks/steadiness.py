"""How far the seed moves AutoSeq with no dev file, and how far unlabelled rows steady it.

Usage: steadiness.py DATA

Each model learns from a split's rows, and answers pool rows as `fill` would. The pool is used only
after the labelled rows, so one fit gives the figure both without the pool and with it.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

from sklearn.metrics import accuracy_score, f1_score

from autoseq._core.progress import Progress
from autoseq._data.examples import Fields, known_examples
from autoseq._model.model import Model
from autoseq._training.fitting import fit_model
from autoseq._training.job import plan_job
from autoseq._training.paper.steadying import POOL_ROWS, steadied
from autoseq._training.settings import Settings
from harness import Result, measure
from paper_page import (
    MODEL,
    SEEDS,
    STEADINESS_SPLITS,
    UNSEEN,
    markdown,
    steadiness,
    steadiness_file,
)
from samples import load_split, rows_of


def without_and_with_pool(folder: Path, split: int, seed: int) -> Result:
    drawn = load_split(folder, split, 16, 1).train
    train = known_examples(Fields(("text",)), drawn.texts, drawn.labels, sorted(set(drawn.labels)))
    rows = zip(*rows_of(folder, "train"), strict=True)
    truth = {(text,): label for text, label in rows if text and (text,) not in train.texts}
    pool = list(truth)[:POOL_ROWS]

    def scores(model: Model) -> Result:
        found = model.predict_quietly(pool)
        labels, answers = [truth[text] for text in pool], found.answers()
        return {
            "accuracy": 100 * accuracy_score(labels, answers),
            "macro_f1": 100 * f1_score(labels, answers, average="macro"),
            "confidence": 100 * found.probabilities.max(1).mean(dtype=float),
        }

    job = plan_job(Settings("autoseq", model=MODEL, seed=seed), train, None, Progress())
    model = fit_model(job)
    return {"Not used": scores(model), "Used": scores(steadied(model, replace(job, pool=pool)))}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for split, task, seed in product(STEADINESS_SPLITS, UNSEEN, SEEDS):
        file, folder = steadiness_file(task, split, seed), Path(sys.argv[1]) / task
        measure(file.parent, file.stem, without_and_with_pool, folder, split, seed)
    print(markdown(steadiness()))
