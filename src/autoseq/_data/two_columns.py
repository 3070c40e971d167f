"""The rows that two columns both answer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._data.columns import find_column, guess_text_columns
from autoseq._data.examples import Fields, check_row_count
from autoseq._data.labelled_rows import LabelledRows
from autoseq._data.labelling import Labelling
from autoseq._data.source import Source
from autoseq._tables.added_columns import is_added
from autoseq._tables.cells import is_missing

LabelLists = list[list[Any]]


def paired_answers(
    source: Source, columns: Sequence[int]
) -> tuple[list[int], LabelLists, LabelLists]:
    """Return those rows' numbers, and each column's labels. A guess of `fill`'s is no answer."""
    table = source.open()
    first, second = (_peoples_answers(source, column, columns) for column in columns)
    numbers = [number for number in first if number in second]
    names = [listing([table.columns[column]]) for column in columns]
    if len(numbers) < 2:
        raise AutoSeqError(
            f"{table.path}: {names[0]} and {names[1]} both have an answer in "
            f"{counted(len(numbers), 'row')}. A comparison needs at least two."
        )
    check_row_count(len(numbers))
    # Read together, each column helps to show which separator the other uses.
    cells = [answers[number] for answers in (first, second) for number in numbers]
    rows = LabelledRows(table.path, numbers * 2, [], cells)
    if source.multi_label or rows.has_long_lists:
        lists = rows.label_lists(())
    else:
        lists = [[label] for label in rows.single_labels(()).cells]
    return numbers, lists[: len(numbers)], lists[len(numbers) :]


def _peoples_answers(source: Source, column: int, both: Sequence[int]) -> dict[int, Any]:
    table = source.open()
    filled = {n: cells[column] for n, cells in table.rows() if not is_missing(cells[column])}
    name = table.columns[column]
    if is_added(name):  # the user asks about our own answers
        return filled
    texts = [find_column(table, text, option("text")) for text in source.text]
    with suppress(AutoSeqError):  # a table of codes alone has no text
        texts = texts or guess_text_columns(table, both)
    fields = Fields(tuple(table.columns[text] for text in texts), label=name)
    labelling = Labelling(table, fields, texts, [column], [name], source.multi_label)
    labels = ((number, labelling.users_label(number, cells)) for number, cells in table.rows())
    answers = {number: label for number, label in labels if label is not None}
    if guesses := len(labelling.guesses()):
        warn(
            f"{table.path}: left out {counted(guesses, 'row')} where {listing([name])} holds a "
            "guess of autoseq's that nobody has confirmed."
        )
    return answers
