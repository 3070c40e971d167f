"""Which columns hold the text and the label."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing, option
from autoseq._data.examples import Fields, Text
from autoseq._data.markup import plain_text
from autoseq._data.no_answer import is_no_answer
from autoseq._data.odd_rows import are_verdicts
from autoseq._data.source import LABEL, Source
from autoseq._data.timestamps import is_timestamp
from autoseq._tables.added_columns import is_added
from autoseq._tables.cells import as_text, folded, is_blank, is_missing
from autoseq._tables.profiles import TEXT_WORDS, profiles_of
from autoseq._tables.table import Table

_SAMPLED_ROWS = 2000
_SHARE_WITH_ONE_PART = 0.05


def has_column(table: Table, name: str) -> bool:
    return folded(name) in map(folded, table.columns)


def find_column(table: Table, name: str, flag: str | None) -> int:
    exact = [index for index, column in enumerate(table.columns) if column == name]
    alike = [index for index, column in enumerate(table.columns) if folded(column) == folded(name)]
    found = exact or alike
    if len(found) > 1:
        raise AutoSeqError(f"{table.path} has {len(found)} columns called {name!r}. Rename one.")
    if not found:
        cure = f"Name the right one with {flag}" if flag else "Rename the right one"
        raise AutoSeqError(
            f"{table.path} has no column called {name!r}. Its columns are "
            f"{listing(table.columns, 20)}. {cure}. If those are not its columns, "
            "put a header row at the very top."
        )
    return found[0]


def input_columns(table: Table, source: Source, fields: Fields) -> list[int]:
    """Return the columns to give a model that was fitted on `fields`."""
    if source.text or fields.given or all(has_column(table, name) for name in fields.names):
        columns = [find_column(table, name, option("text")) for name in source.text or fields.names]
    else:
        names = [name for name in source.label or [LABEL] if has_column(table, name)]
        labels = [find_column(table, name, None) for name in names]
        columns = guess_text_columns(table, labels, fields.joined)
    if len(columns) != len(fields.names) and not fields.joined:
        raise AutoSeqError(
            f"{table.path}: the model expects {counted(len(fields.names), 'text')} a row "
            f"({listing(fields.names)}) and got {len(columns)}. "
            f"Name each with {option('text')}."
        )
    return columns


def row_text(cells: Sequence[Any], columns: Sequence[int], fields: Fields) -> Text | None:
    """Return the row's text as a model gets it, or None if it has none."""
    # In a pair, such as a question and its answer, a bare number may well be meant.
    is_absent = is_missing if len(columns) > 1 and not fields.joined else _is_no_text
    return fields.text_of(
        ["" if is_absent(cells[c]) else plain_text(as_text(cells[c])) for c in columns]
    )


def _is_no_text(cell: Any) -> bool:
    return is_missing(cell) or is_no_answer(cell)


def guess_text_columns(
    table: Table, labels: Sequence[int], join: bool = False, ignored: Collection[int] = ()
) -> list[int]:
    """Return the one or two columns of running text, and refuse anything less clear.

    The `ignored` columns have another use, such as identifiers or another task's labels.
    """
    sample = [cells for _, cells in islice(table.rows(), _SAMPLED_ROWS)]
    if not sample:
        raise AutoSeqError(f"{table.path} has a header but no rows. Add some.")
    values = {
        index: [cells[index] for cells in sample if not _is_no_text(cells[index])]
        for index, name in enumerate(table.columns)
        if index not in labels and index not in ignored and not is_added(name)
    }
    filled = [n for n in values if values[n] and not are_verdicts(table.columns[n], values[n])]
    found = [index for index in filled if _is_text(values[index])]
    # The only column may hold codes, such as part numbers. Row numbers and dates say nothing.
    if len(filled) == 1 and (
        folded(table.columns[filled[0]]) == "text" or not _are_numbers_or_dates(values[filled[0]])
    ):
        found = filled
    fullest = max(map(len, values.values()), default=0)

    # Two columns of names are a pair to match. A column of names beside running text is not input.
    are_all_names = all(_are_names(values[index]) for index in found)

    def is_side_note(index: int) -> bool:
        if folded(table.columns[index]) == "text":
            return False
        if _is_category(values[index]) or _restates_label(sample, index, labels):
            return True
        # A part of a joined text, such as a subject line, may well be short or missing.
        if join:
            return False
        is_sparse = 2 * len(values[index]) <= fullest
        return is_sparse or (_are_names(values[index]) and not are_all_names)

    others = [index for index in found if not is_side_note(index)]
    if len(found) == 1 or (len(found) == 2 and others == found):
        if not labels:
            _check_header(table, found[0], sample)
        return found
    if [folded(table.columns[index]) for index in others] == ["text"]:
        return others
    beside = [index for index in found if index not in others]
    if len(others) == 1 and all(_is_a_group(sample, index, others[0]) for index in beside):
        return others
    if not found and has_column(table, "text"):
        raise AutoSeqError(
            f"{table.path}: the column 'text' holds no texts. Fill it, or name another with "
            f"{option('text')}."
        )
    names = [table.columns[index] for index in found]
    cause = (
        f"{counted(len(found), 'column')} could be it ({listing(names)})" if found else "none fits"
    )
    raise AutoSeqError(
        f"{table.path}: cannot tell which column holds the text, since {cause}. Its columns are "
        f"{listing(table.columns, 20)}. Name it with {option('text')}, or each of them if there "
        "are several."
    )


