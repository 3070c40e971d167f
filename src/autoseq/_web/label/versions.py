"""A version of the output as the log keeps it, and what a later save has changed in it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from autoseq._data.examples import Text
from autoseq._data.history import Status
from autoseq._data.markup import plain_text
from autoseq._tables.cells import folded
from autoseq._web.label.labels import Labels
from autoseq._web.label.log import Log, Step, in_force
from autoseq._web.label.output import Output, OutputRow
from autoseq._web.label.table import LabelTable, Names, joined, joined_key

# For each text that has a person's label, a digest of it and of the labels in its rows.
Version = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Fill:
    """One writing of the output, and the saves of that file since."""

    # Its `write` step's place among those of the log, from 0.
    number: int
    # What the model learnt from.
    labels: Labels
    written: Version
    last_seen: Version


@dataclass(frozen=True)
class Change:
    text: Text
    # The text's rows that were changed. Empty if its label was taken away.
    rows: list[OutputRow]


def version_of(rows: Iterable[OutputRow]) -> Version:
    found = defaultdict[str, set[str]](set)
    for row in rows:
        if row.labels is not None:
            found[_text_digest(row.text)].add(_labels_digest(row.labels))
    return {text: tuple(sorted(labels)) for text, labels in found.items()}


def changes_since(fill: Fill, output: Output) -> Iterator[Change]:
    """A row that has been deleted from the file keeps its label."""
    for text, rows in output.by_text.items():
        had = set(fill.last_seen.get(_text_digest(text), ()))
        labelled = [(_labels_digest(row.labels), row) for row in rows if row.labels is not None]
        if had != {digest for digest, _ in labelled} and not _is_overwritten(rows, fill.written):
            new = [row for digest, row in labelled if digest not in had]
            yield Change(text, new or [row for _, row in labelled])


def holds(version: Version, row: OutputRow) -> bool:
    return _labels_digest(row.labels or ()) in version.get(_text_digest(row.text), ())


def is_whole(fill: Fill, output: Output) -> bool:
    """Whether the file is that fill's, and not one that another command wrote in its place."""
    return not any(_is_overwritten(rows, fill.written) for rows in output.by_text.values())


def _is_overwritten(rows: list[OutputRow], written: Version) -> bool:
    """No edit can put our guess where we wrote a person's label."""
    is_guessed = all(row.status is Status.GUESSED for row in rows)
    return is_guessed and _text_digest(rows[0].text) in written


def updated(before: Version, output: Output) -> Version:
    present = set(map(_text_digest, output.by_text))
    deleted = {text: labels for text, labels in before.items() if text not in present}
    return deleted | version_of(output.rows)


def fill_count(log: Log) -> int:
    return sum(step.action == "write" for step in log.steps)


def labels_at(number: int, table: LabelTable, log: Log) -> Labels:
    """The labels that a fill learnt from. Version 1 of the log had no `begin`."""
    written = _writes(log)[number]
    begun = (index for index in reversed(range(written)) if log.steps[index].action == "begin")
    return Labels.after(table, in_force(log.steps[: next(begun, written)]))


def fill_that_wrote(output: Output, table: LabelTable, log: Log) -> Fill:
    """Usually the last. But a window that was left open may save an earlier fill's file."""
    writes = _writes(log)
    runs = [log.steps[index].run for index in writes]
    number = max((n for n, run in enumerate(runs) if run == output.run), default=len(runs) - 1)
    labels, written = labels_at(number, table, log), log.steps[writes[number]]
    # Before version 3, a `read` was always of the fill before it.
    reads = (
        s for s in log.steps[writes[number] :] if s.action == "read" and s.fill in (number, None)
    )
    last_seen = [written, *reads][-1]
    return Fill(
        number, labels, *(_stored(step, output, labels, log) for step in (written, last_seen))
    )


def _writes(log: Log) -> list[int]:
    return [index for index, step in enumerate(log.steps) if step.action == "write"]


def _stored(step: Step, output: Output, labels: Labels, log: Log) -> Version:
    """Version 1 of the log kept no version, and version 2 one hash of each text with its labels."""
    if step.labelled is not None:
        return step.labelled
    rows = [OutputRow(0, text, names) for text, names in labels.known.items()]
    if step.holds is None:
        return version_of(rows)
    rows += output.rows
    for earlier in log.steps:
        rows += [OutputRow(0, change.text, change.labels) for change in earlier.corrections]
        rows.append(OutputRow(0, earlier.text, earlier.labels))
    hashes = set(step.holds)
    return version_of(
        replace(row, text=tuple(map(plain_text, row.text)))
        for row in rows
        if row.labels is not None
        and _digest([joined(row.text), sorted(map(folded, row.labels))]) in hashes
    )


def _text_digest(text: Text) -> str:
    return f"{joined_key(text):x}"


def _labels_digest(names: Names) -> str:
    return _digest(sorted(set(map(folded, names))))[:8]


def _digest(content: object) -> str:
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=8).hexdigest()
