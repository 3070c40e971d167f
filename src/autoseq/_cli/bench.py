"""`autoseq bench`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from autoseq._cli import options
from autoseq._cli.display import print_table
from autoseq._core.atomic import check_writable
from autoseq._core.terminal import TerminalProgress


def bench(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A folder with a subfolder for each task.")
    ],
    task: Annotated[
        list[str], Option(metavar="NAME[:ROWS]", help="A task, and its rows a class if not 16.")
    ],
    method: Annotated[
        list[str] | None,
        Option(metavar="M[:PRESET]", help="A method of `fit`, or setfit, embeddings or tfidf."),
    ] = None,
    split: Annotated[
        list[int] | None, Option(metavar="SEED", min=0, help="Default: 13 and 21.")
    ] = None,
    test_rows: Annotated[int, Option(metavar="N", min=1, help="Test rows to score.")] = 500,
    dev: Annotated[bool, Option("--dev", help="Give autoseq's methods the dev rows too.")] = False,
    hide_names: Annotated[
        bool, Option("--hide-names", help="Replace the class names with 0, 1, 2 and so on.")
    ] = False,
    model: Annotated[str | None, Option(metavar="NAME", help="The T5 checkpoint.")] = None,
    search_model: options.SearchModel = None,
    results: Annotated[
        Path, Option(metavar="FOLDER", help="Where results are kept, and resumed from.")
    ] = Path("bench-results"),
    show: Annotated[bool, Option("--show", help="Print stored results and run nothing.")] = False,
    device: options.Device = None,
) -> None:
    """Compare methods on few-shot splits. Repeat --task, --method and --split for a grid."""
    from autoseq._bench.grid import plan_grid, run_grid
    from autoseq._bench.tables import result_tables

    shared = {"dev": dev, "hide_names": hide_names, "model": model, "search_model": search_model}
    cells = plan_grid(data, task, method or ["auto"], split or [13, 21], test_rows, shared)
    failures = 0
    if not show:
        check_writable(results / "result")
        with redirect_stdout(sys.stderr):  # SetFit prints its training log
            failures = run_grid(cells, results, device, TerminalProgress())
    for table in result_tables(cells, results):
        if len(table.header) > 1:
            print(f"\n{table.title}: mean (standard deviation) over splits\n")
            print_table(table.header, table.rows)
    if failures:
        raise Exit(1)