def are_parts(table: Table, columns: Sequence[int]) -> bool:
    """Whether two columns are parts of one text: a pair needs both, and these often lack one."""
    if len(columns) != 2:
        return False
    rows = islice(table.rows(), _SAMPLED_ROWS)
    filled = Counter(sum(not _is_no_text(cells[c]) for c in columns) for _, cells in rows)
    return filled[1] >= max(2, _SHARE_WITH_ONE_PART * (filled[1] + filled[2]))


def _is_a_group(sample: Sequence[Sequence[Any]], column: int, text_column: int) -> bool:
    """Whether a column sorts the rows into a few groups.

    If many texts come again with another of its values, it is what they are judged against.
    """
    rows = [cells for cells in sample if not is_missing(cells[column])]
    pairs = {(folded(cells[text_column]), folded(cells[column])) for cells in rows}
    # Short answers such as "nothing" come again in any group.
    texts = [text for text, _ in pairs if len(text.split()) >= TEXT_WORDS]
    repeats = len(texts) - len(set(texts))
    return _is_category([cells[column] for cells in rows]) and 4 * repeats <= len(texts)


def _check_header(table: Table, column: int, sample: Sequence[Sequence[Any]]) -> None:
    """Refuse a header that may really be the first row of texts."""
    name = table.columns[column]
    if not table.grid or folded(name) == "text":
        return
    profiles = profiles_of(sample, len(table.columns))
    # A word above a column of numbers, or of a few values that repeat, shows a header.
    for heading, usual in zip(table.columns, profiles, strict=True):
        if heading != name and (usual.is_coded or usual.is_category) and not usual.admits(heading):
            return
    if name.endswith(("?", ":")):  # a survey's question
        like_it = [cells for cells in sample if as_text(cells[column]).strip().endswith(name[-1])]
        if 10 * len(like_it) <= len(sample):
            return
    is_lines = table.origin.suffix == ".txt" and len(table.columns) == 1
    may_be_a_name = len(name.split()) <= (1 if is_lines else 2)
    if not may_be_a_name or (is_lines and not profiles[column].is_running_text):
        raise AutoSeqError(
            f"{table.path}, row {table.grid.header[0]}: {listing([name])} may be a text or the "
            "column's name. If it is a text, add a header row that calls the column 'text'. "
            f"If it is the name, give it with {option('text')}."
        )


def _is_text(values: Sequence[Any]) -> bool:
    """Whether most of the values are words, and not numbers, dates or identifiers."""

    def has_words(value: Any) -> bool:
        if not isinstance(value, str):
            return False
        if not re.search(r"\d", value):
            return any(letter.isalpha() for letter in value)
        if re.fullmatch("[!-~]+", value.strip()):
            return False
        return bool(re.search(r"[^\W\d_]{2}", value)) and not is_timestamp(value)

    return 2 * sum(map(has_words, values)) > len(values)


def _are_numbers_or_dates(values: Sequence[Any]) -> bool:
    return all(
        not isinstance(value, str) or re.fullmatch(r"[\d\s.,:/#+-]+", value) or is_timestamp(value)
        for value in values
    )


def _is_category(values: Sequence[Any]) -> bool:
    texts = [str(value) for value in values]
    return 3 * len(set(texts)) <= len(texts) and max(len(text.split()) for text in texts) <= 2


def _are_names(values: Sequence[Any]) -> bool:
    """Whether the values name people or products: a few words, capitalised at both ends."""

    def is_name(words: list[str]) -> bool:
        is_capitalised = words[0][0].isupper() and words[-1][0].isupper()
        return len(words) <= 4 and is_capitalised and not words[-1].endswith(("?", "!"))

    return 5 * sum(is_name(str(value).split()) for value in values) >= 4 * len(values)


def _restates_label(sample: Sequence[Sequence[Any]], index: int, labels: Sequence[int]) -> bool:
    """Whether a column only rewords the label, so that a model would learn to copy it."""
    if len(labels) != 1:
        return False
    rows = [cells for cells in sample if not (is_blank(cells[labels[0]]) or is_blank(cells[index]))]
    pairs = {(folded(cells[labels[0]]), folded(cells[index])) for cells in rows}
    classes, names = {label for label, _ in pairs}, {name for _, name in pairs}
    if len(names) < 2 or len(pairs) == len(rows):
        return False
    # One name for each label, give or take a slip.
    return len(pairs) <= len(classes) + len(rows) // 20
