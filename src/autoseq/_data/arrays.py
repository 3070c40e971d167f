"""Texts and examples as Python callers pass them."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing
from autoseq._data.array_targets import Targets, is_absent, items, read_targets
from autoseq._data.examples import (
    Codebook,
    Examples,
    Fields,
    Label,
    Text,
    check_learnable,
    check_row_count,
    multi_label_examples,
    sorted_classes,
)
from autoseq._data.markup import plain_text
from autoseq._tables.cells import as_text, is_blank
from autoseq._tables.frames import as_pandas, is_dataset
from autoseq._tables.numbers import MAX_VALUE


def read_texts(
    data: Any, expected: Fields | None = None, join: bool = False
) -> tuple[Fields, list[Text]]:
    """Read strings, tuples of strings, an array or a data frame.

    `expected` are a fitted model's fields. With `join`, a row's texts are parts of one text.
    """
    fields, rows = _rows(data, expected, join)
    return fields, [_text(values, index, fields) for index, values in enumerate(rows)]


def read_texts_or_nulls(data: Any, expected: Fields) -> list[Text | None]:
    """As `read_texts`, with None for a row whose text is missing."""
    lacks_text = all if expected.joined else any
    return [
        None if lacks_text(map(_is_null, values)) else _text(values, index, expected)
        for index, values in enumerate(_rows(data, expected, expected.joined)[1])
    ]


def read_labelled(
    data: Any, targets: Any, expected: Fields | None = None, join: bool = False
) -> tuple[Fields, list[Text], list[Label]]:
    """Read rows that each have exactly one label."""
    fields, texts = read_texts(data, expected, join)
    found = read_targets(targets, (), multi_label=False)
    if found.is_multi:
        raise AutoSeqError("y gives a row several labels, where one is needed. Pass one a row.")
    _check_rows(texts, found, may_be_unlabelled=False)
    return fields, texts, [label for labels in found.rows for label in labels or ()]


def read_examples(
    X: Any,
    y: Any,
    *,
    fields: Fields | None = None,
    classes: list[Label] | None = None,
    codebook: Codebook | None = None,
    join: bool = False,
    multi_label: bool = False,
) -> Examples:
    """Training rows or, with a model's `fields`, `classes` and `multi_label`, rows to check it.

    With a codebook, unlabelled rows are left out, and `numbers` has the indices of the others.
    """
    fields, texts = read_texts(X, fields, join)
    if y is None and not codebook:
        raise AutoSeqError(
            "y is None. Pass a label for each text, or name the classes in `classes`."
        )
    known = classes or (codebook.classes if codebook else [])
    targets = read_targets([None] * len(texts) if y is None else y, known, multi_label)
    if classes and targets.is_multi and not multi_label:
        raise AutoSeqError(
            "y gives a row several labels, and the model predicts one. Pass one label a row."
        )
    _check_rows(texts, targets, may_be_unlabelled=bool(codebook))
    rows = {row: labels for row, labels in enumerate(targets.rows) if labels is not None}
    check_row_count(len(rows))
    if codebook and not classes:
        classes = sorted_classes(codebook.classes)
        if targets.columns and Counter(targets.columns) == Counter(classes):
            classes = targets.columns  # so that predictions have the matrix's columns
    elif not classes:
        found = sorted_classes(targets.columns or [x for labels in rows.values() for x in labels])
        # Predictions then have their columns in the order of the matrix that was given.
        classes = targets.columns or found
        if len(found) < len(classes):
            raise AutoSeqError("y has two columns of one name. Give each class one column.")
        check_learnable(len(rows), classes)
    sets = _class_indices(rows, classes)
    kept = [texts[row] for row in rows]
    if targets.is_multi:
        examples = multi_label_examples(fields, kept, classes, sets)
    else:
        examples = Examples(fields, kept, classes, [indices[0] for indices in sets])
    return examples if len(kept) == len(texts) else replace(examples, numbers=list(rows))


def read_rated(
    data: Any, targets: Any, expected: Fields | None = None, join: bool = False
) -> tuple[Fields, list[Text], list[float]]:
    fields, texts, labels = read_labelled(data, targets, expected, join)
    for index, label in enumerate(labels):
        if isinstance(label, str) or abs(label) > MAX_VALUE:
            raise AutoSeqError(
                f"The target at index {index} is {listing([label])}. Regression needs finite "
                "numbers; for named classes, use AutoSeqClassifier."
            )
    return fields, texts, [float(label) for label in labels]


def _expected_columns(frame: Any, expected: Fields) -> Any:
    names = list(frame.columns)
    missing = [name for name in expected.names if name not in names]
    if not missing:
        return frame[list(expected.names)]
    # Columns that are only numbered, as an array's are, can be read by position.
    if expected.given and any(isinstance(name, str) for name in names):
        raise AutoSeqError(
            f"The model expects the columns {listing(expected.names)}, and the frame lacks "
            f"{listing(missing)}. Its columns are {listing(names)}. Rename the right ones."
        )
    return frame


def _check_rows(texts: list[Text], targets: Targets, may_be_unlabelled: bool) -> None:
    if len(targets.rows) != len(texts):
        raise AutoSeqError(
            f"Got {counted(len(texts), 'text')} and {counted(len(targets.rows), 'label')}. "
            "Give one label for each text."
        )
    if None in targets.rows and not may_be_unlabelled:
        raise AutoSeqError(
            f"The label at index {targets.rows.index(None)} is None or blank. Every row needs a "
            "string, an integer or a boolean; remove the unlabelled ones."
        )
    labelled = [row for row, labels in enumerate(targets.rows) if labels is not None]
    if blank := [row for row in labelled if any(map(is_blank, texts[row]))]:
        raise AutoSeqError(f"The text is blank at index {listing(blank)}. Remove those rows.")


def _class_indices(rows: dict[int, list[Label]], classes: list[Label]) -> list[list[int]]:
    indices = {label: index for index, label in enumerate(classes)}
    for row, labels in rows.items():
        if unknown := [label for label in labels if label not in indices]:
            raise AutoSeqError(
                f"The row at index {row} has a label that is not a class: {listing(unknown)}. "
                f"The classes are {listing(classes)}."
            )
    return [[indices[label] for label in labels] for labels in rows.values()]


def _rows(data: Any, expected: Fields | None, join: bool) -> tuple[Fields, list[list[Any]]]:
    fields = None
    if is_dataset(data):
        data = as_pandas(data)
    if hasattr(data, "columns") and hasattr(data, "to_numpy"):
        if expected:
            data = _expected_columns(data, expected)
        if all(isinstance(name, str) for name in data.columns):
            fields = Fields(tuple(data.columns))
        data = data.to_numpy()
    rows = [
        list(row) if isinstance(row, list | tuple | np.ndarray) else [row]
        for row in items(data, "texts")
    ]
    fields = fields or Fields.unnamed(len(rows[0]) if rows else 1)
    return expected or replace(fields, joined=join), rows


def _is_null(value: Any) -> bool:
    return not isinstance(value, str) and is_absent(value)


def _text(values: list[Any], index: int, fields: Fields) -> Text:
    if fields.joined:
        values = ["" if is_absent(value) else value for value in values]
    for value in values:
        if not isinstance(value, str):
            raise AutoSeqError(
                f"The row at index {index} holds {listing([value])} where a text should be. "
                "Pass strings only, and remove rows whose text is missing."
            )
    is_whole = fields.joined and len(values) == 1
    if not values or not (is_whole or len(values) == len(fields.names)):
        raise AutoSeqError(
            f"Expected {counted(len(fields.names), 'text')} a row ({listing(fields.names)}), "
            f"but the row at index {index} has {len(values)}."
        )
    text = tuple(plain_text(as_text(str(value))) for value in values)
    return (fields.text_of(text) or ("",)) if fields.joined else text
