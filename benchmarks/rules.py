"""What each rule of the recipe is worth where it applies. Usage: rules.py DATA WORK_FOLDER

A rule's gain is the macro-F1, on a table's blank rows, that is lost when it is turned off. A rule
with another purpose is also judged by that. The gains are kept in results/rules, a file a trial.
Delete one to measure it again.
"""

import json
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import mean, stdev

import numpy as np

from autoseq._core.progress import Progress
from autoseq._data.examples import Examples, Fields, known_examples
from autoseq._learning.recipe import RECIPE, Recipe
from autoseq._model.metrics import calibration_error, f1_scores
from autoseq._model.predictions import Predictions
from autoseq._training.fitting import fit_model
from autoseq._training.job import plan_job
from autoseq._training.settings import Settings
from habits import Labelled, Sheet
from harness import print_markdown
from skew import table
from stored_features import StoredTask, stored_task

RESULTS = Path(__file__).parent / "results" / "rules"
SEEDS, WHOLE_FIT_SEEDS, WHOLE_FIT_BLANKS = range(100, 104), range(100, 102), 300
FEW_CLASSES = "cr", "counterfactual", "csabstruct", "trec", "emotion", "agnews:encoder"
SEVERAL_LABELS = "restaurant_aspects:encoder", "goemotions_ekman:encoder"

Score = Callable[[Recipe], float]


@dataclass(frozen=True)
class Trial:
    """Rules, and a way of labelling under which they apply."""

    name: str
    rules: tuple[str, ...]
    tasks: tuple[str, ...]
    # From the data folder, the work folder, a task and a seed.
    scorer: Callable[[Path, Path, str, int], Score]
    seeds: range = SEEDS


def macro_f1(predictions: Predictions, labels: list) -> float:
    sets = [label if isinstance(label, list) else [label] for label in labels]
    truth = np.array([[name in row for name in predictions.task.classes] for row in sets])
    return 100 * float(f1_scores(predictions.decisions(), truth).mean())


def calibration(predictions: Predictions, labels: list) -> float:
    """Minus the calibration error, in points."""
    right = np.array(predictions.answers()) == labels
    return -100 * calibration_error(predictions.probabilities.max(1), right)


def counts(predictions: Predictions, labels: list) -> float:
    """The rows, per hundred, that counting the answers puts in the right class."""
    return 100 * (Counter(predictions.answers()) & Counter(labels)).total() / len(labels)


_stored_task = cache(stored_task)


def on_features(
    label: Callable[[Sheet], tuple[Sheet, Labelled]],
    metric: Callable[[Predictions, list], float] = macro_f1,
) -> Callable[..., Score]:
    def scorer(data: Path, work: Path, name: str, seed: int) -> Score:
        sheet, labelled = label(Sheet(_stored_task(data, work, name), seed))

        def score(recipe: Recipe) -> float:
            fill = replace(sheet, recipe=recipe).fill(labelled)
            return metric(fill.predictions, [sheet.task.labels[row] for row in fill.blank])

        return score

    return scorer


def at_random(sheet: Sheet) -> tuple[Sheet, Labelled]:
    return sheet, sheet.random()


def a_class(sheet: Sheet, each: int = 16, lopsided: bool = False) -> tuple[Sheet, Labelled]:
    rows, blank = table(sheet.task, sheet.seed, lopsided)
    given = [row for place, row in enumerate(rows) if place % 16 < each]
    return replace(sheet, fixed_rows=given + blank), Labelled(given)


def short_table(sheet: Sheet) -> tuple[Sheet, Labelled]:
    """Under 20 blank rows a class."""
    sheet, labelled = a_class(sheet, lopsided=True)
    blank = sheet.dice().permutation(sheet.rows[len(labelled.given) :])[: len(labelled.given)]
    return replace(sheet, fixed_rows=labelled.given + blank.tolist()), labelled


def shuffled(sheet: Sheet, lopsided: bool = False) -> tuple[Sheet, Labelled]:
    sheet, labelled = a_class(sheet, lopsided=lopsided)
    task: StoredTask = sheet.task
    swaps = dict(zip(labelled.given, sheet.dice().permutation(labelled.given), strict=True))
    labels = [task.labels[swaps.get(row, row)] for row in range(len(task.labels))]
    return replace(sheet, task=replace(task, labels=labels)), labelled


def checked(sheet: Sheet) -> tuple[Sheet, Labelled]:
    sheet, labelled = a_class(sheet, lopsided=True)
    return sheet, sheet.checks(labelled.given)


def reviewed(sheet: Sheet) -> tuple[Sheet, Labelled]:
    sheet, labelled = a_class(sheet, lopsided=True)
    fill = sheet.fill(labelled)
    least_sure = np.argsort(fill.predictions.confidence)[:50]
    return sheet, replace(labelled, picked=[fill.blank[place] for place in least_sure])


