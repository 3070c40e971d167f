"""How often the estimate's range holds, however people label.

Usage: estimates.py DATA WORK_FOLDER [TASK[:encoder]...]

The runs are kept in results/estimates, a file a task. Delete one to measure it again.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from typing import Any

import numpy as np

from autoseq._model.centres import Groups
from autoseq._model.metrics import f1_scores
from autoseq._model.novelty import NoveltyDetector
from autoseq._trust.judging import Blanks, judge
from autoseq._trust.review import review_of
from habits import HABITS, Fill, Sheet
from harness import Result, print_markdown
from stored_features import StoredTask, stored_task

RESULTS = Path(__file__).parent / "results" / "estimates"
TASKS = (
    *("cr", "subj", "counterfactual", "csabstruct", "politeness_llm", "trec", "emotion"),
    *("sst5:encoder", "agnews:encoder", "stackoverflow:encoder", "restaurant_aspects:encoder"),
)
# The constants were chosen on other seeds, though runs on these showed which habits needed work.
SEEDS, PRECISION = range(100, 110), 0.9


def unfamiliar_share(task: StoredTask, fill: Fill) -> float:
    """Of the blank rows, by the novelty detector that a whole fit would have."""
    vectors = next(found for key, found in task.features.items() if key[1] == "sentence")
    labelled = vectors[fill.rows]
    groups = Groups.of(labelled, np.array(fill.examples.labels))
    novelty = NoveltyDetector.fitting("", "", groups, labelled, np.arange(len(labelled)))
    return float(np.mean(novelty.margins(vectors[fill.blank], {}) < 0)) if novelty else 0.0


def outcome(task: StoredTask, fill: Fill) -> Result:
    lesson, predictions = fill.lesson, fill.predictions
    kind, shares, rows = lesson.ensemble.task, lesson.class_shares, len(fill.examples)
    texts = [task.texts[row] for row in fill.blank]
    blanks = Blanks(texts, predictions.logits, unfamiliar=unfamiliar_share(task, fill))
    found = judge(kind, lesson.held_out, fill.examples, shares, blanks)
    summary = SimpleNamespace(class_shares=shares, training_rows=rows, basis=found.basis)
    model: Any = SimpleNamespace(
        task=kind, classes=kind.classes, held_out=found.held, summary=summary
    )
    review = review_of(model, predictions, PRECISION)
    truth, accepted = fill.right.mean(), fill.right[~review.doubtful]
    if review.labels is not None:
        chosen = predictions.decisions()
        labels = np.array(
            [[name in task.labels[row] for name in kind.classes] for row in fill.blank]
        )
        missed = sum(len(task.labels[row]) for row in fill.blank) - labels.sum()
        unknown = np.ones(missed, dtype=bool)
        flat = np.r_[chosen.ravel(), ~unknown], np.r_[labels.ravel(), unknown]
        truth, accepted = f1_scores(*flat), labels[chosen & ~review.labels]
    unweighted = kind.estimate(replace(lesson.held_out, weights=np.zeros(0)), shares, rows)
    return {
        "truth": round(float(truth), 4),
        "estimate": found.estimate and list(found.estimate.values()),
        "basis": found.basis.kind,
        "from_every_label": unweighted and list(unweighted.values()),
        "proven": review.proven,
        "unmarked": round(float(np.mean(~review.doubtful)), 4),
        "accepted_right": round(float(accepted.mean()), 4) if len(accepted) else None,
    }


def runs_of(data: Path, work: Path, name: str) -> dict[str, list[Result]]:
    if not (file := RESULTS / f"{name.partition(':')[0]}.json").exists():
        print(f"Measuring {name}", file=sys.stderr, flush=True)
        task, runs = stored_task(data, work, name), {habit: [] for habit in HABITS}
        for sheet in (Sheet(task, seed) for seed in SEEDS):
            for habit, label in HABITS.items():
                runs[habit].append(outcome(task, sheet.fill(label(sheet))))
        RESULTS.mkdir(exist_ok=True)
        file.write_text(json.dumps(runs, separators=(",", ":")) + "\n")
    return json.loads(file.read_bytes())


def figures(runs: list[Result]) -> list[str]:
    def holds(key: str) -> str:
        found = [run[key][1] <= run["truth"] <= run[key][2] for run in runs if run[key]]
        return f"{mean(found):.0%}" if found else "-"

    stated = [run for run in runs if run["estimate"]]
    widths = [run["estimate"][2] - run["estimate"][1] for run in stated]
    errors = [run["estimate"][0] - run["truth"] for run in stated]
    is_false = [run["proven"] and (run["accepted_right"] or 1) < PRECISION for run in runs]
    return [
        f"{len(stated) / len(runs):.0%}",
        holds("estimate"),
        f"{100 * mean(widths):.1f}" if stated else "-",
        f"{100 * mean(errors):+.1f}" if stated else "-",
        holds("from_every_label"),
        f"{100 * mean(r[2] - r[1] for run in runs if (r := run['from_every_label'])):.1f}",
        f"{mean(run['proven'] for run in runs):.0%}",
        f"{mean(is_false):.1%}",
    ]


def print_table(tasks: list[dict[str, list[Result]]]) -> None:
    titles = ["Labels", "A range is stated", "It holds", "Width", "Mean error"]
    titles += ["From every label, it holds", "Its width", "Proven", "Falsely"]
    habits = ([h, *figures([run for runs in tasks for run in runs[h]])] for h in HABITS)
    print_markdown([titles, *habits])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print_table([runs_of(*map(Path, sys.argv[1:3]), name) for name in sys.argv[3:] or TASKS])
