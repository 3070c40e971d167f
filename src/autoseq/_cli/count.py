"""`autoseq count`."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autoseq._cli import options
from autoseq._cli.display import by_name, print_json
from autoseq._cli.fit_flags import FitFlags, with_fit_flags
from autoseq._cli.models import open_model, with_texts
from autoseq._core.errors import AutoSeqError, option
from autoseq._core.terminal import TerminalProgress

if TYPE_CHECKING:
    from autoseq._workflows.count.classifiers import Classifier
    from autoseq._workflows.fit import TrainingTables

# The other flags of a fit mean nothing beside a saved model.
READING_FLAGS = {"text", "label", "sheet", "encoding", "device", "multi_label"}


@with_fit_flags
def count(
    flags: FitFlags,
    paths: Annotated[
        list[str],
        Argument(
            metavar="[MODEL] DATA",
            help="A table of texts. With no saved model before it, its labels are learnt from.",
        ),
    ],
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Count for each value of this column too. Twice for two."),
    ] = None,
    period: Annotated[
        str | None,
        Option(metavar="P", help="Group --by's dates by day, week, month, quarter or year."),
    ] = None,
    date_order: Annotated[
        str | None,
        Option(metavar="ORDER", help="day-first, month-first or year-first, as for 03/04/24."),
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Survey weights.")] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="CLASS", help="Take this class out of the base. Repeat for more."),
    ] = None,
    rollup: Annotated[
        str | None,
        Option(metavar="SEPARATOR", help="With '>', count `Cards > Lost` as `Cards`."),
    ] = None,
    checked: Annotated[
        Path | None, Option(metavar="FILE", help="A random sample of DATA, with its true labels.")
    ] = None,
    train: options.TrainingTable = None,
    level: options.Level = 0.9,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="A table to write, or .html for a chart."),
    ] = None,
    other: options.Other = None,
    as_json: options.Json = False,
) -> None:
    """Count each class's share of a table, by group or over time.

    People's labels count as they are, and a model answers the other rows.

    Example: autoseq count filled.xlsx --label topic --by created --period month -o chart.html
    """
    from autoseq._cli.count_display import show_count
    from autoseq._web.report.chart import check_count_output, write_count
    from autoseq._workflows.count import counting
    from autoseq._workflows.count.tables import CountedRows

    data, progress = Path(paths[-1]), TerminalProgress()
    if len(paths) > 2 or data.is_dir():
        raise AutoSeqError(
            "Give one table to count, after the model's folder if there is one. To name several "
            f"columns or classes, repeat {option('by')} or {option('exclude')}."
        )
    tables, not_text = flags.tables(data), [*(by or ()), *([weight] if weight else [])]
    tables = replace(tables, train=replace(tables.train, not_text=not_text))
    classifier = _classifier(paths[:-1], flags, tables, train, progress)
    if output is not None:
        check_count_output(output, [data, checked, train, flags.classes, flags.pool, flags.dev])
    table = CountedRows.read(tables.train, classifier)
    sample = CountedRows.read(tables.beside(checked), classifier) if checked else None
    chosen = counting.CountOptions(
        [table.column(name, "by") for name in by or ()],
        period,
        date_order,
        None if weight is None else table.column(weight, "weight"),
        exclude or (),
        rollup,
        level,
        other,
    )
    result = counting.count(classifier, table, sample, chosen, progress)
    if output is not None:
        write_count(output, result, data.name)
        progress.note(f"Wrote {output}.")
    if not as_json:
        show_count(result, is_written=output is not None)
        return
    record = result.as_record()
    for key in record.keys() & {"shares", "differences", "peaks", "trends"}:
        record[key] = by_name(record[key])
    if "groups" in record:
        record["groups"] = {name: by_name(shares) for name, shares in record["groups"].items()}
    print_json(record)


def _classifier(
    folders: list[str],
    flags: FitFlags,
    tables: "TrainingTables",
    train: Path | None,
    progress: TerminalProgress,
) -> "Classifier":
    from autoseq._workflows.count.classifiers import GivenModel, TableLearner

    if not folders:
        if train:
            raise AutoSeqError(f"{option('train')} is for a saved model. Leave it out.")
        return TableLearner(tables, flags.settings(), progress)
    for flag in fields(flags):
        if flag.name not in READING_FLAGS and getattr(flags, flag.name) != flag.default:
            raise AutoSeqError(
                f"{option(flag.name)} says how to learn from the table, and {folders[0]} is fitted "
                "already. Leave out one of them."
            )
    return GivenModel(with_texts(open_model(folders[0], flags.device), train, flags.encoding))
