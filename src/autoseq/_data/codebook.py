"""A table of classes and their descriptions and examples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing
from autoseq._data.columns import find_column, has_column
from autoseq._data.examples import MAX_CLASSES, Codebook
from autoseq._tables.cells import as_text, folded, is_missing
from autoseq._tables.profiles import SENTENCE_WORDS, is_code
from autoseq._tables.reading import read_table
from autoseq._tables.table import Table


@dataclass(frozen=True)
class Entry:
    """One row of a codebook."""

    name: Any
    description: str
    examples: list[str]
    # Its place, for a message.
    where: str


def read_codebook(path: Path, encoding: str | None = None) -> Codebook:
    return codebook_in(read_table(Path(path), ["class", "description", "examples"], encoding))


def codebook_in(table: Table) -> Codebook:
    names, notes = _codebook_columns(table)
    samples = find_column(table, "examples", None) if has_column(table, "examples") else None
    entries = []
    for number, cells in table.rows():
        name, where = cells[names], f"{table.path}, row {number}"
        note = "" if notes is None or is_missing(cells[notes]) else as_text(cells[notes]).strip()
        examples = [] if samples is None else example_texts(cells[samples])
        if is_missing(name) and not note and not examples:
            continue
        if is_missing(name) or isinstance(name, list | dict):
            raise AutoSeqError(f"{where}: the class has no name. Give it one, or remove the row.")
        entries.append(Entry(name, note, examples, where))
    if not (table.typed and {type(entry.name) for entry in entries} in ({int}, {bool})):
        entries = [replace(entry, name=as_text(entry.name).strip()) for entry in entries]
    codebook = codebook_of(entries)
    if not 2 <= len(codebook.classes) <= MAX_CLASSES:
        raise AutoSeqError(
            f"{table.path} has {counted(len(codebook.classes), 'class')}. "
            f"List from 2 to {MAX_CLASSES:,}, one a row."
        )
    return codebook


def codebook_of(entries: Iterable[Entry]) -> Codebook:
    """Rows with one name are merged if each has examples, as the rows from `discover` do."""
    merged: dict[str, Entry] = {}
    for entry in entries:
        key = folded(entry.name)
        if first := merged.get(key):
            if not (first.examples and entry.examples):
                raise AutoSeqError(
                    f"{entry.where}: the class {listing([entry.name])} is there twice. Keep one."
                )
            both = "; ".join(dict.fromkeys(filter(None, [first.description, entry.description])))
            entry = replace(first, description=both, examples=first.examples + entry.examples)
        merged[key] = entry
    return Codebook(
        [entry.name for entry in merged.values()],
        {entry.name: entry.description for entry in merged.values() if entry.description},
        {entry.name: entry.examples for entry in merged.values() if entry.examples},
    )


def example_texts(cell: Any) -> list[str]:
    """A cell has one text a line, or a list of texts."""
    is_list = isinstance(cell, Iterable) and not isinstance(cell, str)
    texts = cell if is_list else as_text(cell).splitlines()
    return [as_text(text).strip() for text in texts if not is_missing(text)]


def _codebook_columns(table: Table) -> tuple[int, int | None]:
    """Find the names and the descriptions by their headers or else by what they hold."""
    named = {
        name: find_column(table, name, None)
        for name in ("class", "description", "examples")
        if has_column(table, name)
    }
    rows = [cells for _, cells in islice(table.rows(), MAX_CLASSES + 1)]
    texts = {
        column: [as_text(cells[column]) for cells in rows if not is_missing(cells[column])]
        for column in range(len(table.columns))
        if column not in named.values()
    }
    words = {c: median(len(text.split()) for text in cells) for c, cells in texts.items() if cells}
    notes = named.get("description")
    if notes is None and len(words) > ("class" not in named):
        longest = max(words.values())
        # A definition comes before any examples and exceptions, which may be longer.
        wordy = [c for c in words if words[c] >= min(longest, SENTENCE_WORDS)]
        notes = wordy[0] if longest > 1 else None
    if "class" in named:
        return named["class"], notes
    names = [c for c in words if c != notes and len(set(texts[c])) == len(texts[c]) > len(rows) / 2]
    names = [c for c in names if words[c] < SENTENCE_WORDS] or names
    if len(names) > 1:  # such as a code beside a name
        names = [c for c in names if not all(map(is_code, texts[c]))]
    # A long heading is the first class's description, in a file with no header.
    has_header = notes is not None and (
        notes not in words or len(table.columns[notes].split()) <= max(1, words[notes] / 2)
    )
    return (
        names[0] if has_header and len(names) == 1 else find_column(table, "class", None)
    ), notes
