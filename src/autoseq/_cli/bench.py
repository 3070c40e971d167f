"""`autoseq bench`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from autoseq._cli import options
from autoseq._cli.display import print_json, print_table
from autoseq._core.atomic import check_writable
from autoseq._core.errors import AutoSeqError, counted, warn
from autoseq._core.terminal import TerminalProgress
from autoseq._data.source import Source
from autoseq._training.settings import Settings, read_json

PAPER_SPLITS = [13, 21, 42, 87, 100]
ALL_ROWS = 1_000_000
TABLE_PANEL, TASKS_PANEL = "For a table", "For a folder of tasks"
METRICS = {"accuracy": "Accuracy", "micro_f1": "Micro-F1", "pearson": "Correlation"}


def _for_tasks(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel=TASKS_PANEL, **settings)


def _for_table(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel=TABLE_PANEL, **settings)


def bench(
    context: Context,
    data: Annotated[
        Path,
        Argument(metavar="DATA", help="A labelled table, a folder of tasks, or `hub`."),
    ],
    method: Annotated[
        list[str] | None,
        Option(metavar="M[:PRESET]", help="A method of `fit`, or a peer such as tfidf. Repeat it."),
    ] = None,
    test_rows: Annotated[
        int | None, Option(metavar="N", min=1, help="The most rows to score. Default: 500.")
    ] = None,
    preset: options.Preset = "balanced",
    model: Annotated[str | None, Option(metavar="NAME", help="The T5 checkpoint.")] = None,
    search_model: options.SearchModel = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, max=2**32 - 1, help="Default: 0, or for tasks the split."),
    ] = None,
    device: options.Device = None,
    per_class: Annotated[
        int | None, _for_table(metavar="N", min=1, help="Learn from at most N rows a class.")
    ] = None,
    text: Annotated[list[str] | None, _for_table(metavar="COLUMN", help="A text column.")] = None,
    label: Annotated[list[str] | None, _for_table(metavar="COLUMN", help="The labels.")] = None,
    join: Annotated[bool, _for_table("--join", help="Read the text columns as one text.")] = False,
    multi_label: Annotated[
        bool, _for_table("--multi-label", help="A row can have several labels.")
    ] = False,
    sheet: Annotated[str | None, _for_table(metavar="NAME", help="Of a workbook.")] = None,
    encoding: Annotated[str | None, _for_table(metavar="NAME", help="If not UTF-8.")] = None,
    as_json: Annotated[bool, _for_table("--json", help="Print one JSON object.")] = False,
    task: Annotated[
        list[str] | None,
        _for_tasks(
            metavar="NAME[:ROWS]", help="A task, and its rows a class if not 16. Repeat it."
        ),
    ] = None,
    split: Annotated[
        list[int] | None, _for_tasks(metavar="SEED", min=0, help="Default: 13 and 21.")
    ] = None,
    paper: Annotated[
        bool, _for_tasks("--paper", help="Default to the paper's whole grid, and print its tables.")
    ] = False,
    on_pool: Annotated[
        bool, _for_tasks("--on-pool", help="Score pool rows, to design without the test rows.")
    ] = False,
    dev: Annotated[bool, _for_tasks("--dev", help="Give autoseq's methods the dev rows.")] = False,
    pool: Annotated[
        int, _for_tasks(metavar="N", min=0, help="Give autoseq's methods N unlabelled rows.")
    ] = 0,
    hide_names: Annotated[
        bool, _for_tasks("--hide-names", help="Replace the class names with 0, 1, 2 and so on.")
    ] = False,
    phrases: Annotated[
        Path | None, _for_tasks(metavar="FILE", help="JSON, class to phrase, for `mapping`.")
    ] = None,
    steps: Annotated[
        int | None, _for_tasks(metavar="N", min=2, help="Cut training short, to try a grid out.")
    ] = None,
    results: Annotated[
        Path, _for_tasks(metavar="FOLDER", help="Where results are kept, and resumed from.")
    ] = Path("bench-results"),
    show: Annotated[bool, _for_tasks("--show", help="Print stored results, and run none.")] = False,
    plot: Annotated[Path | None, _for_tasks(metavar="FILE", help="Draw the scores too.")] = None,
    ray: Annotated[
        str | None, _for_tasks(metavar="ADDRESS", help="Spread the runs over this Ray cluster.")
    ] = None,
) -> None:
    """Compare methods on your labelled table, or on a folder of benchmark tasks.

    Example: autoseq bench tickets.csv --method encoder --method tfidf
    """
    if data.is_file() or not (task or paper or data.is_dir() or str(data) == "hub"):
        _refuse_flags(context, TASKS_PANEL, f"a folder of tasks, and {data} is not a folder")
        from autoseq._bench.comparison import TEST_ROWS, compare_methods

        source = Source(data, text or (), label or (), encoding, sheet, join, multi_label)
        settings = Settings("auto", preset, model, search_model, device=device, seed=seed or 0)
        result = compare_methods(
            source, method or (), settings, TerminalProgress(), test_rows or TEST_ROWS, per_class
        )
        if as_json:
            print_json(result)
        else:
            _show_comparison(result)
        return
    _refuse_flags(context, TABLE_PANEL, f"a table, and {data} is not a file")
    if not task and not paper:
        raise AutoSeqError("Name a task with --task, or ask for all the paper's with --paper.")

    from autoseq._bench import grid, paper_tables, tables
    from autoseq._bench import plot as plotting
    from autoseq._bench.methods import PAPER_METHODS
    from autoseq._bench.sources import open_task_data
    from autoseq._bench.tasks import paper_tasks

    if plot:
        plotting.check_plot(plot)
    fit_options: dict[str, Any] = {"dev": dev or paper, "hide_names": hide_names, "preset": preset}
    fit_options |= {"model": model, "search_model": search_model}
    # The rest are left out unless given, so that earlier results keep their names.
    optional = {"steps": steps, "pool": pool or None, "seed": seed}
    fit_options |= {name: value for name, value in optional.items() if value is not None}
    if phrases:
        fit_options["phrases"] = _read_phrases(phrases)
    cells = grid.plan_grid(
        open_task_data(data),
        tasks=task or list(paper_tasks()),
        methods=method or (PAPER_METHODS if paper else ["auto"]),
        seeds=split or (PAPER_SPLITS if paper else PAPER_SPLITS[:2]),
        test_rows=test_rows or (ALL_ROWS if paper else 500),
        on_pool=on_pool,
        fit_options=fit_options,
    )
    if not cells:
        raise AutoSeqError("None of these methods applies to these tasks. Choose others.")
    if phrases and not any("phrases" in cell.run.options for cell in cells):
        raise AutoSeqError("--phrases needs --method mapping or --method mapping-paper-trial.")
    for flaw in dict.fromkeys(
        f"{cell.task}: {flaw}." for cell in cells for flaw in cell.split.flaws
    ):
        warn(flaw)
    failures = 0
    if not show:
        check_writable(results / "result")
        with redirect_stdout(sys.stderr):  # SetFit prints its training log
            failures = grid.run_grid(
                cells, results, device=device, ray=ray, progress=TerminalProgress()
            )
    outcomes = tables.read_outcomes(cells, results, or_earlier=show)
    for table in (
        *tables.result_tables(outcomes),
        *(paper_tables.paper_tables(outcomes) if paper else ()),
    ):
        averaging = ": mean (standard deviation) over splits" if table.averaged else ""
        print(f"\n{table.title}{averaging}\n")
        print_table(table.header, table.rows)
    if plot:
        plotting.draw(outcomes, plot)
    if failures:
        raise Exit(1)


def _refuse_flags(context: Context, panel: str, purpose: str) -> None:
    for flag in context.command.params:
        origin = context.get_parameter_source(flag.name or "")
        if getattr(flag, "rich_help_panel", None) == panel and origin and origin.name != "DEFAULT":
            raise AutoSeqError(f"{flag.opts[0]} is for {purpose}. Leave it out.")


def _show_comparison(result: dict[str, Any]) -> None:
    print(
        f"Tested on {counted(result['rows'], 'row')}, each by a model that learnt from about "
        f"{result['training_rows']:,} others. Figures are out of 100.\n"
    )
    default, rows = next(iter(result["methods"])), []
    for name, found in result["methods"].items():
        scores = [f"{100 * found[key]:.1f}" for key in ("score", "macro_f1") if key in found]
        gap, low, high = (f"{100 * found[key]:+.1f}" for key in ("difference", "low", "high"))
        verdict = "better" if found["low"] > 0 else "worse" if found["high"] < 0 else "unclear"
        against = ["", "", "the default"] if name == default else [gap, f"{low} to {high}", verdict]
        rows.append([name, *scores, *against])
    metric = METRICS[result["metric"]]
    titles = [metric] if result["metric"] == "pearson" else [metric, "Macro-F1"]
    print_table(["Method", *titles, f"{metric} less {default}'s", "90% interval", "Verdict"], rows)


def _read_phrases(file: Path) -> dict[str, Any]:
    """A result is named after the phrases themselves, since the file may change."""
    phrases = read_json(file, "phrases")
    if not isinstance(phrases, dict):
        raise AutoSeqError(f"{file}: The phrases must be an object from class to a text.")
    return phrases
