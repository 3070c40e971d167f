"""Examples from a user's table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from autoseq._core.errors import AutoSeqError, listing, option, task_option
from autoseq._data.class_names import class_finder, spelt_alike
from autoseq._data.columns import (
    find_column,
    input_columns,
    row_text,
)
from autoseq._data.examples import (
    Check,
    Codebook,
    Examples,
    Fields,
    Label,
    Selection,
    Span,
    Text,
    check_learnable,
    known_examples,
    multi_label_examples,
    rated_examples,
    sorted_classes,
)
from autoseq._data.history import Status, text_key
from autoseq._data.labelled_rows import LabelledRows, labelled_rows, warn_of_conflicts
from autoseq._data.labelling import Labelling, labelling_of
from autoseq._data.sampling import distinct_sample
from autoseq._data.source import LABEL, Source
from autoseq._data.training_columns import training_labelling
from autoseq._data.values import (
    are_fractional,
    read_values,
    refuse_dotted_codes,
    refuse_odd_labels,
)


def read_training(
    source: Source,
    regression: bool | None = None,
    codebook: Codebook | None = None,
    may_be_unlabelled: bool = False,
) -> Examples:
    """Read a table's labelled rows.

    Parameters
    ----------
    source : the table, and the columns that the user named
    regression : whether the labels are numbers; None for yes only if some are fractional
    codebook : the classes, if they are known; no row then needs a label
    may_be_unlabelled : allow fewer than two classes, as when labelling has only begun
    """
    labelling = training_labelling(source, codebook, may_be_unlabelled)
    rows = labelled_rows(labelling, warn_of_unlabelled=False)
    examples = examples_of(labelling, rows, regression, codebook)
    if not (codebook or may_be_unlabelled):
        refuse_unlearnable(labelling, examples)
    if not examples.span:
        warn_of_conflicts(rows.path, examples)
    return _with_history(examples, labelling)


def examples_of(
    labelling: Labelling, rows: LabelledRows, regression: bool | None, codebook: Codebook | None
) -> Examples:
    """Tell the kind of task from the cells of `rows`, and read them as its labels."""
    is_multi = labelling.multi_label or len(labelling.label_names) > 1 or rows.has_long_lists
    if regression and (is_multi or codebook):
        raise AutoSeqError(
            f"{rows.path}: regression learns one number a row, so it takes neither a codebook "
            f"nor several labels. Use {task_option(False)}."
        )
    if codebook:
        classes = sorted_classes(codebook.classes)
        return _known(labelling.fields, rows, classes, is_multi, "the codebook's classes")
    rows.refuse_likely_errors()
    if is_multi:
        return _with_several_labels(labelling, rows)
    return _with_one_label(labelling, rows.single_labels(()), regression)


def refuse_unlearnable(labelling: Labelling, examples: Examples) -> None:
    with _in_file(labelling):
        check_learnable(len(examples), examples.classes)


def with_checks(examples: Examples, labelling: Labelling) -> Examples:
    """Add the rows that were drawn at random. An answer to a row's text answers the row."""
    if not labelling.has_draws:
        return examples
    keys = list(map(text_key, examples.texts))
    by_text = {key: index for index, key in enumerate(keys)}
    by_row = {row: index for index, row in enumerate(zip(examples.row_numbers, keys, strict=True))}
    checks = [
        Check(row.text, *row.draw, by_row.get((row.number, key), by_text.get(key)))
        for row in labelling.rows()
        if row.draw and row.text and (key := row.text_key) is not None
    ]
    # A row that was pasted twice was drawn once.
    checks.sort(key=lambda check: check.example is not None)
    return replace(examples, checks=list({(c.draw, c.order): c for c in checks}.values()))


def read_known(
    source: Source,
    fields: Fields,
    classes: list[Label],
    span: Span | None = None,
    multi_label: bool = False,
    other: str | None = None,
) -> Examples:
    """Read labelled rows to check a model against.

    `fields`, `classes`, `span` and `multi_label` are the model's. `other` is one more label that a
    row may have.
    """
    source = replace(source, multi_label=multi_label)
    labelling = labelling_of(source, fields, classes if multi_label else ())
    if not labelling.label_columns:
        find_column(labelling.table, labelling.label_names[0], option("label"))
    rows = labelled_rows(labelling, warn_of_unlabelled=True)
    if not multi_label and (rows.has_long_lists or len(labelling.label_columns) > 1):
        raise AutoSeqError(
            f"{rows.path} gives a row several labels, and the model predicts one. "
            f"Give one label a row, or fit with {option('multi_label', True)}."
        )
    if span:
        rows = rows.single_labels(classes)
        values = read_values(rows.path, rows.numbers, rows.cells)
        examples = replace(rated_examples(fields, rows.texts, values, span), numbers=rows.numbers)
    else:
        if other is not None and class_finder(classes)(other) is None:
            classes = [*classes, other]
        examples = _known(fields, rows, classes, multi_label, "the training classes")
    if not examples.texts:
        raise AutoSeqError(f"{rows.path} has no rows with both a text and a label. Label some.")
    return _with_history(examples, labelling)


