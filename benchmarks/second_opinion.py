"""What a hint adds to `fill`, and whether the stated range still holds.

Usage: second_opinion.py DATA WORK_FOLDER TASK...

A task with an `llm_label` uses that stored answer of a real LLM, and fills its test rows. Any other
gets simulated hints, and fills pool rows. Every run is the product's own `fill`. For `--ask`, a
server on this machine replays the hints, and so never reads the prompt.
"""

import json
import os
import random
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean
from typing import Any

from harness import Result, print_markdown

DRAWS, BLANK_ROWS, NEW_ROWS, SOURCE_ROWS = 5, 400, 200, 250
SIZES = ("16 a class", "100")
# A simulated source is right this often. Of its mistakes, this share go to one class for each
# true class, as an LLM's do. They do not depend on the text, so they flatter the combination.
SIMULATED_ACCURACY, SYSTEMATIC = 0.75, 0.7

Row = dict[str, Any]


def rows_of(file: Path) -> list[Row]:
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    random.Random(0).shuffle(rows)
    return rows


def task_rows(folder: Path) -> tuple[list[Row], list[Row], list[Row]]:
    """The rows to draw labels from, the rows to fill, and new rows for the saved model."""
    train = rows_of(folder / "train.jsonl")
    source, rest = train[:SOURCE_ROWS], train[SOURCE_ROWS:]
    if "llm_label" in train[0]:
        return source, rows_of(folder / "test.jsonl")[:BLANK_ROWS], rest[:NEW_ROWS]
    return source, rest[:BLANK_ROWS], rest[BLANK_ROWS:][:NEW_ROWS]


def simulated(label: str, classes: list[str], dice: random.Random) -> str:
    if dice.random() < SIMULATED_ACCURACY:
        return label
    if dice.random() < SYSTEMATIC:
        return classes[classes.index(label) - 1]
    return dice.choice([name for name in classes if name != label])


@contextmanager
def replaying(answers: dict[str, str]) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = answers[json.loads(request["messages"][-1]["content"])["text"].strip()]
            body = json.dumps({"choices": [{"message": {"content": answer}}]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
        os.environ["OPENAI_API_KEY"] = ""
        yield
        server.shutdown()


def one_draw(folder: Path, size: str, seed: int) -> Result:
    import pandas as pd
    from sklearn.metrics import f1_score

    from autoseq._core.progress import Progress
    from autoseq._data.markup import plain_text
    from autoseq._data.source import Source
    from autoseq._training.settings import Settings
    from autoseq._workflows.fill import FillOptions, fill_frame, plan_columns
    from autoseq._workflows.fit import TrainingTables
    from autoseq._workflows.opinion.consulting import Ask

    source, blank, new = task_rows(folder)
    dice, classes = random.Random(seed), sorted({row["label"] for row in source})
    order = dice.sample(source, len(source))
    each = [row for name in classes for row in [r for r in order if r["label"] == name][:16]]
    labelled = order[:100] if size == "100" else each
    rows, new = labelled + blank, new or [row for row in source if row not in labelled]
    hints = [
        row["llm_label"] if "llm_label" in row else simulated(row["label"], classes, dice)
        for row in rows
    ]
    labels = [row["label"] for row in labelled] + [None] * len(blank)
    frame = pd.DataFrame({"text": [row["text"] for row in rows], "label": labels})

    def macro_f1(answers: list[Any], truth: list[Row]) -> float:
        right, given = [row["label"] for row in truth], [answer or "" for answer in answers]
        return float(100 * f1_score(right, given, labels=classes, average="macro"))

    def filled(column: list[str] | None = None, ask: Ask | None = None) -> Result:
        table = frame if column is None else frame.assign(hint=column)
        tables = TrainingTables(Source.of(table, text="text", hint=column and "hint"))
        columns = plan_columns(tables, Settings(), Progress())
        output, (outcome,) = fill_frame(columns, table, FillOptions(ask=ask))
        answers = output["label"][len(labelled) :].tolist()
        later = outcome.model.predict([(row["text"],) for row in new]).answers()
        summary = outcome.as_record()
        return {
            "macro_f1": macro_f1(answers, blank),
            "accuracy": mean(a == row["label"] for a, row in zip(answers, blank, strict=True)),
            "saved_macro_f1": macro_f1(later, new),
            **{key: summary.get(key) for key in ("estimate", "hint", "ask")},
        }

    shown = [plain_text(row["text"]).strip() for row in rows]
    with replaying(dict(zip(shown, hints, strict=True))):
        # A new model's name each time, so that no stored answer is used.
        name = uuid.uuid4().hex
        half = filled(ask=Ask.of(name, len(labelled) + len(blank) // 2, None))
    return {
        "is_real": "llm_label" in rows[0],
        "alone": {"macro_f1": macro_f1(hints[len(labelled) :], blank)},
        "default": filled(),
        "together": filled(hints),
        "random": filled([dice.choice(classes) for _ in rows]),
        "half": half,
    }


def stored_draw(folder: Path, work: Path, size: str, seed: int) -> Result:
    file = work / f"{folder.name}-{size.split()[0]}-{seed}.json"
    if not file.exists():
        print(f"Measuring {file.stem}", file=sys.stderr, flush=True)
        work.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(one_draw(folder, size, seed)) + "\n")
    return json.loads(file.read_bytes())


def holds(run: Result) -> bool:
    return bool(run["estimate"]["low"] <= run["accuracy"] <= run["estimate"]["high"])


def main(data: Path, work: Path, tasks: list[str]) -> None:
    warnings.simplefilter("ignore")
    columns = {
        "Default": ("default", "macro_f1"),
        "Hint alone": ("alone", "macro_f1"),
        "Together": ("together", "macro_f1"),
        "Asking half": ("half", "macro_f1"),
        "Random hint": ("random", "macro_f1"),
        "New rows, default": ("default", "saved_macro_f1"),
        "New rows, taught": ("together", "saved_macro_f1"),
    }
    table, runs = [["Task", "Hint", "Labels", *columns]], dict[str, list[Result]]()
    for task in tasks:
        for size in SIZES:
            draws = [stored_draw(data / task, work, size, seed) for seed in range(DRAWS)]
            kind = "real" if draws[0]["is_real"] else "simulated"
            means = [mean(draw[run][key] for draw in draws) for run, key in columns.values()]
            table.append([task, kind, size, *(f"{score:.1f}" for score in means)])
            for name in ("together", "half"):
                runs.setdefault(f"{kind} hints", []).extend(draw[name] for draw in draws)
            runs.setdefault("random hints", []).extend(draw["random"] for draw in draws)
            runs.setdefault("no hint", []).extend(draw["default"] for draw in draws)
    print_markdown(table)
    for name, found in runs.items():
        stated = [run for run in found if run["estimate"]]
        print(
            f"With {name}, the range held in {sum(map(holds, stated))} of {len(stated)} runs. "
            f"{len(found) - len(stated)} gave none."
        )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
