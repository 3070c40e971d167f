"""`autoseq fill`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from autoseq._cli import options
from autoseq._cli.display import as_argument, print_json, program
from autoseq._cli.fit_flags import FitFlags, with_fit_flags
from autoseq._core.errors import listing
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._tables.origin import format_suffix

if TYPE_CHECKING:
    from autoseq._workflows.fill import Filled


@with_fit_flags
def fill(
    flags: FitFlags,
    context: Context,
    table: Annotated[Path, Argument(metavar="TABLE", help="A table with some rows labelled.")],
    output: Annotated[Path, Option("-o", "--output", metavar="OUT", help="The table to write.")],
    precision: Annotated[
        float, Option(metavar="P", help="The share of unmarked rows that should be right.")
    ] = 0.9,
    other: options.Other = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL_DIR", help="Save the model there too.")
    ] = None,
    earlier: Annotated[
        list[Path] | None,
        Option("--from", metavar="EARLIER", help="Carry people's labels over from this table."),
    ] = None,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COLUMN", help="Match rows by this column. Default: by their text."),
    ] = None,
    check: Annotated[
        int, Option(metavar="N", help="Also mark N random rows. Your answers measure the result.")
    ] = 0,
    class_columns: Annotated[
        bool, Option("--class-columns", help="Also add a 0/1 column for each class.")
    ] = False,
    ask: options.Ask = None,
    ask_rows: options.AskRows = 1000,
    as_json: options.Json = False,
) -> None:
    """Label the rest of a table, and mark the rows to review.

    It learns from the rows that have a label. The rest of the file comes back as it was. Repeat
    --label to fill several columns.

    Example: autoseq fill tickets.xlsx -o filled.xlsx --label topic
    """
    settings, progress = flags.settings(), TerminalProgress()

    from autoseq._tables.replacing import check_closed, check_spares_inputs
    from autoseq._workflows.fill import FillOptions, fill_columns, plan_columns, summary_of
    from autoseq._workflows.opinion.consulting import Ask

    asked = Ask.of(ask, ask_rows, flags.hint)
    fill_options = FillOptions(precision, other, save, flags.keep_text, check, class_columns, asked)
    check_closed(output)
    check_spares_inputs(output, earlier or ())
    columns = plan_columns(flags.tables(table, earlier or (), id_column), settings, progress)
    results = fill_columns(columns, output, fill_options)
    for note in dict.fromkeys(note for filled in results for note in filled.model.summary.notes):
        progress.note(note)
    progress.note(f"Wrote {output}.")
    if save:
        progress.note(f"Saved the {'model' if len(results) == 1 else 'models'} to {save}.")
    if as_json:
        print_json(summary_of(results))
        return
    for filled in results:
        if len(results) > 1:
            print(f"\n{printable(filled.label_columns[0])}:")
        for line in filled.lines():
            print(printable(line))
    show_next_step(results, output, _same_flags(context, table, output))


def show_next_step(results: Sequence["Filled"], output: Path, flags: Sequence[str] = ()) -> None:
    if not any(filled.guessed for filled in results):
        return
    if not (marked := [filled for filled in results if filled.needs_review]):
        print(
            f"\nNext: open {printable(output)} and read a few filled rows, to see that you agree."
        )
        return
    review = printable(" or ".join(filled.review_column for filled in marked))
    label = printable(" or ".join(listing(filled.label_columns, 3) for filled in marked))
    print(f"\nNext: open {printable(output)} and check some rows where {review} is true.")
    print(f"If a label is wrong, correct it under {label}. If it is right, type ok under {review}.")
    print("Then save and close the file, and run:")
    name = as_argument(output)
    print(" ".join([f"  {program()} fill", name, "-o", name, *flags]))


def _same_flags(context: Context, table: Path, output: Path) -> list[str]:
    """Repeat the flags that were given, less those that were for this run or this file alone."""
    left_out = {"table", "output", "as_json", "check"}
    if format_suffix(table) != format_suffix(output):
        left_out |= {"sheet", "encoding"}
    words = []
    for flag in context.command.params:
        value = context.params[flag.name or ""]
        if flag.name in left_out or value in (flag.default, None, ()):
            continue
        if isinstance(value, bool):
            words.append((flag.opts if value else flag.secondary_opts)[0])
            continue
        for item in value if isinstance(value, list | tuple) else [value]:
            words += [flag.opts[0], as_argument(item)]
    return words
