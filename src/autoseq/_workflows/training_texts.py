"""Give a saved model its labelled texts back, from a table that holds them.

Rows are matched by their digests, which only the machine that saved the model has. Elsewhere they
are matched by their numbers.
"""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import AutoSeqError, counted, option, warn
from autoseq._data.columns import input_columns, row_text
from autoseq._data.examples import Examples, Text
from autoseq._data.files import read_known
from autoseq._data.source import Source
from autoseq._model.digests import RowDigests
from autoseq._model.model import Model
from autoseq._model.summary import KeptRows
from autoseq._workflows.relabelled import noting_relabelled

NumberedText = tuple[int, Text | None]

# A table's rows are taken to be in place if this share of them still have their labels.
SAME_LABELS = 0.9


def with_training_table(model: Model, source: Source) -> Model:
    table = source.open(model.fields)
    columns = input_columns(table, source, model.fields)
    rows = ((number, row_text(cells, columns, model.fields)) for number, cells in table.rows())
    digests = model.digests
    labelled = _labelled_rows(model, source) if digests and not digests.salt else None
    if digests and labelled and not _are_in_place(model, digests, labelled):
        return _with_moved_rows(model, digests, labelled, str(table.path))
    return noting_relabelled(with_training_texts(model, rows, str(table.path)), source)


def with_training_texts(model: Model, rows: Iterable[NumberedText], name: str) -> Model:
    """Match rows by their text, and take over their numbers: the table may have been sorted."""
    if (digests := model.digests) is None:
        raise AutoSeqError(
            f"This model has no record of its labelled rows, so it cannot use {option('train')}. "
            "Leave that out, or fit the model again."
        )
    training_rows = model.summary.training_rows
    found = _matches(model, rows) if digests.salt else _by_number(digests, training_rows, rows)
    if not found:
        raise AutoSeqError(
            f"{name} has none of the texts that the model learnt from. "
            f"Give {option('train')} the table that it was fitted on."
        )
    numbers = list(digests.numbers)
    for row in found.keys() & range(training_rows):
        numbers[row] = found[row][0]
    texts = _texts(model, found)
    if missing := texts[:training_rows].count(()):
        warn(
            f"{name} lacks {counted(missing, 'text')} that the model learnt from. "
            "Such a row is named by the number that it had when the model was fitted."
        )
    return replace(
        model,
        row_digests=replace(digests if digests.salt else digests.knowing(texts), numbers=numbers),
        kept_rows=Deferred.of(KeptRows(texts, digests.label_sets, numbers)),
        held_out=replace(model.held_out, numbers=np.array(numbers)[model.held_out.rows]),
    )


def with_texts_among(model: Model, texts: Iterable[Text]) -> Model:
    """Pick up the labelled texts that a pool happens to hold."""
    if (digests := model.digests) is None or not (found := _matches(model, enumerate(texts))):
        return model
    kept = KeptRows(_texts(model, found), digests.label_sets, digests.numbers)
    return replace(model, kept_rows=Deferred.of(kept))


def _matches(model: Model, rows: Iterable[NumberedText]) -> dict[int, tuple[int, Text]]:
    """For each labelled row that is among `rows`, its number there and its text."""
    digests = model.digests
    assert digests is not None
    copies: dict[str, dict[int, Text]] = {}
    for number, text in rows:
        if text and (same := digests.rows_with(text)):
            copies.setdefault(digests.digests[same[0]], {})[number] = text
    found = {}
    for digest, texts in copies.items():
        same = digests.rows_by_digest[digest]
        # A row that has not moved keeps its number. The others take the remaining ones in order.
        free = iter(sorted(texts.keys() - {digests.numbers[row] for row in same}))
        for row in same:
            number = digests.numbers[row]
            if number not in texts:
                number = next(free, min(texts))
            found[row] = number, texts[number]
    return found


def _by_number(
    digests: RowDigests, training_rows: int, rows: Iterable[NumberedText]
) -> dict[int, tuple[int, Text]]:
    """A list has indices where a table has row numbers, so one that is as long goes by order."""
    texts, numbers = {n: text for n, text in rows if text}, digests.numbers[:training_rows]
    if not texts.keys() >= set(numbers) and len(texts) == training_rows:
        return dict(enumerate(texts.items()))
    return {row: (n, texts[n]) for row, n in enumerate(numbers) if n in texts}


def _labelled_rows(model: Model, source: Source) -> Examples | None:
    """None if the table has no labels that the model knows, and so nothing to check rows by."""
    task = model.task
    try:
        with warnings.catch_warnings(action="ignore"):
            return read_known(source, model.fields, model.classes, task.span, task.several_labels)
    except AutoSeqError:
        return None


def _are_in_place(model: Model, digests: RowDigests, labelled: Examples) -> bool:
    labels = labelled.targets if digests.values else _label_sets(model, labelled)
    rows = zip(labelled.row_numbers, labelled.texts, strict=True)
    found = _by_number(digests, model.summary.training_rows, rows)
    learnt, by_number = (
        digests.values or digests.label_sets,
        dict(zip(labelled.row_numbers, labels, strict=True)),
    )
    same = sum(by_number[number] == learnt[row] for row, (number, _) in found.items())
    return same >= SAME_LABELS * model.summary.training_rows


def _with_moved_rows(model: Model, digests: RowDigests, labelled: Examples, name: str) -> Model:
    """The table's labelled rows follow the model's own, which stay without their texts."""
    warn(
        f"The labelled rows of {name} are not where they were when the model was fitted. All of "
        "them now count as rows that it learnt from, but findings about a training row give only "
        "its old number. To see the texts too, give the table as it was, or fit again."
    )
    texts = [()] * len(digests.digests) + list(labelled.texts)
    label_sets = digests.label_sets + _label_sets(model, labelled)
    numbers = digests.numbers + list(labelled.row_numbers)
    values = digests.values and digests.values + list(labelled.targets)
    padded = digests.digests + [""] * len(labelled)
    return replace(
        model,
        row_digests=RowDigests(None, padded, label_sets, numbers, values).knowing(texts),
        kept_rows=Deferred.of(KeptRows(texts, label_sets, numbers)),
    )


def _label_sets(model: Model, examples: Examples) -> list[list[int]]:
    targets = model.task.targets(examples) * model.task.has_classes
    return [row.nonzero()[0].tolist() for row in targets]


def _texts(model: Model, found: dict[int, tuple[int, Text]]) -> list[Text]:
    assert model.digests is not None
    known = model.kept.texts if model.kept else [()] * len(model.digests.digests)
    return [found[row][1] if row in found else text for row, text in enumerate(known)]
