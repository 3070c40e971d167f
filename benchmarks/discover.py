"""`discover` against BERTopic, and new kinds. Usage: discover.py DATA WORK_FOLDER [PART ...]

The parts are classes, speed and new-kinds. BERTopic must be importable, unless its runs
are stored. The design was settled on the tasks' pools, so the figures are on their test rows.
"""

import json
import os
import random
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import autoseq
from autoseq._backbones.sentence.published import E5, MINI_LM_12
from autoseq._backbones.text.names import tidy
from autoseq._core.progress import Progress
from autoseq._learning.recipe import Recipe
from autoseq._training.settings import Settings
from harness import PEER_RUNS, Result, measure, print_markdown
from samples import SEEDS, drawn, rows_of

# The test rows of each. The articles of BBC and Reuters are long.
TASKS = {
    "banking77": 1000,
    "clinc150": 1000,
    "stackoverflow": 1000,
    "agnews": 1000,
    "bbc_news": 300,
    "reuters": 470,
    "trec": 500,
}
PEER_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # BERTopic's default
JUDGE = "sentence-transformers/all-mpnet-base-v2"
TIMED_TASK, TIMED_ROWS = "banking77", 5000
# A task, and how many of its classes the model knows.
KNOWN_CLASSES = [("banking77", 20), ("stackoverflow", 15), ("stackoverflow", 6), ("agnews", 3)]
SHOTS, POOL_ROWS, BATCH_ROWS, NEW_ROWS, GROWN_ROWS, MODELS, BATCHES = 16, 600, 200, 20, 60, 5, 4
RESULTS = Path(__file__).parent / "results" / "discover"


def scored_rows(data: Path, task: str) -> tuple[list[str], list[str]]:
    """CLINC150's out-of-scope rows have no subject in common, and are left out."""
    rows = [row for row in zip(*rows_of(data / task, "test"), strict=True) if row[1] != "oos"]
    texts, labels = zip(*rows[: TASKS[task]], strict=True)
    return list(texts), list(labels)


def peer_vectors(texts: list[str]) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(PEER_ENCODER).encode(texts)


def bertopic(texts: list[str], vectors: np.ndarray, seed: int | None) -> list[str]:
    """Each row's topic, by the top words that BERTopic names it with."""
    from bertopic import BERTopic

    model = BERTopic()
    model.umap_model.random_state = seed
    topics = model.fit_transform(texts, vectors)[0]
    if -1 in topics and max(topics) >= 0:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return [model.topic_labels_[topic] for topic in topics]


def discover_and_fill(texts: list[str], seed: int, work: Path) -> list[str]:
    frame, codebook = pd.DataFrame({"text": texts}), work / "codebook.csv"
    codebook.unlink(missing_ok=True)
    autoseq.discover(frame, codebook, seed=seed)
    estimator = autoseq.AutoSeqClassifier(classes=codebook, random_state=seed)
    return autoseq.fill(frame, estimator=estimator)["label"].tolist()


def summarised(groups: list[str], labels: list[str]) -> Result:
    """The agreement, and for each group its name and its commonest true class."""
    members = {name: Counter[str]() for name in groups}
    for name, label in zip(groups, labels, strict=True):
        members[name][label] += 1
    return {
        "ami": adjusted_mutual_info_score(labels, groups),
        "groups": {name: sizes.most_common(1)[0][0] for name, sizes in members.items()},
    }


def peer_runs(data: Path, task: str) -> Result:
    texts, labels = scored_rows(data, task)
    vectors = peer_vectors(texts)
    return {"runs": [summarised(bertopic(texts, vectors, seed), labels) for seed in SEEDS]}


def our_runs(data: Path, task: str, work: Path) -> Result:
    texts, labels = scored_rows(data, task)
    return {"runs": [summarised(discover_and_fill(texts, seed, work), labels) for seed in SEEDS]}


def judged_names(data: Path, task: str, ours: list[Result], peers: list[Result]) -> Result:
    """The share of each side's groups whose name lies nearest to their true class's."""
    from sentence_transformers import SentenceTransformer

    judge, shares = SentenceTransformer(JUDGE), []
    classes = sorted(set(scored_rows(data, task)[1]))
    targets = judge.encode([tidy(name) for name in classes], normalize_embeddings=True)
    for runs, numbered in ((ours, False), (peers, True)):
        groups = [group for run in runs for group in run["groups"].items()]
        names = [" ".join(name.split("_")[1:]) if numbered else name for name, _ in groups]
        nearest = (judge.encode(names) @ targets.T).argmax(1)
        right = [classes[place] == true for place, (_, true) in zip(nearest, groups, strict=True)]
        shares.append(float(np.mean(right)))
    return {"shares": shares}


def timed_rows(data: Path, count: int) -> tuple[list[str], list[str]]:
    texts, labels = rows_of(data / TIMED_TASK, "test")
    more, their_labels = rows_of(data / TIMED_TASK, "train")
    return (texts + more)[:count], (labels + their_labels)[:count]


def timed_run(data: Path, work: Path, method: str) -> Result:
    """From a fresh process and an empty feature cache, with imports and compiling."""
    os.environ["AUTOSEQ_CACHE"] = str(work / f"cache-{time.time_ns()}")
    (texts, labels), started = timed_rows(data, TIMED_ROWS), time.process_time()
    if method == "bertopic":
        groups = bertopic(texts, peer_vectors(texts), None)
    else:
        groups = discover_and_fill(texts, 0, work)
    seconds = time.process_time() - started
    return {"seconds": seconds, "ami": adjusted_mutual_info_score(labels, groups)}


