"""Print the tables of docs/paper.md from the stored runs. `paper.sh --show` calls this."""

import json
import sys
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from packaging.version import Version

from autoseq._bench.paper_tables import published
from autoseq._bench.tasks import paper_tasks
from autoseq._cli.bench import PAPER_SPLITS

RESULTS = Path(__file__).parent / "results"
MODEL = "google-t5/t5-base"
UNSEEN = ("cr", "mpqa", "subj", "trec")  # by t5-base in its training
CLAIM_SPLITS, STEADINESS_SPLITS, SEEDS = (13, 21), (13, 21, 42), (0, 1, 2)
RIVALS = {
    "autoword": "One word a class",
    "finetune": "Plain fine-tuning",
    "autoseq-no-reranking": "No re-ranking",
    "autoseq-no-selection": "The top mapping alone",
}
BASELINES = "manual", "adapter", "prompt-tuning", "pet"
PHRASE_SEARCHES = {
    "Phrases, by the quick search": "autoseq",
    "Phrases, by the paper's search": "autoseq-full-beam",
}
METRICS = {"matthews": "Matthews", "macro_f1": "Macro-F1", "token_f1": "Token F1"}

Table = list[list[str]]


@cache
def _records() -> list[dict[str, Any]]:
    """The latest version's first."""
    records = [json.loads(file.read_bytes()) for file in sorted(RESULTS.glob("*.json"))]
    ours = [record for record in records if "version" in record["run"]["options"]]
    return sorted(ours, key=lambda r: Version(r["run"]["options"]["version"]), reverse=True)


def score(task: str, split: int, method: str = "autoseq", **options: Any) -> float:
    """Of a stored run. It has the preset `balanced` and dev rows unless told otherwise."""
    wanted = {"preset": "balanced", "dev": True, "hide_names": False, "model": MODEL} | options
    if method == "pet":  # which keeps roberta-base
        del wanted["model"]
    for record in _records():
        run = record["run"]
        given = {key: value for key, value in run["options"].items() if value is not None}
        del given["version"]
        key = run["task"], run["split"], run["method"], run["shots"], run["test_rows"], given
        if key == (task, split, method, 16, 500, wanted):
            return 100 * record["measured"]["score"]
    sys.exit(f"No run of {method} on {task}, split {split}, is stored. Run: paper.sh DATA")


def title_of(task: str) -> str:
    return paper_tasks()[task].title + ("" if task in UNSEEN else "†")


def table_1() -> Table:
    rows, scores = [["Task", "Metric", "`balanced`", "Paper", "Lead"]], []
    for name, task in paper_tasks().items():
        found = [score(name, split) for split in (PAPER_SPLITS if name in UNSEEN else [13])]
        theirs = published()[name]["autoseq"]
        ours, their_mean = mean(found), float(theirs.split()[0])
        scores.append((ours, their_mean))
        metric = METRICS.get(task.metric, task.metric.capitalize())
        spread = f" ({stdev(found):.1f})" if len(found) > 1 else ""
        figures = f"{ours:.1f}{spread}", theirs, f"{ours - their_mean:+.1f}"
        rows.append([title_of(name), metric, *figures])
    ours, theirs = map(mean, zip(*scores, strict=True))
    means = f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+.1f}"
    return [*rows, [f"Mean of {len(scores)}†", "", *means]]


def claim_scores(method: str, **options: Any) -> np.ndarray:
    """A row for each unseen task, and a column for each split."""
    return np.array(
        [[score(task, split, method, **options) for split in CLAIM_SPLITS] for task in UNSEEN]
    )


def by_split(scores: Iterable[float], sign: str = "-") -> str:
    return " / ".join(f"{figure:{sign}.1f}" for figure in scores)


def score_cells(scores: np.ndarray) -> list[str]:
    return [*map(by_split, scores), f"{scores.mean():.1f}"]


def with_error(leads: np.ndarray) -> str:
    return f"{leads.mean():+.1f} ± {leads.std(ddof=1) / leads.size**0.5:.1f}"


def claims() -> Table:
    """Each rival's scores, and AutoSeq's lead over it on the same tasks and splits."""
    ours = claim_scores("autoseq")
    rows = [["Method", *map(title_of, UNSEEN), "Mean", "AutoSeq's lead", "Runs that AutoSeq wins"]]
    rows.append(["AutoSeq", *score_cells(ours), "", ""])
    for method, title in RIVALS.items():
        theirs = claim_scores(method)
        leads = (ours - theirs).ravel()
        wins = f"{(leads > 0).sum()} of {leads.size}"
        rows.append([title, *score_cells(theirs), with_error(leads), wins])
    return rows


def longer_training() -> Table:
    words = claim_scores("autoword-full-beam", preset="thorough")
    rows = [["Under `thorough`", *map(title_of, UNSEEN), "Mean", "Lead over words"]]
    for title, method in PHRASE_SEARCHES.items():
        scores = claim_scores(method, preset="thorough")
        rows.append([title, *score_cells(scores), with_error(scores - words)])
    return [*rows, ["Words, by the paper's search", *score_cells(words), ""]]


def baselines() -> Table:
    rows = [["Method", *map(title_of, UNSEEN)]]
    for method in BASELINES:
        rows.append([f"`{method}`", *map(by_split, claim_scores(method))])
        if any(theirs := [published()[task][method] for task in UNSEEN]):
            rows.append(["In the paper", *theirs])
    return rows


def steadiness_file(task: str, split: int, seed: int) -> Path:
    return RESULTS / "steadiness" / f"{task}-{split}-{seed}.json"


def seed_scores(metric: str, pool: str) -> np.ndarray:
    """[tasks, splits, seeds]"""
    files = (steadiness_file(*run) for run in product(UNSEEN, STEADINESS_SPLITS, SEEDS))
    scores = [json.loads(file.read_bytes())[pool][metric] for file in files]
    return np.reshape(scores, (len(UNSEEN), len(STEADINESS_SPLITS), len(SEEDS)))


def by_task_and_mean(figures: np.ndarray, sign: str = "-") -> list[str]:
    """A column of cells, from figures for [tasks, splits]."""
    return [by_split(splits, sign) for splits in (*figures, figures.mean(0))]


def steadiness() -> Table:
    before, after = (seed_scores("accuracy", pool) for pool in ("Not used", "Used"))
    f1_gains = seed_scores("macro_f1", "Used") - seed_scores("macro_f1", "Not used")
    columns = {
        "Task": [*map(title_of, UNSEEN), "Mean"],
        "Gain in accuracy": by_task_and_mean((after - before).mean(2), sign="+"),
        "In macro-F1": by_task_and_mean(f1_gains.mean(2), sign="+"),
        "Best less worst, no pool": by_task_and_mean(np.ptp(before, axis=2)),
        "With a pool": by_task_and_mean(np.ptp(after, axis=2)),
    }
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


TABLES: dict[str, Callable[[], Table]] = {
    "Table 1": table_1,
    "The claims": claims,
    "Phrases and words, with longer training": longer_training,
    "The baselines": baselines,
    "Three seeds, with no dev file": steadiness,
}


def markdown(table: Table) -> str:
    header, *rows = table
    figures = [all(row[c][:1] in "+-0123456789" for row in rows) for c in range(len(header))]
    rule = "|" + "".join("--:|" if is_figure else "---|" for is_figure in figures)
    first, *rest = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([first, rule, *rest])


if __name__ == "__main__":
    for heading, table in TABLES.items():
        print(f"{heading}\n\n{markdown(table())}\n")
