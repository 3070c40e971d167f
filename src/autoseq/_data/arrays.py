"""Texts and labels as Python callers pass them."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing
from autoseq._data.cells import as_text, is_blank
from autoseq._data.examples import MAX_VALUE, Fields, Label, Text, several_labels


def read_texts(data: Any, expected: Fields | None = None) -> tuple[Fields, list[Text]]:
    """Strings, tuples of strings, an array or a data frame. A fitted model gives `expected`."""
    fields = None
    if hasattr(data, "columns") and hasattr(data, "to_numpy"):
        names = list(data.columns)
        if expected and expected.given and set(names) & set(expected.names):
            if missing := [name for name in expected.names if name not in names]:
                raise AutoSeqError(
                    f"The model expects the columns {listing(expected.names)}, "
                    f"and the frame lacks {listing(missing)}."
                )
            names = list(expected.names)
            data = data[names]
        if all(isinstance(name, str) for name in names):
            fields = Fields(tuple(names))
        data = data.to_numpy()
    texts = [_text(row, place) for place, row in enumerate(_items(data, "texts"))]
    fields = expected or fields or Fields.unnamed(len(texts[0]) if texts else 1)
    for place, text in enumerate(texts):
        if len(text) != len(fields.names) or not text:
            raise AutoSeqError(
                f"Expected {counted(len(fields.names), 'text')} a row ({listing(fields.names)}), "
                f"but the row at index {place} has {len(text)}."
            )
    return fields, texts


def read_labelled(
    data: Any, targets: Any, expected: Fields | None = None
) -> tuple[Fields, list[Text], list[Label]]:
    fields, texts = read_texts(data, expected)
    if hasattr(targets, "columns") or hasattr(targets, "toarray"):
        targets = targets.toarray() if hasattr(targets, "toarray") else targets.to_numpy()
    if isinstance(targets, np.ndarray) and targets.shape[1:] == (1,):
        targets = targets[:, 0]
    labels = [_label(label, place) for place, label in enumerate(_items(targets, "labels"))]
    if len(labels) != len(texts):
        raise AutoSeqError(
            f"Got {counted(len(texts), 'text')} and {counted(len(labels), 'label')}. "
            "Give one label for each text."
        )
    if blank := [place for place, text in enumerate(texts) if any(map(is_blank, text))]:
        raise AutoSeqError(f"The text is blank at index {listing(blank)}. Remove those rows.")
    return fields, texts, labels


def read_rated(
    data: Any, targets: Any, expected: Fields | None = None
) -> tuple[Fields, list[Text], list[float]]:
    fields, texts, labels = read_labelled(data, targets, expected)
    for place, label in enumerate(labels):
        if isinstance(label, str) or abs(label) > MAX_VALUE:
            raise AutoSeqError(
                f"The target at index {place} is {listing([label])}. Regression needs finite "
                "numbers; for named classes, use AutoSeqClassifier."
            )
    return fields, texts, [float(label) for label in labels]


def _items(data: Any, what: str) -> list[Any]:
    single = isinstance(data, str | bytes | Mapping | Set) or getattr(data, "ndim", 1) == 0
    if single or not isinstance(data, Iterable):
        raise AutoSeqError(
            f"Expected a list of {what}, not a single {type(data).__name__}. "
            "Put even one item in a list."
        )
    return list(data)


def _text(row: Any, place: int) -> Text:
    values = list(row) if isinstance(row, list | tuple | np.ndarray) else [row]
    for value in values:
        if not isinstance(value, str):
            raise AutoSeqError(
                f"The row at index {place} holds {listing([value])} where a text should be. "
                "Pass strings only, and remove rows whose text is missing."
            )
    return tuple(as_text(str(value)) for value in values)


def _label(value: Any, place: int) -> Label:
    if isinstance(value, list | tuple | Set | np.ndarray):
        raise several_labels(f"The row at index {place}")
    value = value.item() if isinstance(value, np.generic) else value
    if is_blank(value) or not isinstance(value, str | Real):
        raise AutoSeqError(
            f"The label at index {place} is {listing([value])}. Every row needs a string, "
            "an integer or a boolean; remove the unlabelled ones."
        )
    return value if isinstance(value, str | int) else float(value)
