"""How well stored runs of `auto` knew themselves. Usage: trust.py RESULTS_FOLDER"""

import json
import sys
from pathlib import Path
from statistics import mean

from packaging.version import Version

from autoseq._trust.acceptance import PRECISIONS
from harness import Result, print_markdown

DEFAULTS = {"preset": "balanced", "dev": False, "hide_names": False, "model": None}


def accepted(runs: list[Result], precision: float) -> str:
    outcomes = [run["accepted"][str(precision)] for run in runs]
    some = [outcome for outcome in outcomes if outcome["coverage"]]
    if not some:
        return "none accepted"
    coverage = mean(outcome["coverage"] for outcome in outcomes)
    pooled = sum(o["coverage"] * o["precision"] for o in some) / sum(o["coverage"] for o in some)
    reached = sum(outcome["precision"] >= precision for outcome in some)
    return (
        f"{coverage:.0%} accepted, {pooled:.1%} right; reached in {reached} of the {len(some)} "
        f"runs that accept any, proven in {sum(o['proven'] for o in outcomes)}"
    )


def column(runs: list[Result]) -> list[str]:
    held = sum(run["estimate"]["low"] <= run["accuracy"] <= run["estimate"]["high"] for run in runs)
    return [
        f"{mean(run['accuracy'] for run in runs):.1%}",
        f"{held} of {len(runs)} runs ({held / len(runs):.0%})",
        f"{100 * mean(r['estimate']['high'] - r['estimate']['low'] for r in runs):.1f} points",
        f"{mean(run['ece'] for run in runs):.3f}",
        *(accepted(runs, precision) for precision in PRECISIONS),
    ]


def main(folder: Path) -> None:
    ours, pooled, setfit = {}, {}, {}
    records = [json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json"))]
    # Of the versions that made a run, the latest counts.
    records.sort(key=lambda record: Version(record["run"]["options"].get("version", "0")))
    for record in records:
        run = record["run"]
        key = run["task"], run["split"]
        if run["method"] == "auto" and DEFAULTS.items() <= run["options"].items():
            if "pool" in run["options"]:
                pooled[key] = record["measured"]
            else:
                ours[key] = record["measured"]
        if run["method"] == "setfit":
            setfit[key] = record["measured"]
    titles = ["Mean accuracy", "The interval holds the test accuracy", "Its mean width"]
    titles += ["Mean calibration error", *(f"`--precision {p}`" for p in PRECISIONS)]
    columns = {"": titles, "As fitted": column(list(ours.values()))}
    if pooled:
        columns["With `--pool`"] = column(list(pooled.values()))
    print_markdown([list(columns), *map(list, zip(*columns.values(), strict=True))])
    print(f"\n{len({task for task, _ in ours})} tasks, splits {sorted({s for _, s in ours})}.")
    if both := sorted(ours.keys() & setfit.keys()):
        errors = [mean(results[key]["ece"] for key in both) for results in (ours, setfit)]
        print(f"Calibration error on {both}: {errors[0]:.3f}, and SetFit's {errors[1]:.3f}.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
