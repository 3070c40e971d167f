"""Print the tables of docs/paper.md from the stored runs. `paper.sh --show` calls this."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any

from packaging.version import Version

from autoseq._bench.paper_tables import published
from autoseq._bench.tasks import paper_tasks

RESULTS = Path(__file__).parent / "results"
MODEL, SPLIT = "google-t5/t5-base", 13
UNSEEN = ("cr", "mpqa", "subj", "trec")  # by t5-base in its training
METRICS = {"matthews": "Matthews", "macro_f1": "Macro-F1", "token_f1": "Token F1"}

Measured = dict[str, Any]
Table = list[list[str]]


@cache
def _records() -> list[dict[str, Any]]:
    """The runs of the latest version that has any."""
    records = [json.loads(file.read_bytes()) for file in sorted(RESULTS.glob("*.json"))]
    ours = [record for record in records if record["run"]["options"].get("model") == MODEL]
    latest = max((record["run"]["options"]["version"] for record in ours), key=Version)
    return [record for record in ours if record["run"]["options"]["version"] == latest]


def measured(task: str, **options: Any) -> Measured | None:
    """A run of `autoseq` under `balanced`. It has dev rows unless told otherwise."""
    wanted = {"preset": "balanced", "dev": True, "hide_names": False, "model": MODEL} | options
    for record in _records():
        run = record["run"]
        given = {key: value for key, value in run["options"].items() if value is not None}
        del given["version"]
        key = run["task"], run["split"], run["method"], run["shots"], run["test_rows"], given
        if key == (task, SPLIT, "autoseq", 16, 500, wanted):
            return record["measured"]
    return None


def phrases(run: Measured) -> str:
    return ", ".join(f'"{phrase}"' for phrase in run["phrases"].values())


def worked_example() -> Table:
    runs = {
        "The 31 above": measured("cr", dev=False, seed=0),
        "The same, and 32 dev rows": measured("cr"),
    }
    rows = [[rows, phrases(run), f"{100 * run['score']:.1f}"] for rows, run in runs.items() if run]
    return [["Labelled rows", "Phrases for negative and positive", "Accuracy"], *rows]


def table_1() -> Table:
    rows, scores = [["Task", "Metric", "`balanced`", "Paper", "Lead", "Fit, in seconds"]], []
    for name, task in paper_tasks().items():
        if run := measured(name):
            theirs = published()[name]["autoseq"]
            ours, their_mean = 100 * run["score"], float(theirs.split()[0])
            scores.append((ours, their_mean))
            title = task.title + ("" if name in UNSEEN else "†")
            metric = METRICS.get(task.metric, task.metric.capitalize())
            figures = f"{ours:.1f}", theirs, f"{ours - their_mean:+.1f}"
            rows.append([title, metric, *figures, f"{run['fit_cpu_seconds']:.0f}"])
    ours, theirs = map(mean, zip(*scores, strict=True))
    means = f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+.1f}"
    return [*rows, [f"Mean of {len(scores)}†", "", *means, ""]]


TABLES: dict[str, Callable[[], Table]] = {"The worked example": worked_example, "Table 1": table_1}


def markdown(table: Table) -> str:
    header, *rows = table
    figures = [all(row[c][:1] in "+-0123456789" for row in rows) for c in range(len(header))]
    rule = "|" + "".join("--:|" if is_figure else "---|" for is_figure in figures)
    first, *rest = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([first, rule, *rest])


if __name__ == "__main__":
    for heading, table in TABLES.items():
        print(f"{heading}\n\n{markdown(table())}\n")
    missing = [task.title for name, task in paper_tasks().items() if not measured(name)]
    print(f"Tasks with no run in Table 1: {', '.join(missing) or 'none'}.")
