"""How close `count` comes, and whether its intervals hold.

Usage: counts.py DATA WORK_FOLDER [design]

The constants were chosen on the design tasks. The figures in the docs come from the others.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import softmax

from autoseq._trust.counting.shares import Estimates, KnownRows, Totals
from autoseq._trust.counting.table import TableCount
from fitted_logits import CHECK_TASKS, DESIGN_TASKS, Fitted, each_fit
from harness import print_markdown

GROUP_ROWS, CHECKED_ROWS, GAP, TRIALS = 600, 100, 0.2, 10
GOOD_ACCURACY = 0.85

Record = tuple[str, dict[str, float]]


class Sampler:
    """Draws tables from a model's rows, and counts them."""

    def __init__(self, fit: Fitted) -> None:
        self.fit, self.rng, classes = fit, np.random.default_rng(0), len(fit.class_shares)
        self.rows = KnownRows(softmax(fit.table_logits, 1), np.eye(classes)[fit.table_labels])
        self.held = KnownRows(softmax(fit.held_logits, 1), np.eye(classes)[fit.held_labels])
        self.chosen = np.eye(classes)[fit.table_logits.argmax(1)]
        self.accuracy = (self.chosen * self.rows.truth).sum(1)[~fit.labelled].mean()

    def drawn(self, shares: np.ndarray) -> np.ndarray:
        """A table with these class shares, from the rows that the model did not learn from."""
        members = self.rows.truth * ~self.fit.labelled[:, None]
        odds = members @ (shares / np.maximum(members.sum(0), 1))
        return self.rng.choice(len(odds), GROUP_ROWS, p=odds / odds.sum())

    def count(self, groups: list[np.ndarray], checked: bool, level: float = 0.9) -> TableCount:
        rows, labelled, checked_groups = np.concatenate(groups), self.held, np.empty(0, int)
        if checked:
            sample = self.rng.choice(len(rows), CHECKED_ROWS, replace=False)
            labelled, checked_groups = self.rows[rows[sample]], sample // len(groups[0])
        whole, *parts = (
            Totals.of(self.rows.probabilities[part], self.chosen[part]) for part in (rows, *groups)
        )
        parts = parts if len(parts) > 1 else []
        shares = self.fit.prior_shares
        return TableCount(whole, labelled, checked, shares, True, level, parts, checked_groups)


def judged(found: Estimates, plain: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    error, plain_error = np.abs(found.value - truth).mean(), np.abs(plain - truth).mean()
    return {
        "Error": error,
        "Counting the predictions": plain_error,
        "Most that it is worse": error - plain_error,
        "Intervals that hold": np.mean((found.low <= truth) & (truth <= found.high)),
        "Width": np.mean(found.high - found.low),
    }


def shares(sampler: Sampler, way: str) -> Iterator[Record]:
    """Of the table that the labels came from, and of one with very different shares."""
    quality = "good" if sampler.accuracy >= GOOD_ACCURACY else "poor"
    shifted = sampler.drawn(sampler.rng.dirichlet(np.full(len(sampler.fit.class_shares), 2.0)))
    for table, rows in (("own table", np.arange(len(sampler.rows))), ("new shares", shifted)):
        truth = sampler.rows.truth[rows].mean(0)
        for title, checked in ((way, False), (f"{CHECKED_ROWS} checked", True)):
            count = sampler.count([rows], checked)
            yield f"{title}, {quality}, {table}", judged(count.shares, count.whole.predicted, truth)


def differences(sampler: Sampler, way: str) -> Iterator[Record]:
    """Between two groups, where the commonest class gives 20 points to the next."""
    first = sampler.rows.truth.mean(0)
    runner_up, commonest = np.argsort(first)[-2:]
    first[commonest] += GAP
    first /= first.sum()
    second = first.copy()
    second[[commonest, runner_up]] += -GAP, GAP
    changed, gaps = [commonest, runner_up], first - second

    def record(count: TableCount, found: Estimates) -> dict[str, float]:
        found = Estimates(*(values[changed] for values in vars(found).values()))
        plain = (count.groups[0].predicted - count.groups[1].predicted)[changed]
        return judged(found, plain, gaps[changed]) | {"Gap found": found.value[0]}

    for level in (0.9, 0.95):
        for _ in range(TRIALS):
            count = sampler.count([sampler.drawn(first), sampler.drawn(second)], True, level)
            one, other = (
                Estimates.of_sample(truth.mean(0), len(truth), level)
                for truth in (count.labelled.truth[count.checked_groups == g] for g in (0, 1))
            )
            yield f"{CHECKED_ROWS} checked, at {level}", record(count, count.difference(0, 1))
            yield f"Those rows alone, at {level}", record(count, one - other)
    if way != "no labels":
        count = sampler.count([sampler.drawn(first), sampler.drawn(second)], False)
        yield "No checked rows, at 0.9", record(count, count.difference(0, 1))


def months(sampler: Sampler, way: str) -> Iterator[Record]:
    """Twelve groups of 100 rows, whose shares vary about the table's own."""
    usual = sampler.rows.truth.mean(0)
    groups = [sampler.drawn(sampler.rng.dirichlet(30 * usual + 0.1))[:100] for _ in range(12)]
    for title, checked in (("No checked rows", False), (f"{CHECKED_ROWS} checked", True)):
        if checked or way != "no labels":
            count = sampler.count(groups, checked)
            by_group = (vars(count.group_shares(group)).values() for group in range(12))
            found = Estimates(*map(np.array, zip(*by_group, strict=True)))
            plain = np.array([totals.predicted for totals in count.groups])
            yield title, judged(found, plain, sampler.rows.truth[np.array(groups)].mean(1))


def main(data: Path, work: Path, tasks: tuple[str, ...]) -> None:
    for part in (shares, differences, months):
        records = defaultdict(list)
        for _, way, fit in each_fit(data, work, tasks):
            for title, record in part(Sampler(fit), way):
                records[title].append(record)
        columns = list(record)
        rows = [[part.__name__.capitalize(), "Runs", *columns]]
        for title, runs in sorted(records.items()):
            figures = [(np.max if "Most" in c else np.mean)([r[c] for r in runs]) for c in columns]
            rows.append([title, str(len(runs)), *(f"{100 * figure:.1f}" for figure in figures)])
        print_markdown(rows)
        print(flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["design"]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), DESIGN_TASKS if sys.argv[3:] else CHECK_TASKS)
