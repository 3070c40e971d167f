"""Whether --explain's key words matter. Usage: explain.py DATA WORK_FOLDER ROWS TASK...

A task is fitted with the default method on 16 rows a class of split 13, with no pool. Each test
row then loses its key words, or as many of its other words: drawn at random, or the longest.
"""

import random
import sys
from pathlib import Path

from harness import Result, measure, print_markdown

REMOVALS = {"key": "Key words", "random": "Random words", "longest": "Longest words"}


def removals(folder: Path, rows: int) -> Result:
    import numpy as np

    from autoseq import AutoSeqClassifier
    from autoseq._trust.explanation import Explainer
    from autoseq._trust.key_words import without, words_of
    from samples import load_split

    split, dice = load_split(folder, 13, 16, rows), random.Random(0)
    model = AutoSeqClassifier(device="cpu").fit(split.train.texts, split.train.labels)._model
    texts = split.test.texts
    before = model.predict_quietly(texts)
    explanations = Explainer(model).explain(texts, before)

    result: Result = {}
    shorter: dict[str, list] = {name: [] for name in REMOVALS}
    for text, explanation in zip(texts, explanations, strict=True):
        key = explanation.key_words
        others = [word for word in words_of(text) if word not in key]
        shorter["key"].append(without(text, key))
        shorter["random"].append(without(text, dice.sample(others, min(len(key), len(others)))))
        shorter["longest"].append(without(text, sorted(others, key=len, reverse=True)[: len(key)]))
    best = before.probabilities.argmax(1)
    answer = np.arange(len(texts)), best
    for name, shortened in shorter.items():
        after = model.predict_quietly(shortened).probabilities
        result[name] = {
            "drop": float((before.probabilities[answer] - after[answer]).mean()),
            "changed": float((after.argmax(1) != best).mean()),
        }
    return result | {"rows": len(texts)}


def main(data: Path, work: Path, rows: int, tasks: list[str]) -> None:
    table = [["Task", *REMOVALS.values()]]
    for task in tasks:
        result = measure(work, f"explain-{task}", removals, data / task, rows)
        cells = (f"{100 * result[n]['drop']:.0f} ({result[n]['changed']:.0%})" for n in REMOVALS)
        table.append([task, *cells])
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
