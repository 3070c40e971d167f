"""How time and peak memory grow with rows and classes. Usage: scaling.py DATA WORK_FOLDER

It runs small checkpoints under the preset `fast`, since growth is what it measures.
"""

import csv
import os
import sys
from contextlib import suppress
from itertools import chain, cycle, islice, pairwise
from pathlib import Path

from autoseq import AutoSeqClassifier
from autoseq._bench.splits import Rows
from autoseq._cli.app import main as autoseq
from harness import Result, cost, measure, print_markdown, timed
from samples import load_split

MODEL = "google/flan-t5-small"


def fit(rows: Rows, options: dict[str, str]) -> Result:
    import autoseq._training.auto.networks  # noqa: F401  (imports are no part of the growth)

    estimator = AutoSeqClassifier(**{"preset": "fast", **options}, device="cpu")
    with timed() as result:
        estimator.fit(rows.texts, rows.labels)
    return result


def predict(count: int, rows: Rows, model: Path, work: Path) -> Result:
    with (work / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(chain([("text",)], islice(cycle(rows.texts), count)))
    with timed() as result, suppress(SystemExit):
        autoseq(["predict", str(model), str(work / "texts.csv"), "-o", str(work / "out.csv")])
    with (work / "out.csv").open(encoding="utf-8", newline="") as file:
        if sum(1 for _ in csv.reader(file)) != count + 1:
            raise RuntimeError("predict did not finish")
    return result


def miniature(rows: Rows, folder: Path) -> Result:
    """A random T5 of 8 MB, so that the model's own memory hides no growth."""
    from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 2}
    T5ForConditionalGeneration(T5Config(**sizes)).save_pretrained(folder / "t5")
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder / "t5")
    estimator = AutoSeqClassifier(method="finetune", preset="fast", model=folder / "t5")
    estimator.fit(rows.texts, rows.labels).save(folder / "model")
    return {}


def intents(data: Path, classes: int) -> Rows:
    """Eight rows a class. Each Banking77 intent makes two classes, of shorter and longer texts."""
    rows = load_split(data / "banking77", 13, 16, 1).train
    ordered = rows.take(
        sorted(range(len(rows.labels)), key=lambda n: (rows.labels[n], len(rows.texts[n][0])))
    )
    labels = [
        f"{label} {'short' if n % 16 < 8 else 'long'}" for n, label in enumerate(ordered.labels)
    ]
    return Rows(ordered.texts, labels).take(list(range(8 * classes)))


def main(data: Path, work: Path) -> None:
    os.environ["AUTOSEQ_CACHE"] = "off"  # or a larger run would find a smaller one's rows read

    def phrases(count: int) -> Rows:
        pool = load_split(data / "mpqa", 13, 500, 1).train
        return pool.take(list(islice(cycle(range(len(pool.labels))), count)))

    table = [["Work", "From", "To", "Smaller", "Larger", "Time", "Memory"]]

    def add(title: str, sizes: tuple[str, str], small: Result, large: Result) -> None:
        growth = [f"{large[key] / small[key]:.1f}x" for key in ("seconds", "gigabytes")]
        table.append([title, *sizes, cost(small), cost(large), *growth])

    def fits(sizes: dict[str, Rows]) -> None:
        results = [
            measure(work, f"fit-{size.replace(' ', '-')}", fit, rows, {"model": MODEL})
            for size, rows in sizes.items()
        ]
        add("`fit`", tuple(sizes), *results)

    fits({f"{n} rows a class": load_split(data / "sst2", 13, n, 1).train for n in (16, 160)})
    fits({f"{n} classes": intents(data, n) for n in (15, 150)})
    measure(work, "miniature", miniature, load_split(data / "mpqa", 13, 16, 1).train, work)
    sizes = (5_000, 50_000)
    results = [
        measure(work, f"predict-{n}", predict, n, phrases(1000), work / "model", work)
        for n in sizes
    ]
    for (fewer, small), (more, large) in pairwise(zip(sizes, results, strict=True)):
        add("`predict`, miniature model", (f"{fewer:,} rows", f"{more:,} rows"), small, large)
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
