"""What `label`'s picks gain, and how good its advice is.

Usage: labels.py DATA WORK_FOLDER [METHOD]

METHOD is `encoder`, the default here, or `auto`.
"""

import json
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._data.markup import plain_text
from autoseq._data.source import Source
from autoseq._model.predictions import Predictions
from autoseq._tables.writing import write_table
from autoseq._training.fitting import fit_model
from autoseq._training.settings import Settings
from autoseq._web.label import finding
from autoseq._web.label.advice import Advice
from autoseq._web.label.jobs import final_job
from autoseq._web.label.log import Log
from autoseq._web.label.session import Session
from autoseq._web.label.table import LabelTable
from autoseq._workflows.fit import TrainingTables
from harness import Result, measure, print_markdown

TASKS = ("cr", "trec", "restaurant_aspects", "subj", "emotion", "sms_spam", "counterfactual")
SEEDS = range(3)
TABLE_ROWS, TEST_ROWS, PICKED, MORE, LAST = 400, 200, 60, 96, 120
# The simulated user is quick, so the model refits only after this many answers.
ANSWERS_A_REFIT = 3
SLIPS = 4


Truth = dict[Text, tuple[str, ...]]


def sampled(file: Path, rows: int) -> Truth:
    """Distinct texts and their labels, at the file's own class shares."""
    records = [json.loads(line) for line in file.read_bytes().splitlines()]
    labels = {
        (plain_text(record["text"]),): tuple(
            record["labels"] if "labels" in record else [record["label"]]
        )
        for record in records
        if record["text"].strip()
    }
    return dict(random.Random(0).sample(list(labels.items()), min(rows, len(labels))))


@contextmanager
def unlabelled(truth: Truth) -> Iterator[TrainingTables]:
    with TemporaryDirectory() as folder:
        path, several = (
            Path(folder, "table.jsonl"),
            any(len(names) != 1 for names in truth.values()),
        )
        write_table(path, ["text"], truth)
        yield TrainingTables(Source(path, ["text"], multi_label=several))


@contextmanager
def new_session(truth: Truth, settings: Settings) -> Iterator[Session]:
    with unlabelled(truth) as tables:
        log = Log(tables.train.path.with_name("labels.jsonl"))
        yield Session(LabelTable.open(tables, settings), log, settings)


def give(session: Session, text: Text, names: tuple[str, ...]) -> None:
    """The user starts with no classes, and adds each one on first meeting it."""
    session.label(text, tuple(map(session.add_class, names)), session.labels.known.get(text))


def refitted(session: Session) -> Advice | None:
    while session.learn() or session.learner.downloads.running():
        pass
    return session.learner.advice


def scored(predictions: Predictions, test: Truth) -> Result:
    """`score` is what the page estimates. Micro-F1 is the accuracy where a row has one label."""
    answers = [a if isinstance(a, list) else [a or ""] for a in predictions.answers()]
    binarizer = MultiLabelBinarizer().fit(test.values())
    truth, chosen = binarizer.transform(test.values()), binarizer.transform(answers)
    return {
        "macro_f1": f1_score(truth, chosen, average="macro"),
        "score": f1_score(truth, chosen, average="micro"),
    }


def after_a_fill(session: Session, test: Truth) -> Result:
    model = fit_model(final_job(session.table, session.labels, session.settings, Progress()))
    return scored(model.predict(list(test)), test) | {"estimate": model.summary.estimate}


def doubted(session: Session, truth: Truth) -> Result:
    """Gives a few rows the label of a row of another class, and takes that back afterwards."""
    dice, steps = random.Random(session.settings.seed), len(session.steps)
    known = list(session.labels.known)
    for text in (slipped := dice.sample(known, SLIPS)):
        give(
            session,
            text,
            dice.choice([truth[t] for t in known if set(truth[t]) != set(truth[text])]),
        )
    refitted(session)
    listed = finding.slips(session)
    while len(session.steps) > steps:
        session.undo(len(session.steps))
    return {"slips found": len(listed.keys() & slipped), "rows doubted": len(listed)}


