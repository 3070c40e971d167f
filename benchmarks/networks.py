"""What Flan-T5 large adds as the last stage. Usage: networks.py DATA WORK_FOLDER [TASK ...]

Every row is a training row of its task, so no test row steers the choice.
"""

import sys
from pathlib import Path
from statistics import mean

from harness import Result, measure, print_markdown

TASKS = "cr", "counterfactual", "csabstruct", "ade", "subj", "politeness_llm"
MODELS = {"base": "google/flan-t5-base", "large": "google/flan-t5-large"}
ROWS, DRAWS = 320, 5


def compare(task: Path) -> Result:
    from sklearn.metrics import f1_score

    from autoseq import AutoSeqClassifier
    from samples import drawn, rows_of

    texts, labels = rows_of(task, "train", ROWS)
    truth, scores = dict(zip(texts, labels, strict=True)), {name: [] for name in MODELS}
    for seed in range(DRAWS):
        train, known, rest = drawn(texts, labels, seed, 16, each=True)
        for name, checkpoint in MODELS.items():
            model = AutoSeqClassifier(model=checkpoint, cascade=False).fit(train, known, pool=rest)
            wanted = [truth[text] for text in rest]
            scores[name].append(100 * f1_score(wanted, model.predict(rest), average="macro"))
    return scores


def main(data: Path, work: Path, tasks: list[str]) -> None:
    table, gains = [["Task", "Flan-T5 base", "Flan-T5 large", "Gain"]], []
    for task in tasks or TASKS:
        scores = measure(work, task, compare, data / task)
        before, after = mean(scores["base"]), mean(scores["large"])
        gains.append(after - before)
        table.append([task, f"{before:.1f}", f"{after:.1f}", f"{gains[-1]:+.1f}"])
    print_markdown([*table, ["Mean", "", "", f"{mean(gains):+.1f}"]])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
