"""A count as Python asks for it, where a table may be a path, a data frame or plain lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from autoseq._core.errors import AutoSeqError, counted
from autoseq._core.progress import Progress
from autoseq._data.array_targets import is_absent
from autoseq._data.arrays import read_examples, read_texts_or_nulls
from autoseq._data.datasets import split_labels
from autoseq._data.examples import Label
from autoseq._data.groups import MOST_COLUMNS, GroupColumn
from autoseq._data.source import LABEL, Source
from autoseq._estimators.base import from_pair
from autoseq._estimators.tables import is_table, path_of
from autoseq._model.model import Model
from autoseq._tables.cells import folded
from autoseq._tables.frames import is_dataset
from autoseq._web.report.chart import check_count_output, write_count
from autoseq._workflows.count.classifiers import Classifier, GivenModel
from autoseq._workflows.count.counting import CountOptions, count
from autoseq._workflows.count.tables import CountedRows


@dataclass(frozen=True)
class CountArguments:
    """As `AutoSeqClassifier.count` describes them."""

    by: Any
    period: str | None
    date_order: str | None
    weight: Any
    exclude: Label | Sequence[Label]
    rollup: str | None
    checked: Any
    level: float
    output: str | PathLike[str] | None
    other: Label | None


def count_with_model(
    model: Model, data: Any, arguments: CountArguments, reading: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    """`reading` holds the options of a `Source`."""
    classifier = GivenModel(model)
    if path_of(data) or _needs_its_columns(data, classifier, reading, arguments):
        table = CountedRows.read(source_of(data, arguments, reading), classifier)
    else:
        every_text = read_texts_or_nulls(data, classifier.fields)
        texts = {row: t for row, t in enumerate(every_text) if t and all(map(str.strip, t))}
        blanks = len(every_text) - len(texts)
        table = CountedRows("X", list(texts.values()), list(texts), textless_rows=blanks)
    return count_rows(classifier, data, table, arguments, reading, progress)


def source_of(data: Any, arguments: CountArguments, reading: dict[str, Any]) -> Source:
    others = [*_column_names(arguments.by, data), arguments.weight]
    return Source.of(data, **reading, not_text=[name for name in others if isinstance(name, str)])


def count_rows(
    classifier: Classifier,
    data: Any,
    table: CountedRows,
    arguments: CountArguments,
    reading: dict[str, Any],
    progress: Progress,
) -> dict[str, Any]:
    """`table` was read from `data`."""
    file, names = path_of(data), _column_names(arguments.by, data)
    if output := path_of(arguments.output):
        check_count_output(output, [file, path_of(arguments.checked)])
    by = [table.column(name, "by") for name in names]
    if not names and arguments.by is not None:
        by = [_column(table, arguments.by, "by", "group")]
    exclude = arguments.exclude
    options = CountOptions(
        by,
        arguments.period,
        arguments.date_order,
        None if arguments.weight is None else _column(table, arguments.weight, "weight", "weight"),
        list(exclude)
        if isinstance(exclude, Iterable) and not isinstance(exclude, str)
        else [exclude],
        arguments.rollup,
        arguments.level,
        arguments.other,
    )
    checked = _checked(arguments.checked, classifier, reading, arguments.other)
    result = count(classifier, table, checked, options, progress)
    if output:
        write_count(output, result, file.name if file else None)
    return result.as_record()


def _column_names(by: Any, data: Any) -> list[str]:
    """A list holds names, unless it can be a value for each row."""
    if isinstance(by, str):
        return [by]
    if not isinstance(by, list | tuple) or not all(isinstance(name, str) for name in by):
        return []
    if path_of(data):
        return list(by)
    columns = data.column_names if is_dataset(data) else getattr(data, "columns", None)
    if columns is None:
        return []
    is_short = len(by) <= MOST_COLUMNS and len(by) != len(data)
    return list(by) if is_short or set(by) <= set(columns) else []


def _needs_its_columns(
    data: Any, classifier: Classifier, reading: dict[str, Any], arguments: CountArguments
) -> bool:
    """Any other data is read as `predict` reads it."""
    names = _column_names(arguments.by, data), reading["text"], reading["label"]
    if any(names) or isinstance(arguments.weight, str):
        return True
    if not is_table(data):
        return False
    # Any further column may be the one that the checked rows were drawn by.
    if arguments.checked is not None and len(data.columns) > len(classifier.fields.names):
        return True
    labels: list[Label] = [classifier.fields.label or LABEL, LABEL]
    labels += classifier.classes if classifier.several_labels else []
    return not set(map(folded, labels)).isdisjoint(map(folded, data.columns))


def _column(table: CountedRows, values: Any, setting: str, usual_name: str) -> GroupColumn:
    if isinstance(values, str):
        return table.column(values, setting)
    rows = len(table) + table.textless_rows
    is_file = table.labelling is not None and table.labelling.table.origin.snapshot is not None
    if is_file:
        raise AutoSeqError(f"To count a file, give {setting} the name of one of its columns.")
    if not hasattr(values, "__len__") or len(values) != rows:
        raise AutoSeqError(
            f"{setting} needs a column's name, or a value for each of the {counted(rows, 'text')}."
        )
    cells = [None if is_absent(value) else value for value in values]
    name = str(getattr(values, "name", None) or usual_name)
    return GroupColumn(table.name, name, table.numbers, [cells[row] for row in table.numbers])


def _checked(
    checked: Any, classifier: Classifier, reading: dict[str, Any], other: Label | None
) -> CountedRows | None:
    if is_table(checked):
        return CountedRows.read(Source.of(checked, **reading | {"sheet": None}), classifier)

    def read(texts: Any, labels: Any) -> Any:
        texts, labels, _ = split_labels(texts, labels, is_fitted=True)
        classes, several = classifier.classes, classifier.several_labels
        if other is not None and other not in classes and not getattr(labels, "ndim", 1) > 1:
            classes = [*classes, other]
        return read_examples(
            texts, labels, fields=classifier.fields, classes=classes, multi_label=several
        )

    if (examples := from_pair(checked, "checked", read)) is None:
        return None
    targets = examples.targets if examples.several_labels else [[t] for t in examples.targets]
    labels = [[examples.classes[index] for index in indices] for indices in targets]
    return CountedRows("checked", examples.texts, examples.row_numbers, dict(enumerate(labels)))
