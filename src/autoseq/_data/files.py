"""Labelled examples from a user's table."""

import heapq
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._data.cells import as_text, folded, is_blank
from autoseq._data.columns import LABEL, find_column, guess_text_columns, has_column
from autoseq._data.examples import (
    Examples,
    Fields,
    Label,
    Span,
    Text,
    check_row_count,
    rated_examples,
    several_labels,
    training_examples,
)
from autoseq._data.reading import read_table
from autoseq._data.table import Table
from autoseq._data.values import are_fractional, read_values, warn_of_stray_words

Item = TypeVar("Item")
_WRITTEN_LIST = re.compile(r"""\[\s*(\d+|'[^']*'|"[^"]*")(\s*[, ]\s*(\d+|'[^']*'|"[^"]*"))+\s*\]""")


@dataclass(frozen=True)
class Source:
    """A table, and what the user said about it."""

    path: Path
    text: Sequence[str] = ()
    label: str | None = None
    encoding: str | None = None

    def open(self, fields: Fields | None = None) -> Table:
        known = [*fields.names, fields.label or LABEL] if fields else []
        return read_table(self.path, [self.label or LABEL, *self.text, *known], self.encoding)


def read_training(source: Source, regression: bool | None = None) -> Examples:
    """Unless `regression` says, fractional numbers are values and anything else is a class."""
    table = source.open()
    label = find_column(table, source.label or LABEL, "--label")
    columns = [find_column(table, name, "--text") for name in source.text]
    columns = columns or guess_text_columns(table, label)
    numbers, texts, labels = _labelled_rows(table, columns, label)
    fields = Fields(tuple(table.columns[column] for column in columns), label=table.columns[label])
    if regression or (regression is None and are_fractional(labels)):
        values = read_values(table.path, numbers, labels)
        with _in_file(table.path):
            return replace(rated_examples(fields, texts, values), numbers=numbers)
    if regression is None:
        warn_of_stray_words(table.path, numbers, labels)
    has_types = table.typed and any(not isinstance(label, str) for label in labels)
    if not has_types or are_fractional(labels):
        labels = _merged_spellings(table.path, [as_text(label).strip() for label in labels])
    with _in_file(table.path):
        _refuse_written_lists(labels)
        return replace(training_examples(fields, texts, labels), numbers=numbers)


def read_known(
    source: Source, fields: Fields, classes: list[Label], span: Span | None = None
) -> Examples:
    """Dev or test rows for a model with these fields, and these classes or this span."""
    table = source.open(fields)
    usual = fields.label if fields.label and has_column(table, fields.label) else LABEL
    label = find_column(table, source.label or usual, "--label")
    numbers, texts, labels = _labelled_rows(table, input_columns(table, source, fields), label)
    if not texts:
        raise AutoSeqError(f"{table.path} has no rows with both a text and a label.")
    if span:
        values = read_values(table.path, numbers, labels)
        return replace(rated_examples(fields, texts, values, span), numbers=numbers)
    places = []
    place_of = class_finder(classes)
    for number, value in zip(numbers, labels, strict=True):
        place = place_of(value)
        if place is None:
            raise AutoSeqError(
                f"{table.path}, row {number}: the label {listing([value])} is not among the "
                f"training classes, {listing(classes)}. Correct it or remove the row."
            )
        places.append(place)
    return Examples(fields, texts, classes, places, numbers)


def read_unlabelled(source: Source, fields: Fields, most: int, seed: int) -> list[Text]:
    """A sample of a table's texts."""
    table = source.open(fields)
    columns = input_columns(table, source, fields)
    texts = sample(
        filter(None, (row_text(cells, columns) for _, cells in table.rows())), most, seed
    )
    if not texts:
        raise AutoSeqError(f"{table.path} has no rows with a text.")
    return texts


def sample(items: Iterable[Item], most: int, seed: int) -> list[Item]:
    """Of a stream, in no more memory than the sample takes."""
    dice = random.Random(seed)
    return heapq.nsmallest(most, items, key=lambda _: dice.random())


def class_finder(classes: Sequence[Label]) -> Callable[[Any], int | None]:
    """Finds a class's place by its exact spelling, or else by its folded one."""
    places = {spell(c): place for spell in (folded, as_text) for place, c in enumerate(classes)}
    return lambda name: places.get(as_text(name), places.get(folded(name)))


def input_columns(table: Table, source: Source, fields: Fields) -> list[int]:
    """The columns to give a classifier that was fitted on `fields`."""
    if source.text or fields.given or all(has_column(table, name) for name in fields.names):
        columns = [find_column(table, name, "--text") for name in source.text or fields.names]
    else:
        label = source.label or LABEL
        place = find_column(table, label, "--label") if has_column(table, label) else None
        columns = guess_text_columns(table, place)
    if len(columns) != len(fields.names):
        raise AutoSeqError(
            f"{table.path}: the model expects {counted(len(fields.names), 'text')} a row "
            f"({listing(fields.names)}) and got {len(columns)}. Give one --text for each."
        )
    return columns


def row_text(cells: Sequence[Any], columns: Sequence[int]) -> Text | None:
    """None if any of the row's texts is blank."""
    if any(is_blank(cells[column]) for column in columns):
        return None
    return tuple(as_text(cells[column]) for column in columns)


def row_numbers(numbers: Sequence[int]) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, 5)}"


def _labelled_rows(
    table: Table, columns: list[int], label: int
) -> tuple[list[int], list[Text], list[Any]]:
    if len({*columns, label}) <= len(columns):
        raise AutoSeqError("--text and --label name one column twice. Give each its own.")
    numbers, texts, labels, incomplete = [], [], [], []
    for number, cells in table.rows():
        text = row_text(cells, columns)
        if isinstance(cells[label], list | dict):
            raise several_labels(f"{table.path}, row {number},")
        if text is None or is_blank(cells[label]):
            incomplete.append(number)
            continue
        numbers.append(number)
        texts.append(text)
        value = cells[label]
        labels.append(value if isinstance(value, int | float) else as_text(value))
        check_row_count(len(texts))
    if incomplete:
        warn(
            f"{table.path}: left out {counted(len(incomplete), 'row')} with no text or no label "
            f"({row_numbers(incomplete)})."
        )
    return numbers, texts, labels


def _merged_spellings(path: Path, labels: list[str]) -> list[str]:
    """'Spam' and 'spam' are one class, under its commonest spelling."""
    sizes = Counter(labels)
    usual: dict[str, str] = {}
    for label in sorted(sizes, key=lambda label: (-sizes[label], len(label), label.swapcase())):
        usual.setdefault(folded(label), label)
    spelling = {label: usual[folded(label)] for label in sizes}
    if merged := [f"{label!r} as {to!r}" for label, to in spelling.items() if label != to]:
        warn(f"{path}: some labels differ only in spelling. Read {', '.join(merged[:8])}.")
    return [spelling[label] for label in labels]


def _refuse_written_lists(labels: list[Any]) -> None:
    """A format without types spells a list of labels out as text."""
    written = [label for label in dict.fromkeys(labels) if isinstance(label, str)]
    if lists := [label for label in written if _WRITTEN_LIST.fullmatch(label)]:
        raise several_labels(f"The row labelled {listing(lists[:1])}")


@contextmanager
def _in_file(path: Path) -> Iterator[None]:
    try:
        yield
    except AutoSeqError as error:
        raise AutoSeqError(f"{path}: {error}") from error
