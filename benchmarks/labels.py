"""`suggest` against random picks, and `audit` on flipped labels. Usage: labels.py DATA WORK_FOLDER

It fits `auto` with the preset `fast`, whose frozen networks read each row only once here.
"""

import random
import sys
from functools import cache
from pathlib import Path
from statistics import mean, stdev
from unittest.mock import patch

import numpy as np
from autoseq._bench.reuse import remembering
from autoseq._engines.sentence import SentenceEncoder

from autoseq import AutoSeqClassifier
from autoseq._backbones.t5.checkpoint import load_network, load_vocabulary
from autoseq._bench.splits import Rows, load_split
from harness import Result, measure, print_markdown

TASKS, SEEDS = ("subj", "cr", "emotion", "trec"), range(5)
POOL_ROWS, TEST_ROWS, FIRST_ROWS, PICKS, FLIPPED = 200, 300, 4, 20, 0.1


def fit(rows: Rows) -> AutoSeqClassifier:
    model = AutoSeqClassifier(preset="fast", device="cpu").fit(rows.texts, rows.labels)
    return model._adopt(remembering(model._classifier))


def suggestions(folder: Path, seed: int) -> dict[str, float]:
    split, everything = (
        load_split(folder, seed, FIRST_ROWS, TEST_ROWS),
        load_split(folder, 0, 10**6, 1),
    )
    known = everything.train.take(
        random.Random(0).sample(range(len(everything.train.labels)), POOL_ROWS)
    )
    pool = known.take([n for n, text in enumerate(known.texts) if text not in split.train.texts])
    first = fit(split.train)
    picks = {
        "suggested": first.suggest(pool.texts, PICKS).tolist(),
        "random": random.Random(seed).sample(range(len(pool.labels)), PICKS),
    }
    scores = {"before": first.score(split.test.texts, split.test.labels)}
    for name, chosen in picks.items():
        more = pool.take(chosen)
        model = fit(Rows(split.train.texts + more.texts, split.train.labels + more.labels))
        scores[name] = model.score(split.test.texts, split.test.labels)
    return scores


def flips(folder: Path, seed: int) -> dict[str, int]:
    rows, dice = load_split(folder, seed, 16, 1).train, random.Random(seed)
    flipped = set(dice.sample(range(len(rows.labels)), round(FLIPPED * len(rows.labels))))
    labels = [
        dice.choice(sorted(set(rows.labels) - {label})) if n in flipped else label
        for n, label in enumerate(rows.labels)
    ]
    listed = {row["row"] for row in fit(Rows(rows.texts, labels)).audit()["suspects"]}
    return {"flipped": len(flipped), "listed": len(listed), "found": len(flipped & listed)}


def run_task(folder: Path) -> Result:
    embeddings, embed = {}, SentenceEncoder.embed

    def embed_once(encoder: SentenceEncoder, texts: list[tuple[str, ...]]) -> np.ndarray:
        new = [text for text in texts if text not in embeddings]
        embeddings.update(zip(new, embed(encoder, new), strict=True))
        return np.array([embeddings[text] for text in texts]).reshape(-1, encoder.network.width)

    with (
        patch.object(SentenceEncoder, "embed", embed_once),
        patch("autoseq._paper.startup.load_network", cache(load_network)),
        patch("autoseq._paper.startup.load_vocabulary", cache(load_vocabulary)),
    ):
        return {
            "suggestions": [suggestions(folder, seed) for seed in SEEDS],
            "flips": [flips(folder, seed) for seed in SEEDS[:3]],
        }


def main(data: Path, work: Path) -> None:
    table = [["Task", "Before", "Random", "Suggested", "Gain", "Flipped", "Found", "Rows listed"]]
    results = {task: measure(work, f"labels-{task}", run_task, data / task) for task in TASKS}
    results["All"] = {
        k: [r for task in TASKS for r in results[task][k]] for k in ("suggestions", "flips")
    }
    for task, result in results.items():
        runs = result["suggestions"]
        gains = [100 * (run["suggested"] - run["random"]) for run in runs]
        table.append(
            [
                task,
                *(
                    f"{100 * mean(r[k] for r in runs):.1f}"
                    for k in ("before", "random", "suggested")
                ),
                f"{mean(gains):+.1f} ± {stdev(gains) / len(gains) ** 0.5:.1f}",
                *(str(sum(r[k] for r in result["flips"])) for k in ("flipped", "found", "listed")),
            ]
        )
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
