"""Each way to ship a model, beside SetFit. Usage: deploy.py TASK_FOLDER WORK_FOLDER RELEASE_SOURCE

Each model is timed in a new process, which imports only what it needs. RELEASE_SOURCE is the `src`
folder of an earlier release, against which one row's `predict` is timed.
"""

import os
import resource
import runpy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from harness import Result, measure, print_markdown, rows_a_second

POOL_ROWS, TEST_ROWS, TIMED_ROWS, STARTS = 1000, 500, 200, 3
TITLES = {
    "default": "The default",
    "encoder": "`--method encoder`",
    "standalone": "The same, standalone",
    "student": "A student",
    "table": "A token table",
    "setfit": "SetFit",
}


def prepare(task: Path, work: Path) -> Result:
    from autoseq import AutoSeqClassifier
    from samples import load_split

    split = load_split(task, 13, 16, TEST_ROWS)
    train, pool = (split.train.texts, split.train.labels), split.pool[:POOL_ROWS]
    models = {"default": AutoSeqClassifier().fit(*train, pool=pool)}
    models["encoder"] = AutoSeqClassifier(method="encoder").fit(*train, pool=pool)
    models["student"] = models["default"].distill(pool)
    models["table"] = models["default"].distill(pool, token_table=True)
    scores = {}
    for name, model in models.items():
        model.save(work / name)
        scores[name] = model.evaluate(split.test.texts, split.test.labels)["macro_f1"]
    exported = models["encoder"].export(
        work / "standalone", standalone=True, check=split.test.texts
    )
    rows = "\n".join(
        f'"{text.replace(chr(34), "")}",{label}' for (text,), label in zip(*train, strict=True)
    )
    (work / "train.csv").write_text(f"text,label\n{rows}\n", "utf-8")
    texts = [text for (text,) in split.test.texts[:TIMED_ROWS]]
    return {"macro_f1": scores, "standalone": exported, "texts": texts}


def prepare_setfit(task: Path, work: Path) -> Result:
    """Only its head is fitted, since tuning changes neither its speed nor its size."""
    from setfit import SetFitModel

    from autoseq._bench.peers import SENTENCE_MODEL
    from samples import load_split

    rows, model = load_split(task, 13, 16, 1).train, SetFitModel.from_pretrained(SENTENCE_MODEL)
    model.fit([text for (text,) in rows.texts], rows.labels, num_epochs=1)
    model.save_pretrained(work / "setfit")
    return {}


def open_model(folder: Path) -> Callable[[list[str]], Any]:
    if folder.name == "setfit":
        from setfit import SetFitModel

        return SetFitModel.from_pretrained(str(folder), device="cpu").predict_proba
    if folder.name == "standalone":
        return runpy.run_path(str(folder / "predict.py"))["predict"]
    from autoseq import load

    return load(folder).predict_proba


def speed(folder: Path, texts: list[str]) -> Result:
    return {"rows_a_second": rows_a_second(open_model(folder), texts)}


def one_row(work: Path, name: str, source: str | None) -> Result:
    """The median processor seconds of a whole `autoseq predict`, with an `encoder` model."""

    def autoseq(*arguments: Any) -> float:
        variables = os.environ | ({"PYTHONPATH": source} if source else {})
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "autoseq", *arguments]
        subprocess.run(command, env=variables, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    (work / "one.csv").write_text("text\nThe battery lasts all day.\n")
    autoseq("fit", work / "train.csv", "-o", work / name, "--method", "encoder")
    return {
        "seconds": median(autoseq("predict", work / name, work / "one.csv") for _ in range(STARTS))
    }


def main(task: Path, work: Path, release: str) -> None:
    prepared = measure(work, "prepared", prepare, task, work)
    measure(work, "prepared-setfit", prepare_setfit, task, work)
    runs = {n: measure(work, f"speed-{n}", speed, work / n, prepared["texts"]) for n in TITLES}
    table = [["Model", "Macro-F1", "Against SetFit's speed", "On disk", "Peak memory"]]
    for name, run in runs.items():
        score = prepared["macro_f1"].get(name)
        size = sum(file.stat().st_size for file in (work / name).rglob("*"))
        ratio = run["rows_a_second"] / runs["setfit"]["rows_a_second"]
        figures = f"{ratio:.1f}x", f"{size / 1e6:,.0f} MB", f"{1000 * run['gigabytes']:,.0f} MB"
        table.append([TITLES[name], f"{100 * score:.1f}" if score else "", *figures])
    print_markdown(table)
    print(f"\nThe standalone folder against its source: {prepared['standalone']}")
    for name, source in (("current", None), ("release", release)):
        run = measure(work, f"one-row-{name}", one_row, work, name, source)
        print(f"One row, {name}: {run['seconds']:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