class FrozenEncoder(autoseq.AutoSeqClassifier):
    """The test for new kinds reads one frozen encoder, so the fit's other networks are left out."""

    def _settings(self) -> Settings:
        return replace(super()._settings(), recipe=Recipe().without("tuning_rows"))


def new_kinds(data: Path, task: str, known: int) -> Result:
    """Models are fitted on pool rows, and batches are drawn from test rows."""
    from autoseq._workflows.new_kinds import notice_new_kinds

    train = list(zip(*rows_of(data / task, "train"), strict=True))
    test = list(zip(*rows_of(data / task, "test", None if known > 3 else 600), strict=True))
    sizes = Counter(label for _, label in test)
    classes = sorted(label for label, size in sizes.items() if size >= NEW_ROWS)
    classes = random.Random(0).sample(classes, min(len(classes), known + 8))
    train = [row for row in train if row[1] in classes][: 1500 if known > 3 else 900]
    encoder = MINI_LM_12 if known >= Recipe().subject_encoder_classes else E5
    outcomes: dict[str, list[float]] = {}
    for seed in range(MODELS):
        dice = random.Random(seed)
        old = dice.sample(classes, known)
        texts, labels = zip(*(row for row in train if row[1] in old), strict=True)
        texts, labels, pool = drawn(list(texts), list(labels), seed, SHOTS, each=True)
        usual = [text for text, label in test if label in old]
        for name, rows in (("labels", None), ("pool", pool[:POOL_ROWS])):
            fitted = FrozenEncoder(method="encoder", sentence_model=encoder).fit(
                texts, labels, pool=rows
            )
            for _ in range(BATCHES):
                new, grown = dice.choice(sorted(set(classes) - set(old))), dice.choice(old)
                added = {
                    "new": dice.sample([t for t, label in test if label == new], NEW_ROWS),
                    "usual": [],
                    "grown": [t for t, label in test if label == grown][:GROWN_ROWS],
                }
                for kind, extra in added.items():
                    rest = [text for text in usual if text not in extra]
                    batch = [(t,) for t in extra + dice.sample(rest, BATCH_ROWS - len(extra))]
                    found = notice_new_kinds(fitted._fitted(), batch, Progress())
                    inside = np.zeros(BATCH_ROWS, dtype=bool)
                    if found:
                        inside = found.contains(batch, ~inside)
                    # A group counts as the new class only if most of its rows are.
                    is_right = kind != "new" or 2 * inside[:NEW_ROWS].sum() > inside.sum()
                    outcomes.setdefault(f"{name} {kind}", []).append(bool(found and is_right))
                    if kind == "new" and found and is_right:
                        outcomes.setdefault(f"{name} held", []).append(inside[:NEW_ROWS].mean())
    return {key: float(np.mean(trials)) for key, trials in outcomes.items()}


def class_figures(data: Path, task: str, work: Path) -> list[float]:
    peers = measure(PEER_RUNS, f"discover-bertopic-{task}", peer_runs, data, task)["runs"]
    ours = measure(RESULTS, f"classes-{task}", our_runs, data, task, work)["runs"]
    names = measure(RESULTS, f"names-{task}", judged_names, data, task, ours, peers)
    return [
        *(np.mean([run["ami"] for run in runs]) for runs in (ours, peers)),
        *(np.mean([len(run["groups"]) for run in runs]) for runs in (ours, peers)),
        *names["shares"],
    ]


def print_classes(data: Path, work: Path) -> None:
    figures = {task: class_figures(data, task, work) for task in TASKS}
    figures["Mean"] = np.mean(list(figures.values()), 0).tolist()
    formats = [".2f", ".2f", ".0f", ".0f", ".0%", ".0%"]
    header = ["Task", "AMI", "BERTopic's", "Groups", "BERTopic's", "Names", "BERTopic's"]
    print_markdown([header, *([task, *map(format, row, formats)] for task, row in figures.items())])


def print_new_kinds(data: Path) -> None:
    runs = {
        f"{task}, {known} classes": measure(
            RESULTS, f"new-{task}-{known}", new_kinds, data, task, known
        )
        for task, known in KNOWN_CLASSES
    }
    keys = [f"{m} {kind}" for m in ("pool", "labels") for kind in ("new", "held", "usual", "grown")]
    figures = {name: [run.get(key, np.nan) for key in keys] for name, run in runs.items()}
    figures["Mean"] = np.nanmean(list(figures.values()), 0).tolist()
    rows = [[name, *(f"{figure:.0%}" for figure in row)] for name, row in figures.items()]
    print_markdown([["Task", *keys], *rows])


def main(data: Path, work: Path, parts: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    if "classes" in parts:
        print_classes(data, work)
    if "speed" in parts:
        for method in ("autoseq", "bertopic"):
            print(
                method,
                json.dumps(measure(RESULTS, f"speed-{method}", timed_run, data, work, method)),
            )
    if "new-kinds" in parts:
        print_new_kinds(data)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    every_part = ["classes", "speed", "new-kinds"]
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or every_part)
