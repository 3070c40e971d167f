"""Stored runs of the default with a pool, beside SetFit's.

Usage: against_setfit.py RESULTS_FOLDER
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from packaging.version import Version

from harness import Result, print_markdown


def main(folder: Path) -> None:
    records = [json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json"))]
    pooled = [
        r for r in records if r["run"]["method"] == "auto" and r["run"]["options"].get("pool")
    ]
    latest = max((r["run"]["options"]["version"] for r in pooled), key=Version)
    setfit = {
        r["run"]["data_digest"]: r["measured"] for r in records if r["run"]["method"] == "setfit"
    }
    by_task: dict[str, list[tuple[Result, Result | None]]] = defaultdict(list)
    for record in pooled:
        if (run := record["run"])["options"]["version"] == latest:
            by_task[run["task"]].append((record["measured"], setfit.get(run["data_digest"])))

    table = [["Task", "`auto`", "SetFit", "Lead", "Rows escalated", "Against `--no-cascade`"]]
    # One figure a task, so that a task with more of SetFit's runs does not weigh more.
    leads, peer_scores, peer_errors, changes = [], [], [], []
    for task, pairs in by_task.items():
        shared = [(ours, peer) for ours, peer in pairs if peer]
        leads.append(mean(ours["macro_f1"] - peer["macro_f1"] for ours, peer in shared))
        peer_scores.append(mean(peer["macro_f1"] for _, peer in shared))
        peer_errors.append(mean(peer["ece"] for _, peer in shared))
        scores = [
            " / ".join(f"{100 * r['macro_f1']:.1f}" for r in runs if r)
            for runs in zip(*pairs, strict=True)
        ]
        table.append([task, *scores, f"{100 * leads[-1]:+.1f}", "", ""])
        if any("escalated" in ours for ours, _ in pairs):
            changes.append(
                mean(
                    r["macro_f1"] - r.get("macro_f1_without_cascade", r["macro_f1"])
                    for r, _ in pairs
                )
            )
            escalated = mean(ours.get("escalated", 1) for ours, _ in pairs)
            table[-1][-2:] = f"{escalated:.0%}", f"{100 * changes[-1]:+.1f}"
    lead, peer_score = 100 * mean(leads), 100 * mean(peer_scores)
    means = [f"{peer_score + lead:.1f}", f"{peer_score:.1f}", f"{lead:+.1f}"]
    table.append(["Mean", *means, "", f"{100 * mean(changes):+.1f}"])
    print_markdown(table)

    runs = [ours for pairs in by_task.values() for ours, _ in pairs]
    held = sum(r["estimate"]["low"] <= r["accuracy"] <= r["estimate"]["high"] for r in runs)
    too_high = sum(r["accuracy"] < r["estimate"]["low"] for r in runs)
    width = mean(r["estimate"]["high"] - r["estimate"]["low"] for r in runs)
    print(
        f"\nVersion {latest}. The interval holds in {held} of {len(runs)} runs, is too high in "
        f"{too_high}, and is {100 * width:.1f} points wide. Calibration error: "
        f"{mean(r['ece'] for r in runs):.3f}, and SetFit's {mean(peer_errors):.3f}."
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
