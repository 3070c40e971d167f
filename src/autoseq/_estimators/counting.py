"""`autoseq.count`."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Label
from autoseq._estimators.classifier import AutoSeqClassifier
from autoseq._estimators.codebooks import as_codebook
from autoseq._estimators.count_arguments import CountArguments, count_rows, source_of
from autoseq._estimators.tables import Columns
from autoseq._workflows.count.classifiers import TableLearner
from autoseq._workflows.count.tables import CountedRows
from autoseq._workflows.fit import TrainingTables


def count(
    table: Any,
    estimator: AutoSeqClassifier | None = None,
    *,
    by: Any = None,
    period: str | None = None,
    date_order: str | None = None,
    weight: Any = None,
    exclude: Label | Sequence[Label] = (),
    rollup: str | None = None,
    checked: Any = None,
    level: float = 0.9,
    output: str | PathLike[str] | None = None,
    method: str | None = None,
    text: Columns = (),
    label: Columns = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Count each class in a partly labelled table, learning from its labels as `fill` does.

    Parameters
    ----------
    table : a file's path, or a data frame
    estimator : its parameters say how to fit, and it is left as it is; None for the defaults
    by : the names of one or two columns, to count each group
    period : "day", "week", "month", "quarter" or "year", if `by` holds dates
    date_order : "day-first", "month-first" or "year-first", for dates such as 03/04/24
    weight : the name of a column of survey weights
    exclude : classes to take out of the base of every share
    rollup : the mark after a topic, so that ">" counts "Cards > Lost" as "Cards"
    checked : a labelled random sample of the table, if it holds no checks that `fill` drew
    level : of the intervals
    output : a table to write, or a page with a chart if it ends in .html
    method : the way to fit, in place of the estimator's
    text, label, sheet, encoding : of the table, where they are not obvious

    Returns
    -------
    A dict with each class's `share`, `low`, `high` and `rows` under `shares`. With `by`, `groups`
    has the same for each group, and `findings` says what differs.
    """
    estimator = AutoSeqClassifier() if estimator is None else estimator
    if not isinstance(estimator, AutoSeqClassifier):
        raise AutoSeqError(
            f"estimator needs an AutoSeqClassifier, not a {type(estimator).__name__}. To group by "
            "a column, write by=. To write a file, write output=."
        )
    if method is not None:
        estimator = AutoSeqClassifier(**estimator.get_params() | {"method": method})
    arguments = CountArguments(
        by, period, date_order, weight, exclude, rollup, checked, level, output, estimator.other
    )
    reading: dict[str, Any] = {"text": text, "label": label, "sheet": sheet, "encoding": encoding}
    reading |= {"join": estimator.join, "multi_label": estimator.multi_label}
    source, progress = source_of(table, arguments, reading), estimator._progress()
    tables = TrainingTables(source, codebook=as_codebook(estimator.classes))
    learner = TableLearner(tables, estimator._settings(), progress)
    rows = CountedRows.read(source, learner)
    return count_rows(learner, table, rows, arguments, reading, progress)