def simulated(truth: Truth, test: Truth, settings: Settings) -> Result:
    found: Result = {"refits": []}
    with new_session(truth, settings) as session:
        for answers in range(1, LAST + 1):
            text = session.next_row().text
            give(session, text, truth[text])
            if answers % ANSWERS_A_REFIT == 0 and (advice := refitted(session)):
                shown = {"estimate": advice.judgement.estimate}
                state = {"labels": answers, "stop": session.is_settled, "changed": advice.changed}
                unseen = scored(advice.lesson.predict(advice.features.read(list(test))), test)
                rest = scored(advice.predictions, {text: truth[text] for text in advice.indices})
                scores = {"test": unseen["score"], "table": rest["score"]}
                found["refits"].append(state | shown | scores)
            if answers == PICKED:
                found["picked"] = after_a_fill(session, test)
        found |= doubted(session, truth)
    with new_session(truth, settings) as session:
        for answers, text in enumerate(list(session.table.rows)[:MORE], 1):
            give(session, text, truth[text])
            if answers in (PICKED, MORE):
                found[f"random {answers}"] = after_a_fill(session, test)
    return found


def simulate_task(folder: Path, method: str) -> Result:
    truth = sampled(folder / "train.jsonl", TABLE_ROWS)
    test = sampled(folder / "test.jsonl", TEST_ROWS)
    return {"runs": [simulated(truth, test, Settings(method, seed=seed)) for seed in SEEDS]}


def picks(data: Path, work: Path, method: str) -> None:
    runs = {
        task: measure(work, f"labels-{task}-{method}", simulate_task, data / task, method)["runs"]
        for task in TASKS
    }
    runs["All"] = [run for task in TASKS for run in runs[task]]
    for figures in (gain_from_picking, advice_given):
        rows = {task: figures(of_task) for task, of_task in runs.items()}
        body = [[task, *row.values()] for task, row in rows.items()]
        print_markdown([["Task", *rows["All"]], *body])
        print()


def gain_from_picking(runs: list[Result]) -> dict[str, str]:
    def macro_f1(way: str) -> str:
        return f"{100 * mean(run[way]['macro_f1'] for run in runs):.1f}"

    gains = [100 * (r["picked"]["macro_f1"] - r[f"random {PICKED}"]["macro_f1"]) for r in runs]
    return {
        f"{PICKED} random": macro_f1(f"random {PICKED}"),
        f"{MORE} random": macro_f1(f"random {MORE}"),
        f"{PICKED} picked": macro_f1("picked"),
        f"Gain at {PICKED}": f"{mean(gains):+.1f} ± {stdev(gains) / len(gains) ** 0.5:.1f}",
    }


def advice_given(runs: list[Result]) -> dict[str, str]:
    shown = [refit for run in runs for refit in run["refits"] if refit["estimate"]]
    ranges = [(r["estimate"]["low"], r["table"], r["estimate"]["high"]) for r in shown]
    advised = [[refit for refit in run["refits"] if refit["stop"]] for run in runs]
    stops = [(told[0], run["refits"][-1]) for told, run in zip(advised, runs, strict=True) if told]
    flips = [sum(a["stop"] > b["stop"] for a, b in pairwise(run["refits"])) for run in runs]
    forgone = [100 * (last["test"] - stop["test"]) for stop, last in stops]
    return {
        "Range holds": f"{mean(low <= score <= high for low, score, high in ranges):.0%}",
        "Too high": f"{mean(score < low for low, score, _ in ranges):.0%}",
        "Its width": f"{100 * mean(high - low for low, _, high in ranges):.0f}",
        "Told to stop": f"{len(stops)} of {len(runs)}",
        "At label": f"{mean(stop['labels'] for stop, _ in stops):.0f}" if stops else "",
        f"Gain by {LAST}": f"{mean(forgone):+.1f}" if stops else "",
        "Taken back": str(sum(flips)),
        "Slips found": f"{sum(run['slips found'] for run in runs)} of {SLIPS * len(runs)}",
        "Rows doubted": str(sum(run["rows doubted"] for run in runs)),
    }


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    picks(Path(sys.argv[1]), Path(sys.argv[2]), (sys.argv[3:] or ["encoder"])[0])
