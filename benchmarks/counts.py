"""Whether the ranges of `count` hold, and whether its findings are true.

Usage: counts.py DATA RESULTS_FOLDER [--design] [--runs N] [--only WORD ...]

Each case is kept in RESULTS_FOLDER, so a stopped run resumes. The constants were chosen on the
design tasks, and the figures in the docs come from the others. The references need ppi-python and
samplics.
"""

import argparse
import json
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._data.groups import GroupColumn
from autoseq._data.source import Source
from autoseq._workflows.count.classifiers import GivenModel
from autoseq._workflows.count.counting import CountOptions, count
from autoseq._workflows.count.tables import CountedRows
from count_tables import CHECK_TASKS, DESIGN_TASKS, MULTI_LABEL_TASK, SEEDS, World, world
from harness import print_markdown

ROWS, CHECKS, MONTH_ROWS = 1200, 100, 60
Scores = dict[str, float]
Dice = np.random.Generator


def counted(world: World, table: CountedRows, checked: Any = None, **options: Any) -> Any:
    def column(cells: Sequence[Any]) -> GroupColumn:
        return GroupColumn("table", "column", table.numbers, list(cells))

    if "by" in options:
        options["by"] = [column(options["by"])]
    if "weight" in options:
        options["weight"] = column(options["weight"].tolist())
    chosen = CountOptions(**options)
    return count(GivenModel(world.model), table, checked, chosen, Progress()).as_record()


def scored(shares: Sequence[dict[Any, Any]], truth: Any, key: str = "share") -> Scores:
    """`truth` is [groups, classes]. The table holds a sample of the population that it is of."""
    found = [[[f[key], f["low"], f["high"]] for f in group.values()] for group in shares]
    return _scores(*np.moveaxis(np.array(found, float), -1, 0), np.array(truth))


def _scores(value: Any, low: Any, high: Any, truth: np.ndarray, prefix: str = "") -> Scores:
    holds = (low - 1e-4 <= truth) & (truth <= high + 1e-4)
    figures = {"hold": holds, "width": high - low, "error": np.abs(value - truth)}
    return {prefix + name: float(np.mean(figure)) for name, figure in figures.items()}


def population(world: World, dice: Dice) -> np.ndarray:
    """Each stored row's chance, under class shares that are drawn anew."""
    return world.odds(dice.dirichlet(np.full(world.truth.shape[1], 3.0)))


