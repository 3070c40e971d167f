"""`autoseq.fill`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._data.source import Source
from autoseq._estimators.classifier import AutoSeqClassifier
from autoseq._estimators.codebooks import as_codebook
from autoseq._estimators.regressor import AutoSeqRegressor
from autoseq._tables.frames import as_pandas
from autoseq._tables.replacing import check_closed, check_spares_inputs
from autoseq._workflows.fill import FillOptions, fill_columns, fill_frame, plan_columns, summary_of
from autoseq._workflows.fit import TrainingTables
from autoseq._workflows.opinion.consulting import USUAL_ROWS, Ask


def fill(
    table: Any,
    output: str | PathLike[str] | None = None,
    estimator: AutoSeqClassifier | AutoSeqRegressor | None = None,
    *,
    text: str | Sequence[str] = (),
    label: str | Sequence[str] = (),
    earlier: Any = (),
    id: str | None = None,
    check: int = 0,
    class_columns: bool = False,
    hint: str | None = None,
    ask: str | None = None,
    ask_rows: int = USUAL_ROWS,
    sheet: str | None = None,
    encoding: str | None = None,
    precision: float = 0.9,
    save: str | PathLike[str] | None = None,
    keep_text: bool = False,
) -> Any:
    """Learn from a table's labelled rows, and label the rest.

    Parameters
    ----------
    table : a file's path, or a data frame, whose label column is partly filled
    output : the file to write; leave it out to get a data frame back
    estimator : its parameters say how to fit, and it is left as it is; None for the defaults
    text, label : the columns' names, where they are not obvious; several label columns of class
        names are each filled by a model of their own
    earlier : a table, or a list of them, from which to carry people's labels over
    id : the column that names a row in all of the tables; None to match rows by their text
    check : how many filled rows to draw at random and mark, so that your answers measure the result
    class_columns : whether to add a 0/1 column for each class, such as `topic_is_billing`
    hint : the column of another source's answers
    ask : a chat model at OPENAI_BASE_URL, which is sent rows and gives that column
    ask_rows : the most rows to send it
    sheet, encoding : of the file, where they are not obvious
    precision : the share of the rows not marked `needs_review` that should be right
    save : a folder for the model or, with several label columns, for a folder of each one's name
    keep_text : whether that folder holds the labelled texts

    Returns
    -------
    With `output`, a dict that says how many rows were `filled` and how well. Without it, a filled
    copy of the data frame, which has that dict in `attrs["autoseq"]`. With several label columns,
    the dict has one such summary for each under `columns`.
    """
    is_file = isinstance(table, str | PathLike)
    if output is None and is_file:
        raise AutoSeqError(
            f"Filling the file {table} needs a file to write. Pass it as the second argument."
        )
    if not isinstance(output, str | PathLike | None):
        raise AutoSeqError(
            f"output needs a file's path, not a {type(output).__name__}. To pass an estimator "
            "without one, write estimator=."
        )
    if not is_file:
        table = as_pandas(table)
    regression = None if estimator is None else isinstance(estimator, AutoSeqRegressor)
    estimator = AutoSeqClassifier() if estimator is None else estimator
    parameters = estimator.get_params()
    source = Source.of(
        table,
        text=text,
        label=label,
        encoding=encoding,
        sheet=sheet,
        join=estimator.join,
        multi_label=parameters.get("multi_label", False),
        hint=hint,
    )
    earlier = earlier if isinstance(earlier, list | tuple) else [] if earlier is None else [earlier]
    tables = TrainingTables(
        source,
        codebook=as_codebook(parameters.get("classes")),
        regression=regression,
        earlier=[source.sibling(other) for other in earlier],
        id_column=id,
    )
    folder = None if save is None else Path(save)
    other, asked = parameters.get("other"), Ask.of(ask, ask_rows, hint)
    options = FillOptions(precision, other, folder, keep_text, check, class_columns, asked)
    if output is not None:
        check_closed(Path(output))
        check_spares_inputs(Path(output), [other.path for other in tables.earlier])
    columns = plan_columns(tables, estimator._settings(), estimator._progress())
    if output is not None:
        return summary_of(fill_columns(columns, Path(output), options))
    frame, results = fill_frame(columns, table, options)
    frame.attrs["autoseq"] = summary_of(results)
    return frame