def whole_fit(data: Path, _: Path, name: str, seed: int) -> Score:
    """The method `encoder` with 8 labels a class, for the rules that choose the networks.

    `A+B` adds rows of B to the pool, four for each of A's.
    """
    name, _, other = name.partition("+")
    rows = _shuffled_rows(data / name, seed)
    columns = tuple(key for key in rows[0] if key != "label")
    classes = sorted({row["label"] for row in rows})[:20]
    groups = [[row for row in rows if row["label"] == label] for label in classes]
    given = [row for group in groups for row in group[:8]]
    blank = [row for row in rows if row["label"] in classes and row not in given]
    texts = [tuple(row[key] for key in columns) for row in given + blank[:WHOLE_FIT_BLANKS]]
    train: Examples = known_examples(
        Fields(columns), texts[: len(given)], [row["label"] for row in given], classes
    )
    pool = texts = texts[len(given) :]
    if other:
        pool = texts[:60] + [(row["text"],) for row in _shuffled_rows(data / other, seed)[:240]]

    def score(recipe: Recipe) -> float:
        with warnings.catch_warnings(action="ignore"):
            model = fit_model(
                plan_job(Settings("encoder", recipe=recipe), train, None, Progress(), pool)
            )
        return macro_f1(model.predict_quietly(texts), [row["label"] for row in blank[: len(texts)]])

    return score


def _shuffled_rows(folder: Path, seed: int) -> list[dict]:
    rows = [json.loads(line) for line in (folder / "train.jsonl").read_bytes().splitlines()]
    return [rows[place] for place in np.random.default_rng(seed).permutation(len(rows))]


def _whole(name: str, rules: tuple[str, ...], *tasks: str) -> Trial:
    return Trial(name, rules, tasks, whole_fit, WHOLE_FIT_SEEDS)


TRIALS = (
    Trial(
        "16 a class",
        ("weight_spread", "temperature_spread", "share_caution", "guessing_rounds"),
        FEW_CLASSES,
        on_features(a_class),
    ),
    Trial(
        "64 at random",
        ("weight_spread", "corrects_small_classes", "lifts_rare_classes"),
        FEW_CLASSES,
        on_features(at_random),
    ),
    Trial("3 a class", ("zero_shot_rows",), FEW_CLASSES, on_features(partial(a_class, each=3))),
    Trial("A short table", ("pool_rows_a_class",), FEW_CLASSES, on_features(short_table)),
    Trial("Shuffled labels", ("weighs_by_skill",), FEW_CLASSES, on_features(shuffled)),
    Trial(
        "Lopsided, shuffled",
        ("weighs_by_skill",),
        FEW_CLASSES,
        on_features(partial(shuffled, lopsided=True)),
    ),
    Trial("Lopsided, with checks", ("checks_for_shares",), FEW_CLASSES, on_features(checked)),
    Trial("Counts, with checks", ("checks_for_shares",), FEW_CLASSES, on_features(checked, counts)),
    Trial("Calibration", ("temperature_spread",), FEW_CLASSES, on_features(a_class, calibration)),
    Trial(
        "Calibration, shuffled",
        ("temperature_spread",),
        FEW_CLASSES,
        on_features(shuffled, calibration),
    ),
    Trial("Lopsided, reviewed", ("picked_bias_spread",), FEW_CLASSES, on_features(reviewed)),
    Trial(
        "Several labels a row",
        ("multi_label_prior_scale",),
        SEVERAL_LABELS,
        on_features(at_random),
    ),
    _whole(
        "20 classes",
        (
            "subject_encoder_classes",
            "gain_for_both_encoders",
            "names_as_rows_classes",
            "pool_rows_a_class",
        ),
        *("stackoverflow", "banking77"),
    ),
    _whole("Pairs", ("pair_priors", "weight_spread"), "qqp", "snli"),
    _whole("Not English", ("multilingual_takes_over",), "spanish_sentiment", "arabic_sentiment"),
    _whole("A pool of other texts", ("most_novel_share",), "cr+trec", "trec+emotion"),
)


def gains(data: Path, work: Path, trial: Trial) -> dict[str, dict[str, list[float]]]:
    """By rule and task, a gain for each seed."""
    file = RESULTS / f"{trial.name.lower().replace(',', '').replace(' ', '-')}.json"
    if not file.exists():
        print(f"Measuring {trial.name}", file=sys.stderr, flush=True)
        found: dict[str, dict[str, list[float]]] = {rule: {} for rule in trial.rules}
        for task in trial.tasks:
            for score in (trial.scorer(data, work, task, seed) for seed in trial.seeds):
                whole = score(RECIPE)
                for rule in trial.rules:
                    gain = round(whole - score(RECIPE.without(rule)), 2)
                    found[rule].setdefault(task, []).append(gain)
        RESULTS.mkdir(exist_ok=True)
        file.write_text(json.dumps(found) + "\n")
    return json.loads(file.read_bytes())


def main(data: Path, work: Path) -> None:
    rows = [["Labels", "Rule", "Gain", "Standard error", "Runs"]]
    for trial in TRIALS:
        for rule, by_task in gains(data, work, trial).items():
            runs = [gain for found in by_task.values() for gain in found]
            figures = f"{mean(runs):+.1f}", f"{stdev(runs) / len(runs) ** 0.5:.1f}", str(len(runs))
            rows.append([trial.name, f"`{rule}`", *figures])
    print_markdown(rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
