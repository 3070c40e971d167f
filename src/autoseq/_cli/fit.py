"""`autoseq fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.audit import show_findings
from autoseq._cli.display import as_argument, by_name, print_json, print_table, program
from autoseq._cli.fit_flags import FitFlags, with_fit_flags
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.source import Source

if TYPE_CHECKING:
    from autoseq._model.model import Model
    from autoseq._training.job import Job

# Predicting 10,000 rows at fewer than this many a second is worth a student.
SLOW_ROWS_A_SECOND = 30
ROWS_TO_CHECK = 10


@with_fit_flags
def fit(
    flags: FitFlags,
    train: options.Train,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL_DIR", help="Where to save.")],
    as_json: options.Json = False,
) -> None:
    """Learn a classifier from a table, and save it.

    It learns from the unlabelled rows too.

    Example: autoseq fit tickets.csv -o model
    """
    settings, progress = flags.settings(), TerminalProgress()

    from autoseq._storage.manifest import check_destination
    from autoseq._workflows.fit import plan_from_tables

    check_destination(output)
    tables = flags.tables(train)
    job = plan_from_tables(tables, settings, progress)

    from autoseq._storage.writing import save_model
    from autoseq._training.fitting import fit_model

    model = fit_model(job)
    save_model(model, output, flags.keep_text)
    if flags.keep_text and model.kept:
        progress.note("The folder holds the training texts. Anyone who gets it can read them.")
    if as_json:
        for note in model.summary.notes:
            progress.note(note)
        _print_json(model)
    else:
        show_model(model)
        if not model.summary.training_rows:
            _show_rows_to_check(model, job, tables.train)
        _show_next_steps(model, as_argument(output), as_argument(train), flags.keep_text)


def show_quality(model: "Model") -> None:
    summary = model.summary
    print(summary.estimate_in_words())
    if model.hint:
        from autoseq._workflows.opinion.outcome import hint_in_words

        print(*map(printable, hint_in_words(model.hint)), sep="\n")
        if not model.hint.is_ignored:
            print("It predicts with or without that column. To use one, give `predict` --hint.")
    for note in summary.notes:
        print(printable(note))
    if speed := model.rows_per_second:
        print(f"It will predict about {float(f'{speed:.2g}'):,g} rows a second on this machine.")


def show_model(model: "Model") -> None:
    summary = model.summary
    show_quality(model)
    print()
    if not model.task.has_classes:
        print_table(["Pole", "Phrase"], model.phrase_by_class.items())
    else:
        shares = [f"{share:.0%}" for share in summary.class_shares]
        rows = zip(model.classes, summary.phrases, shares, strict=True)
        print_table(["Class", "Phrase", "Expected share of your data"], rows)


def _show_rows_to_check(model: "Model", job: "Job", source: Source) -> None:
    """Name the rows to label first. They come from the pool, which has been read already."""
    from autoseq._workflows.fit import labelling_for
    from autoseq._workflows.suggest import suggest_rows

    pool = set(job.pool)
    rows = [row for row in labelling_for(job, source).rows() if row.text in pool]
    if count := min(ROWS_TO_CHECK, len({row.text for row in rows})):
        picks = suggest_rows(model, rows, lambda row: row.text, count, job.seed, job.progress)
        numbers = ", ".join(map(str, sorted(row.number for row in picks)))
        print(f"\nIt is least sure of rows {numbers}. Label those first, and fit again.")


def _show_next_steps(model: "Model", folder: str, train: str, holds_text: bool) -> None:
    from autoseq._trust.audit import audit

    is_classifier = model.task.kind != "regression"
    has_findings = is_classifier and show_findings(audit(model), most=3)
    steps = [f"predict {folder} new.csv -o predictions.csv", f"evaluate {folder} test.csv"]
    if not model.summary.training_rows:
        steps.insert(0, f"suggest {folder} {train} -o check-first.csv")
    texts = "" if holds_text or not model.summary.training_rows else f" --train {train}"
    if is_classifier:
        steps.append(f"report {folder}{texts} -o report.html")
    if has_findings:
        steps.append(f"audit {folder}{texts}")
    if (model.rows_per_second or SLOW_ROWS_A_SECOND) < SLOW_ROWS_A_SECOND:
        steps.append(f"distill {folder} new.csv{texts} -o small  # a much quicker model")
    print(f"\nSaved to {folder}. Next:")
    for step in steps:
        print(f"  {program()} {step}")


def _print_json(model: "Model") -> None:
    from autoseq._workflows.opinion.outcome import hint_record

    summary = model.summary
    print_json(
        {
            "phrases": by_name(model.phrase_by_class),
            "estimate": summary.estimate,
            "parts": summary.parts,
            "class_shares": by_name(dict(zip(model.classes, summary.class_shares, strict=True))),
            "pool_rows": summary.pool_rows,
            "rows_per_second": model.rows_per_second,
        }
        | ({"hint": hint_record(model.hint)} if model.hint else {})
    )
