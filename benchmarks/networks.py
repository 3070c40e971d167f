"""What a larger T5, or a search for phrases, adds to the default. Both take more time.

Usage: networks.py large|search DATA_FOLDER WORK_FOLDER [TASK ...]

Every row is a training row of its task, so no test row steers the choice. With `search`, classes
are named 0, 1, 2 and so on, as under `bench --hide-names`.
"""

import sys
from pathlib import Path
from statistics import mean
from typing import Any

from harness import Result, measure, print_markdown

TASKS = ("cr", "subj", "counterfactual", "ade", "csabstruct", "politeness_llm")
BASE, LARGE = "google/flan-t5-base", "google/flan-t5-large"
CHOICES: dict[str, dict[str, Any]] = {"large": {"model": LARGE}, "search": {"search_model": BASE}}
# A searched phrase changes the prompt, so each of its draws has to read every row anew.
ROWS, DRAWS = {"large": 400, "search": 300}, {"large": 5, "search": 2}


def compare(choice: str, task: Path) -> Result:
    from sklearn.metrics import f1_score

    from autoseq import AutoSeqClassifier
    from samples import drawn, rows_of

    texts, labels = rows_of(task, "train", ROWS[choice])
    if choice == "search":
        labels = [sorted(set(labels)).index(label) for label in labels]
    truth, scores = dict(zip(texts, labels, strict=True)), {"without": [], "with": []}
    for seed in range(DRAWS[choice]):
        train, known, rest = drawn(texts, labels, seed, 16, each=True)
        for name, options in (("without", {}), ("with", CHOICES[choice])):
            model = AutoSeqClassifier(cascade=False, **options).fit(train, known, pool=rest)
            wanted = [truth[text] for text in rest]
            scores[name].append(100 * f1_score(wanted, model.predict(rest), average="macro"))
    return scores


def main(choice: str, data: Path, work: Path, tasks: list[str]) -> None:
    table, gains = [["Task", "Default", f"With `{choice}`", "Gain"]], []
    for task in tasks or TASKS:
        scores = measure(work, f"{choice}-{task}", compare, choice, data / task)
        before, after = mean(scores["without"]), mean(scores["with"])
        gains.append(after - before)
        table.append([task, f"{before:.1f}", f"{after:.1f}", f"{gains[-1]:+.1f}"])
    print_markdown([*table, ["Mean", "", "", f"{mean(gains):+.1f}"]])


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in CHOICES:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