def survey(world: World, odds: np.ndarray, size: int, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their weights, where the chance of responding goes with the class and much else."""
    response = world.odds(np.exp(dice.normal(0, 0.5, world.truth.shape[1])) * world.truth.sum(0))
    rows = dice.choice(len(odds), size, p=odds * response / (odds @ response))
    return rows, (odds @ response) / response[rows] * dice.lognormal(-0.125, 0.5, size)


def some(rows: np.ndarray, size: int, dice: Dice) -> list[int]:
    return dice.choice(len(rows), size, replace=False).tolist()


def weighted(world: World, dice: Dice, checks: int) -> Scores:
    odds = population(world, dice)
    rows, weights = survey(world, odds, ROWS, dice)
    drawn, truth = some(rows, checks, dice), odds @ world.truth
    found = counted(world, world.table(rows, drawn, drawn), weight=weights)["shares"]
    scores = scored([found], [truth])
    if checks:
        reference = _samplics if checks == ROWS else _ppi
        value, low, high = reference(world, rows, weights, drawn)
        scores |= _scores(value, low, high, truth, "reference ")
        scores["apart"] = float(np.abs(value - [f["share"] for f in found.values()]).mean())
    return scores


def _ppi(world: World, rows: np.ndarray, weights: np.ndarray, drawn: list[int]) -> np.ndarray:
    from ppi_py import ppi_mean_ci

    truth, answers = world.truth[rows].astype(float), world.model.stored.probabilities[rows]
    rest = np.setdiff1d(np.arange(len(rows)), drawn)
    ends = [
        ppi_mean_ci(y[drawn], f[drawn], f[rest], 0.1, w=weights[drawn], w_unlabeled=weights[rest])
        for y, f in zip(truth.T, answers.T, strict=True)
    ]
    low, high = np.array(ends).reshape(-1, 2).T
    return np.array([(low + high) / 2, low, high])


def _samplics(world: World, rows: np.ndarray, weights: np.ndarray, _: list[int]) -> np.ndarray:
    from samplics import PopParam, TaylorEstimator

    figures = []
    for truth in world.truth[rows].T:
        estimator = TaylorEstimator(PopParam.mean, alpha=0.1)
        estimator.estimate(truth.astype(float), samp_weight=weights)
        figures.append([estimator.point_est, estimator.lower_ci, estimator.upper_ci])
    return np.array(figures).T


def grouped(world: World, dice: Dice, groups: int, checks: int, extra: str = "") -> Scores:
    """`extra` is "survey" for weights and an excluded class, or "difference"."""
    odds = [population(world, dice) for _ in range(groups)]
    parts = [survey(world, chances, ROWS // groups, dice) for chances in odds]
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    truth, options = np.array(odds) @ world.truth, dict[str, Any](weight=weights)
    if extra != "survey":
        rows = np.concatenate([dice.choice(len(p), ROWS // groups, p=p) for p in odds])
        options = {}
    elif world.truth.shape[1] > 2:
        left_out = np.array(odds) @ (world.truth[:, 0] & ~world.truth[:, 1:].any(1))
        truth, options["exclude"] = truth[:, 1:] / (1 - left_out[:, None]), world.model.classes[:1]
    drawn, by = some(rows, checks, dice), np.repeat(range(groups), ROWS // groups).tolist()
    found = counted(world, world.table(rows, drawn, drawn), by=by, **options)
    if extra == "difference":
        return scored([found["differences"]], [truth[0] - truth[1]], "difference")
    return scored(list(found["groups"].values()), truth)


def stratified(world: World, dice: Dice, sizes: tuple[int, int], is_named: bool) -> Scores:
    """Fifty checks from each of two groups. The model is wrong more often in the smaller one."""
    odds = [population(world, dice), population(world, dice) * np.where(world.is_right, 1, 3)]
    odds[1] /= odds[1].sum()
    parts = [dice.choice(len(p), size, p=p) for p, size in zip(odds, sizes, strict=True)]
    drawn = [*some(parts[0], 50, dice), *(sizes[0] + n for n in some(parts[1], 50, dice))]
    labelled = world.table(np.concatenate(parts), drawn)
    frame = pd.DataFrame({"text": [text for (text,) in labelled.texts]})
    frame["team"] = np.repeat(["a", "b"], sizes)
    table = CountedRows.read(Source.of(frame, text="text"), GivenModel(world.model))
    options = {"by": frame["team"]} if is_named else {}
    found = counted(world, table, labelled.keeping(labelled.mask(drawn)), **options)
    return scored([found["shares"]], [np.average(odds, 0, sizes) @ world.truth])


def reviewed(world: World, dice: Dice, habit: str) -> Scores:
    """A table that is sorted by class, with 100 checks and its least confident third marked."""
    odds = population(world, dice)
    rows = dice.choice(len(odds), ROWS, p=odds)
    rows = rows[np.argsort(world.truth[rows].argmax(1), kind="stable")]
    drawn, confidence = some(rows, CHECKS, dice), world.model.stored.confidence[rows]
    marked = np.union1d(drawn, np.argsort(confidence)[: ROWS // 3])
    answered = {
        "checks": np.array(drawn),
        "all": marked,
        "top half": marked[marked < ROWS // 2],
        "right ones": marked[world.is_right[rows[marked]]],
    }[habit]
    found = counted(world, world.table(rows, answered.tolist(), drawn))
    return scored([found["shares"]], [odds @ world.truth])


def months(world: World, dice: Dice, checks: int, last_share: float) -> Scores:
    """One class goes from 6% to `last_share`, and the others share the rest evenly."""
    classes = world.truth.shape[1]
    rising, parts = int(dice.integers(classes)), []
    for share in np.linspace(0.06, last_share, 12):
        odds = world.odds(
            np.where(np.arange(classes) == rising, share, (1 - share) / (classes - 1))
        )
        parts.append(dice.choice(len(odds), MONTH_ROWS, p=odds))
    rows, by = np.concatenate(parts), np.repeat([f"2024-{m}" for m in range(1, 13)], MONTH_ROWS)
    drawn = some(rows, checks, dice)
    found = counted(world, world.table(rows, drawn, drawn), by=by.tolist(), period="month")
    if last_share == 0.06:
        return {"named": bool(found["findings"])}
    risers = {name for name, trend in found["trends"].items() if trend == "rising"}
    name = world.model.classes[rising]
    return {"named": name in risers, "wrongly named": bool(risers - {name})}


def flat_groups(world: World, dice: Dice, groups: int) -> Scores:
    odds = population(world, dice)
    rows, weights = survey(world, odds, ROWS, dice)
    by = dice.integers(groups, size=ROWS).tolist()
    return {
        "named": bool(counted(world, world.table(rows), by=by, weight=weights)["clear_differences"])
    }


Case = Callable[[World, Dice], Scores]
RANGES: dict[str, Case] = {
    "Weighted, 100 checks": partial(weighted, checks=CHECKS),
    "Weighted, every row labelled": partial(weighted, checks=ROWS),
    "Weighted, no checks": partial(weighted, checks=0),
    "Two groups, 100 checks": partial(grouped, groups=2, checks=CHECKS),
    "Their difference": partial(grouped, groups=2, checks=CHECKS, extra="difference"),
    "Twelve groups, 100 checks": partial(grouped, groups=12, checks=CHECKS),
    "Three groups, no checks": partial(grouped, groups=3, checks=0),
    "Three groups, weighted, a class excluded": partial(
        grouped, groups=3, checks=CHECKS, extra="survey"
    ),
    "The same with several labels a row": partial(grouped, groups=3, checks=CHECKS, extra="survey"),
    "Stratified, 3,000 and 2,000 rows": partial(stratified, sizes=(3000, 2000), is_named=True),
    "Stratified, 4,500 and 500, no --by": partial(stratified, sizes=(4500, 500), is_named=False),
    "Reviewed the checks": partial(reviewed, habit="checks"),
    "Reviewed every marked row": partial(reviewed, habit="all"),
    "Reviewed the top half": partial(reviewed, habit="top half"),
    "Reviewed only the right ones": partial(reviewed, habit="right ones"),
}
FINDINGS: dict[str, Case] = {
    "A rise from 6% to 30%, no checks": partial(months, checks=0, last_share=0.3),
    "A rise from 6% to 30%, 100 checks": partial(months, checks=CHECKS, last_share=0.3),
    "Flat months, no checks": partial(months, checks=0, last_share=0.06),
    "Flat months, 100 checks": partial(months, checks=CHECKS, last_share=0.06),
    "Five like groups, weighted": partial(flat_groups, groups=5),
}


def run(title: str, case: Case, data: Path, tasks: Sequence[str], runs: int) -> dict[str, Any]:
    tasks = [MULTI_LABEL_TASK] if "several labels" in title else tasks
    fits, records = [(task, seed) for task in tasks for seed in SEEDS], []
    for number in range(runs):
        task, seed = fits[number % len(fits)]
        try:
            scores = case(world(data, task, seed), np.random.default_rng(number))
        except AutoSeqError:
            scores = {"hold": 0.0}
        records.append({"task": task, **scores})
    frame = pd.DataFrame(records).set_index("task").astype(float)
    by_task = frame.groupby("task").mean().round(4).to_dict("index")
    return {"runs": runs, "mean": frame.mean().round(4).to_dict(), "tasks": by_task}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--design", action="store_true")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--only", nargs="+", default=[""])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    given.results.mkdir(parents=True, exist_ok=True)
    file = given.results / "counts.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    tasks = DESIGN_TASKS if given.design else CHECK_TASKS
    for title, case in (RANGES | FINDINGS).items():
        if title not in results and any(word in title for word in given.only):
            results[title] = run(title, case, given.data, tasks, given.runs)
            file.write_text(json.dumps(results, indent=1) + "\n")
    for cases, main_figure in ((RANGES, "hold"), (FINDINGS, "named")):
        done = {title: results[title] for title in cases if title in results}
        names = list(dict.fromkeys(name for result in done.values() for name in result["mean"]))
        rows = [["Case", "Runs", *names, "by task"]]
        for title, result in done.items():
            means = (
                f"{100 * m:.1f}" if (m := result["mean"].get(n)) is not None else "" for n in names
            )
            by_task = [100 * scores[main_figure] for scores in result["tasks"].values()]
            spread = f"{min(by_task):.0f} to {max(by_task):.0f}"
            rows.append([title, str(result["runs"]), *means, spread])
        print_markdown(rows)
        print()


if __name__ == "__main__":
    main()
