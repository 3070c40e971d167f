"""Rows a second with the cascade, without it, and for SetFit.

Usage: cascade.py DATA WORK_FOLDER TASK...

All three answer the same test rows in one process, with no cached feature. OMP_NUM_THREADS sets the
threads, and a run on several needs idle cores.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from statistics import mean

from harness import Result, measure, print_markdown, rows_a_second

# The cascade's time varies with the rows that it escalates, so the rows must be many.
TIMED_ROWS, POOL_ROWS = 200, 1000
TITLES = {"setfit": "SetFit", "cascade": "`auto`", "full": "`--no-cascade`"}


def speeds(folders: list[Path]) -> Result:
    from setfit import SetFitModel

    from autoseq import AutoSeqClassifier
    from autoseq._bench.peers import SENTENCE_MODEL
    from autoseq._estimators.loading import as_estimator
    from samples import load_split

    found, cache = {}, os.environ.get("AUTOSEQ_CACHE", "")
    setfit = SetFitModel.from_pretrained(SENTENCE_MODEL, device="cpu")
    for folder in folders:
        os.environ["AUTOSEQ_CACHE"] = cache
        split = load_split(folder, 13, 16, TIMED_ROWS)
        rows, pool = split.train, split.pool[:POOL_ROWS]
        ours = AutoSeqClassifier(device="cpu", random_state=13).fit(
            rows.texts, rows.labels, pool=pool
        )
        full = as_estimator(replace(ours._model, cascade=None), "cpu")
        # Only SetFit's head is fitted, since tuning does not change its speed.
        setfit.fit([text for (text,) in rows.texts], rows.labels, num_epochs=1)
        os.environ["AUTOSEQ_CACHE"] = "off"
        texts = [text for (text,) in split.test.texts]
        models = zip(TITLES, (setfit, ours, full), strict=True)
        found[folder.name] = {
            name: rows_a_second(model.predict_proba, texts) for name, model in models
        }
    return {"rows_a_second": found}


def main(data: Path, work: Path, tasks: list[str]) -> None:
    name = f"threads-{os.environ.get('OMP_NUM_THREADS', 'all')}"
    found = measure(work, name, speeds, [data / task for task in tasks])["rows_a_second"]
    table = [["Task", *TITLES.values(), "Against SetFit", "Against `--no-cascade`"]]
    ratios = {t: [s["cascade"] / s[peer] for peer in ("setfit", "full")] for t, s in found.items()}
    for task, speed in found.items():
        table.append(
            [task, *(f"{speed[name]:.1f}" for name in TITLES), *(f"{r:.1f}x" for r in ratios[task])]
        )
    table.append(
        ["Mean", "", "", "", *(f"{mean(r):.1f}x" for r in zip(*ratios.values(), strict=True))]
    )
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