def read_pool(
    source: Source, fields: Fields, most: int, seed: int, classes: Sequence[Label] = ()
) -> list[Text]:
    """Sample up to `most` distinct texts that the user has not labelled in any row."""
    labelling = labelling_of(source, fields, classes)
    unlabelled = (Status.OPEN, Status.GUESSED)
    texts = (row.text for row in labelling.rows() if row.text and row.status in unlabelled)
    return distinct_sample(texts, most, seed)


def read_unlabelled(source: Source, fields: Fields, most: int, seed: int) -> list[Text]:
    """Sample up to `most` distinct texts, whether or not their rows are labelled."""
    table = source.open(fields)
    columns = input_columns(table, source, fields)
    found = (row_text(cells, columns, fields) for _, cells in table.rows())
    if not (texts := distinct_sample(filter(None, found), most, seed)):
        raise AutoSeqError(f"{table.path} has no rows with a text.")
    return texts


def _with_history(examples: Examples, labelling: Labelling) -> Examples:
    selections = [labelling.history(number).selection for number in examples.numbers or ()]
    return with_checks(
        replace(examples, selections=[selection or Selection.GIVEN for selection in selections]),
        labelling,
    )


def _with_one_label(labelling: Labelling, rows: LabelledRows, regression: bool | None) -> Examples:
    if regression is None:
        refuse_odd_labels(rows.path, rows.numbers, rows.cells)
    if regression is None and are_fractional(rows.cells):
        refuse_dotted_codes(rows.path, rows.numbers, rows.cells)
        regression = True
    if regression:
        values = read_values(rows.path, rows.numbers, rows.cells)
        with _in_file(labelling):
            examples = rated_examples(labelling.fields, rows.texts, values)
    else:
        labels = spelt_alike(labelling.table, rows.cells)
        with _in_file(labelling):
            examples = known_examples(labelling.fields, rows.texts, labels, sorted_classes(labels))
    return replace(examples, numbers=rows.numbers)


def _with_several_labels(labelling: Labelling, rows: LabelledRows) -> Examples:
    lists = rows.label_lists(())
    labels = spelt_alike(labelling.table, [label for found in lists for label in found])
    columns: list[Label] = [*labelling.label_names] if len(labelling.label_names) > 1 else []
    with _in_file(labelling):
        classes = sorted_classes(columns or labels)
    find = class_finder(classes)
    indices = (index for label in labels if (index := find(label)) is not None)
    sets = [list(islice(indices, len(found))) for found in lists]
    examples = multi_label_examples(labelling.fields, rows.texts, classes, sets)
    return replace(examples, numbers=rows.numbers)


def _known(
    fields: Fields, rows: LabelledRows, classes: list[Label], is_multi: bool, whose: str
) -> Examples:
    find = class_finder(classes)
    if not is_multi:
        rows = rows.single_labels(classes)

    def class_index(row: int, label: Any) -> int:
        if (index := find(label)) is not None:
            return index
        cure = "Correct it or remove the row."
        if not is_multi and isinstance(label, str) and any(mark in label for mark in ";,|#"):
            cure += f" If a row can have several labels, fit with {option('multi_label', True)}."
        raise AutoSeqError(
            f"{rows.where(row)}: the label {listing([label])} is not among {whose}, "
            f"{listing(classes)}. {cure}"
        )

    if is_multi:
        lists = enumerate(rows.label_lists(classes))
        sets = [[class_index(row, label) for label in found] for row, found in lists]
        return replace(
            multi_label_examples(fields, rows.texts, classes, sets), numbers=rows.numbers
        )
    labels = [class_index(row, label) for row, label in enumerate(rows.cells)]
    return Examples(fields, rows.texts, classes, labels, rows.numbers)


@contextmanager
def _in_file(labelling: Labelling) -> Iterator[None]:
    try:
        yield
    except AutoSeqError as error:
        place = str(labelling.table.path)
        if (name := labelling.fields.label) and name != LABEL:
            place += f", column {listing([name])}"
        raise AutoSeqError(f"{place}: {error}") from error
