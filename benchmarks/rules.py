"""What the pool and each rule of learning are worth, on pool rows.

Usage: rules.py DATA WORK_FOLDER TASK[:ROWS]...

The networks read a task's rows once. Each draw then takes labelled rows and a pool from the first
half, and is scored on the second.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path
from statistics import mean

from harness import Result, measure, print_markdown

ROWS, DRAWS = 1000, 4
# For 16 labels a class, for 64 drawn at random, and for 16 a class that are then shuffled.
RULES = {
    "even": ["weight_spread", "share_caution", "guessing_rounds", "weighs_by_skill"],
    "natural": ["weight_spread", "corrects_small_classes", "lifts_rare_classes"],
    "shuffled": ["weighs_by_skill"],
}


def scores(folder: Path, most_rows: int) -> Result:
    from sklearn.metrics import f1_score

    from autoseq._core.progress import Progress
    from autoseq._data.examples import Fields, known_examples
    from autoseq._training.auto import networks
    from autoseq._training.auto.lesson import learn_from_features
    from autoseq._training.auto.plan import RowReader
    from autoseq._training.job import plan_job
    from autoseq._training.settings import Settings
    from samples import rows_of

    words, labels = rows_of(folder, "train", most_rows)
    texts, classes, half = [(text,) for text in words], sorted(set(labels)), len(words) // 2
    job = plan_job(
        Settings(), known_examples(Fields(("text",)), texts, labels, classes), None, Progress()
    )
    plan = networks.plan(job)
    features = RowReader(job, plan, None).read(texts, "", len(texts))

    def score(rows: list[int], given: list[str], rule: str | None) -> float:
        pool = [] if rule == "pool" else sorted(set(range(half)) - set(rows))
        recipe = job.recipe.without(rule) if rule and pool else job.recipe
        train = known_examples(job.train.fields, [texts[row] for row in rows], given, classes)
        drawn = plan_job(replace(job.settings, recipe=recipe), train, None, Progress())
        parts = [
            {key: f[part] for key, f in features.items()}
            for part in (rows, pool, slice(half, None))
        ]
        lesson = learn_from_features(drawn, plan, range(len(rows)), parts[0], parts[1])
        return 100 * f1_score(labels[half:], lesson.predict(parts[2]).answers(), average="macro")

    found: dict[str, list[float]] = {}
    for seed in range(DRAWS):
        dice = random.Random(seed)
        order = dice.sample(range(half), half)
        by_class = [[row for row in order if labels[row] == name] for name in classes]
        even = [row for rows in by_class for row in rows[:16]]
        natural = sorted({*order[:64], *(row for rows in by_class for row in rows[:2])})
        for kind, rows in {"even": even, "natural": natural, "shuffled": even}.items():
            given = [labels[row] for row in rows]
            given = dice.sample(given, len(given)) if kind == "shuffled" else given
            whole = score(rows, given, None)
            for rule in ("pool", *RULES[kind]):
                found.setdefault(f"{kind}: {rule}", []).append(whole - score(rows, given, rule))
    return found


def every_task(data: Path, tasks: list[str]) -> Result:
    named = [task.partition(":") for task in tasks]
    return {"gains": {name: scores(data / name, int(rows or ROWS)) for name, _, rows in named}}


def main(data: Path, work: Path, tasks: list[str]) -> None:
    gains = measure(work, "rules", every_task, data, tasks)["gains"]
    table = [["Labels: rule", *gains, "Mean"]]
    for rule in next(iter(gains.values())):
        means = [mean(task[rule]) for task in gains.values()]
        table.append([rule, *(f"{gain:+.1f}" for gain in (*means, mean(means)))])
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
