"""The filled table: which of the page's labels go into it, and what it holds when read back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Label, Text
from autoseq._data.history import Status
from autoseq._data.labelled_rows import labelled_rows
from autoseq._data.labelling import Labelling, LabellingRow, labelling_of
from autoseq._data.multi_label_cells import split_cells
from autoseq._tables.cells import as_text, folded
from autoseq._tables.origin import format_suffix
from autoseq._tables.write_back import check_write_back
from autoseq._web.label.labels import Labels
from autoseq._web.label.table import Guess, LabelTable, Names


@dataclass(frozen=True)
class Destination:
    table: Path
    model: Path
    precision: float = 0.9
    keep_text: bool = False
    other: str | None = None


@dataclass(frozen=True)
class OutputRow:
    number: int
    # As the table spells it.
    text: Text
    # A person's. None for a blank or a guess.
    labels: Names | None
    status: Status = Status.GIVEN
    # What the user has changed the text to, if they have.
    edited_text: Text = ()


@dataclass(frozen=True)
class Output:
    # The mark of the fill that wrote it.
    run: str
    rows: list[OutputRow]
    # Labelled rows whose text the table lacks.
    strays: list[OutputRow]
    # The guesses that are marked for review, the least sure first.
    marked: dict[Text, Guess]

    @cached_property
    def by_text(self) -> dict[Text, list[OutputRow]]:
        rows = dict[Text, list[OutputRow]]()
        for row in self.rows:
            rows.setdefault(row.text, []).append(row)
        return rows


def check_output(table: LabelTable, path: Path) -> None:
    labelling = table.labelling
    added = [] if labelling.label_columns else labelling.label_names
    check_write_back(labelling.table, path, len(table.rows), added)


def relabelled(table: LabelTable, labels: Labels) -> dict[int, list[Label] | None]:
    """By row number, each label that is not the table's own. None takes the table's away."""
    given = dict(zip(table.given.row_numbers, table.given_names, strict=True))
    changes = dict[int, Names | None]()
    for number, text in table.texts_by_number.items():
        if text in labels.answered or text in labels.cleared:
            changes[number] = labels.known.get(text)
        elif names := given.get(number):
            # Two rows with one text may have come with different labels, and each keeps its own.
            renamed = tuple(dict.fromkeys(filter(None, map(labels.current_names.get, names))))
            if renamed != names:
                changes[number] = renamed or None
    return {
        number: None if names is None else [table.label_called(name) for name in names]
        for number, names in changes.items()
    }


def read_output(table: LabelTable, path: Path, classes: list[str]) -> Output:
    """`classes` are those that the table was filled with."""
    labelling = _opened(table, path, classes)
    if not labelling.fill_columns.by_role:
        raise AutoSeqError("It lacks the columns that tell your labels from the model's guesses.")
    peoples, marked = _peoples_labels(table, labelling, classes), list[tuple[Text, LabellingRow]]()
    rows, strays = list[OutputRow](), list[OutputRow]()
    for row in labelling.rows():
        if not row.text:
            continue
        labels, edited = peoples.get(row.number), Text()
        if (text := table.texts_by_key.get(row.text_key or 0) or table.text_like(row.text)) is None:
            text = table.texts_by_key.get(labelling.earlier_text_key(row.number) or 0)
            edited = row.text
        if text:
            rows.append(OutputRow(row.number, text, labels, row.status, edited))
        elif labels is not None:
            strays.append(OutputRow(row.number, row.text, labels))
        if text and row.status is Status.GUESSED and row.needs_review:
            marked.append((text, row))
    marked.sort(key=lambda pair: pair[1].confidence or 0)
    guesses = _guesses(table, [row for _, row in marked], classes)
    texts = (text for text, _ in marked)
    return Output(labelling.run, rows, strays, dict(zip(texts, guesses, strict=True)))


def _guesses(table: LabelTable, rows: list[LabellingRow], classes: list[str]) -> Iterator[Guess]:
    lists = [[row.label] for row in rows]
    if table.multi_label:
        cells = [row.label for row in rows]
        lists = split_cells(cells, classes, lambda place: f"Row {rows[place].number}")
    spellings = {folded(name): name for name in classes}
    for row, labels in zip(rows, lists, strict=True):
        yield Guess(tuple(spellings.get(folded(n), as_text(n)) for n in labels), row.confidence)


def _peoples_labels(
    table: LabelTable, labelling: Labelling, classes: list[str]
) -> dict[int, Names]:
    """By row number."""
    rows = labelled_rows(labelling, warn_of_unlabelled=False)
    rows.refuse_likely_errors()
    if table.multi_label:
        lists = rows.label_lists(classes)
    else:
        lists = [[cell] for cell in rows.single_labels(classes).cells]
    names = (tuple(as_text(label).strip() for label in labels) for labels in lists)
    return dict(zip(rows.numbers, names, strict=True))


def _opened(table: LabelTable, path: Path, classes: list[str]) -> Labelling:
    """The output has the table's sheets and encoding only if it is in the same format."""
    labelling, source = table.labelling, table.tables.train
    formats = {labelling.table.origin.suffix, format_suffix(path)}
    source = source.afresh(
        path=path,
        label=labelling.label_names,
        encoding=source.encoding if len(formats) == 1 else None,
        sheet=source.sheet if formats <= {".xlsx", ".xlsm"} else None,
    )
    return labelling_of(source, labelling.fields, classes)
