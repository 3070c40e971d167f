"""16 labels a class on a lopsided table. Usage: skew.py DATA WORK_FOLDER NAME

It stores this version's runs as results/skew/NAME.json, and prints every stored version's.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from harness import print_markdown
from stored_features import StoredTask, stored_task

RESULTS = Path(__file__).parent / "results" / "skew"
TASKS = (
    *("cr", "subj", "counterfactual", "csabstruct", "trec", "emotion"),
    *("sst5:encoder", "agnews:encoder", "stackoverflow:encoder"),
)
# The design was chosen on other seeds.
SEEDS = range(100, 105)
TABLE_ROWS, MOST_CLASSES, LEAST_ROWS, LABELS_A_CLASS = 500, 9, 40, 16
KINDS = "Lopsided", "Even", "Lopsided, labels shuffled"
FIGURES = "Macro-F1", "Accuracy", "Error of the shares"


def table(task: StoredTask, seed: int, is_lopsided: bool) -> tuple[list[int], list[int]]:
    """Labelled rows, and blank ones whose shares fall evenly in log from 4 x classes to 1."""
    rng, labels, each = (
        np.random.default_rng(seed),
        np.array(task.labels[: task.size]),
        LABELS_A_CLASS,
    )
    groups = [rng.permutation(np.flatnonzero(labels == name)) for name in sorted(set(labels))]
    groups = [rows for rows in groups if len(rows) >= LEAST_ROWS]
    groups = [groups[index] for index in rng.permutation(len(groups))[:MOST_CLASSES]]
    # So that a table is long enough, the commonest class is one that has the rows for it.
    groups.sort(key=lambda rows: -len(rows) * rng.uniform(0.3, 1))
    shares = np.geomspace(1, 1 / (4 * len(groups)) if is_lopsided else 1, len(groups))
    pairs = list(zip(groups, shares / shares.sum(), strict=True))
    size = min(TABLE_ROWS, *((len(rows) - each) / share for rows, share in pairs))
    blank = [rows[each:][: round(size * share)] for rows, share in pairs]
    return np.concatenate([rows[:each] for rows in groups]).tolist(), np.concatenate(blank).tolist()


def scores(task: StoredTask, seed: int, kind: str) -> list[float]:
    rows, blank = table(task, seed, kind != "Even")
    labels = [task.labels[row] for row in rows]
    if "shuffled" in kind:
        labels = np.random.default_rng(seed).permutation(labels).tolist()
    lesson = task.learn(task.examples(rows, labels), rows, blank)
    truth = np.array([task.labels[row] for row in blank])
    answers = np.array(lesson.predict(task.read(blank)).answers())
    shares = np.array([np.mean(truth == name) for name in lesson.ensemble.task.classes])
    # The share of the rows that would have to change class for the shares to be right.
    error = np.abs(shares - lesson.class_shares).sum() / 2
    found = f1_score(truth, answers, average="macro"), np.mean(truth == answers), error
    return [round(100 * float(figure), 2) for figure in found]


def main(data: Path, work: Path, name: str) -> None:
    if not (file := RESULTS / f"{name}.json").exists():
        tasks = (stored_task(data, work, task) for task in TASKS)
        runs = {t.name: {k: [scores(t, seed, k) for seed in SEEDS] for k in KINDS} for t in tasks}
        RESULTS.mkdir(exist_ok=True)
        file.write_text(json.dumps(runs) + "\n")
    rows = [["Table", "Version", *FIGURES]]
    for kind in KINDS:
        for file in sorted(RESULTS.glob("*.json")):
            means = np.mean([runs[kind] for runs in json.loads(file.read_bytes()).values()], (0, 1))
            rows.append([kind, file.stem, *(f"{figure:.1f}" for figure in means)])
    print_markdown(rows)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
