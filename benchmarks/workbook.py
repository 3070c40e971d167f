"""Reading and writing a table of 50,000 rows. Usage: workbook.py WORK_FOLDER RELEASE_SRC

RELEASE_SRC is the `src` folder of the release to compare with. Each version fills a workbook and
a CSV file, and then fills its own output. The model's answers are random and its time is left out.
"""

import csv
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import xlsxwriter

from harness import Result, measure, print_markdown

ROWS, LABELLED = 50_000, 100
CLASSES = ["billing", "delivery", "login", "refund"]


def make_workbook(path: Path) -> Result:
    """Six columns under a filter, with dates, a formula in each row and a second sheet."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    with xlsxwriter.Workbook(path) as book, path.with_suffix(".csv").open("w", newline="") as plain:
        sheet, dates = book.add_worksheet("Tickets"), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write_row(0, 0, header := ["id", "opened", "channel", "text", "length", "label"])
        csv.writer(plain).writerow(header)
        for row in range(1, ROWS + 1):
            text = " ".join(chance.choices(words, k=chance.randint(5, 40)))
            label = chance.choice(CLASSES) if row <= LABELLED else None
            sheet.write_row(row, 0, [row, None, chance.choice(["mail", "chat"]), text, None, label])
            sheet.write(row, 1, 45_000 + row // 100, dates)
            sheet.write_formula(row, 4, f"=LEN(D{row + 1})", None, len(text))
            csv.writer(plain).writerow([row, "2024-05-01", "mail", text, len(text), label])
        sheet.autofilter(0, 0, ROWS, 5)
        book.add_worksheet("Summary").write_formula("A1", '=COUNTIF(Tickets!F:F,"login")')
    return {}


def fill(path: Path, output: Path, release: str | None) -> Result:
    if release:
        sys.path.insert(0, release)
    from autoseq._model.model import Model
    from autoseq._model.predictions import Predictions
    from autoseq._training import fitting
    from autoseq._workflows import new_kinds

    fit_model, fitting_seconds = fitting.fit_model, []

    def fit_apart(job):
        started = time.process_time()
        model = fit_model(replace(job, pool=[]))
        fitting_seconds.append(time.process_time() - started)
        return model

    def answer_at_random(model, texts, *_):
        logits = np.random.default_rng(0).normal(0, 4, (len(texts), len(model.classes)))
        return Predictions.of(model.task, logits)

    fitting.fit_model, Model.predict_quietly = fit_apart, answer_at_random
    new_kinds.notice_new_kinds = lambda *_: None
    from autoseq import AutoSeqClassifier, fill

    output.unlink(missing_ok=True)
    started = time.process_time()
    fill(path, output, AutoSeqClassifier(method="encoder"), text="text")
    return {"seconds": time.process_time() - started - sum(fitting_seconds)}


def main(work: Path, release: str) -> None:
    work.mkdir(parents=True, exist_ok=True)
    measure(work, "workbook", make_workbook, work / "tickets.xlsx")
    rows = [["Table", "Processor seconds", "The release", "Ratio"]]
    for suffix in ("xlsx", "csv"):
        for step in ("first", "second"):
            seconds = []
            for version, source in ("current", None), ("release", release):
                before = "tickets" if step == "first" else f"{version}-first"
                files = (work / f"{name}.{suffix}" for name in (before, f"{version}-{step}"))
                run = measure(work, f"{suffix}-{step}-{version}", fill, *files, source)
                seconds.append(run["seconds"])
            figures = [f"{seconds[0]:.1f}", f"{seconds[1]:.1f}", f"{seconds[0] / seconds[1]:.2f}"]
            rows.append([f".{suffix}, {step} fill", *figures])
    print_markdown(rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
