"""Finds the text and label columns of a table that a model is to learn from."""

from dataclasses import replace
from difflib import get_close_matches

from autoseq._core.errors import AutoSeqError, listing, option, warn
from autoseq._data.columns import are_parts, find_column, guess_text_columns, has_column
from autoseq._data.examples import Codebook, Fields
from autoseq._data.labelling import Labelling, label_columns, read_once
from autoseq._data.source import LABEL, Source
from autoseq._tables.added_columns import named_as_fill_columns
from autoseq._tables.cells import folded
from autoseq._tables.table import Table


def training_labelling(
    source: Source, codebook: Codebook | None, may_be_unlabelled: bool
) -> Labelling:
    table, names = source.open(), list(source.label or [LABEL])
    if not label_columns(table, names):
        _check_missing_labels(source, bool(codebook) or may_be_unlabelled)
    return open_labelling(source, codebook)


def open_labelling(source: Source, codebook: Codebook | None) -> Labelling:
    """The table may lack its label column."""
    table, names = source.open(), list(source.label or [LABEL])
    labels = label_columns(table, names)
    texts = [find_column(table, name, option("text")) for name in source.text]
    texts = texts or guess_text_columns(table, labels, source.join, _not_text(table, source))
    if not source.text and are_parts(table, texts):
        source = replace(source, join=True)
    names = [table.columns[column] for column in labels] or names
    fields = Fields(
        tuple(table.columns[column] for column in texts),
        label=names[0] if len(names) == 1 else None,
        joined=source.join,
    )
    classes = codebook.classes if codebook else ()
    labelling = Labelling(table, fields, texts, labels, names, source.multi_label, classes)
    return read_once(source, labelling)


def _not_text(table: Table, source: Source) -> set[int]:
    """The columns with another job. A column that was filled earlier holds labels."""
    named = {folded(name) for name in (*source.not_text, source.hint) if name}
    titles = list(map(folded, table.columns))
    added = named_as_fill_columns(table.columns)
    named |= {titles[column].removesuffix("_needs_review") for column in added}
    return added | {column for column, title in enumerate(titles) if title in named}


def _check_missing_labels(source: Source, may_be_missing: bool) -> None:
    table, names = source.open(), source.label
    # A slip in the name would leave all of the user's labels unused.
    titles = list(map(folded, table.columns))
    is_slip = any(get_close_matches(folded(name), titles, cutoff=0.8) for name in names)
    if names and (is_slip or not may_be_missing):
        missing = next(name for name in names if not has_column(table, name))
        find_column(table, missing, option("label"))
    if not may_be_missing:
        raise AutoSeqError(
            f"{table.path} has no column called {LABEL!r}. Its columns are "
            f"{listing(table.columns, 20)}. If one of them holds your labels, name it with "
            f"{option('label', 'COLUMN')}. If no row is labelled yet, label a few with "
            f"`autoseq label`, or give `fill` a list of classes with {option('classes')}. If those "
            "names look like a row of data, add a header row."
        )
    if names:
        warn(f"{table.path} has no column called {listing(names)}, so no row has a label yet.")
