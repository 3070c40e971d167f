"""The table that is being labelled. It is only ever read."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, listing
from autoseq._data.class_names import class_finder
from autoseq._data.codebook import read_codebook
from autoseq._data.examples import Codebook, Examples, Label, Selection, Text
from autoseq._data.files import read_training
from autoseq._data.hints import Hints, read_hints
from autoseq._data.history import text_key
from autoseq._data.labelling import Labelling, labelling_of
from autoseq._data.markup import plain_text
from autoseq._tables.cells import as_text, is_blank
from autoseq._training.settings import Settings, class_names_in, shares_by_class, texts_by_class
from autoseq._workflows.fit import TrainingTables

OTHER_COLUMNS, OTHER_CHARACTERS = 20, 300

Names = tuple[str, ...]
# Changes when a file does. None for a file that is not there.
Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class Row:
    """A distinct text, as the first row that has it."""

    text: Text
    # Names the row in requests, and gives its rank in the random order.
    key: str
    number: int
    # Pairs of a column's name and its cell.
    fields: list[tuple[str, str]]
    others: list[tuple[str, str]]


@dataclass(frozen=True)
class Guess:
    labels: Names
    confidence: float | None


@dataclass(frozen=True)
class LabelTable:
    tables: TrainingTables
    labelling: Labelling
    codebook: Codebook | None
    # The rows that came labelled.
    given: Examples
    # In a random order that does not depend on the table's own.
    rows: dict[Text, Row]
    # Texts that differ only in letter case or spacing are one row, spelt as the first of them.
    texts_by_number: dict[int, Text]
    texts_by_key: dict[int, Text]
    # What --descriptions, --phrases and --class-shares say, by class name.
    descriptions: dict[str, str]
    phrases: dict[str, str]
    class_shares: dict[str, float]
    hints: Hints | None
    stamp: Stamp

    @classmethod
    def open(cls, tables: TrainingTables, settings: Settings) -> "LabelTable":
        source, codebook, seed = tables.train, tables.codebook, int(settings.seed)
        stamp = stamp_of(Path(source.path))
        if isinstance(codebook, Path):
            codebook = read_codebook(codebook, source.encoding)
        given = read_training(source, tables.regression, codebook, may_be_unlabelled=True)
        if given.span or tables.regression:
            raise AutoSeqError(
                f"`label` sorts rows into classes, and cannot ask for numbers. To have those in "
                f"{source.path} filled in, use `fill`. If they are classes, add --no-regression."
            )
        source = replace(source, multi_label=given.several_labels)
        labelling, rows = labelling_of(source, given.fields, given.classes), dict[Text, Row]()
        texts_by_number, texts_by_key = dict[int, Text](), dict[int, Text]()
        for row, (number, cells) in zip(labelling.rows(), labelling.table.rows(), strict=True):
            if row.text and row.text_key is not None:
                texts_by_number[number] = text = texts_by_key.setdefault(row.text_key, row.text)
                if text not in rows:
                    rows[text] = _row(labelling, text, number, cells, seed)
        if not rows:
            raise AutoSeqError(f"{source.path} has no rows with a text. Add some.")
        in_order = sorted(rows.values(), key=lambda row: row.key)
        # Read again after an edit, the table must give the same columns.
        source = replace(source, text=given.fields.names, join=given.fields.joined)
        by_class = _settings_by_class(settings, given.classes)
        return cls(
            replace(tables, train=source, codebook=codebook),
            labelling,
            codebook,
            given,
            {row.text: row for row in in_order},
            texts_by_number,
            texts_by_key,
            *by_class,
            read_hints(source.hint, given.fields, [source]) if source.hint else None,
            stamp,
        )

    def reopened(self, settings: Settings) -> "LabelTable":
        return LabelTable.open(replace(self.tables, train=self.tables.train.afresh()), settings)

    @property
    def path(self) -> Path:
        return Path(self.tables.train.path)

    def text_like(self, text: Text) -> Text | None:
        """The row for a stored text, even if it was respaced, or --join was given or dropped."""
        if not text or text in self.rows:
            return text or None
        text = tuple(map(plain_text, text))  # versions 1 and 2 of the log kept any HTML
        return self.texts_by_key.get(text_key(text)) or self._by_joined_key.get(joined_key(text))

    @cached_property
    def _by_joined_key(self) -> dict[int, Text]:
        return {joined_key(text): text for text in self.rows}

    @property
    def multi_label(self) -> bool:
        return self.given.several_labels

    @property
    def has_class_columns(self) -> bool:
        """Whether each class is a yes/no column, so that the classes cannot change."""
        return len(self.labelling.label_names) > 1

    @cached_property
    def by_key(self) -> dict[str, Row]:
        return {row.key: row for row in self.rows.values()}

    @cached_property
    def given_names(self) -> list[Names]:
        sets = self.given.targets if self.multi_label else [(label,) for label in self.given.labels]
        return [tuple(as_text(self.given.classes[label]) for label in labels) for labels in sets]

    @cached_property
    def given_rows(self) -> dict[Text, int]:
        """Each text that came labelled, with its first place in `given`."""
        places = dict[Text, int]()
        for place, number in enumerate(self.given.row_numbers):
            places.setdefault(self.texts_by_number[number], place)
        return places

    @cached_property
    def selections(self) -> dict[Text, Selection]:
        """How each text that came labelled was chosen."""
        selections = self.given.selections or [Selection.GIVEN] * len(self.given)
        return {text: selections[place] for text, place in self.given_rows.items()}

    @cached_property
    def defined_classes(self) -> dict[str, str]:
        """The classes that a codebook or a flag names, with their descriptions."""
        book = self.codebook or Codebook([], {})
        names = [*(self.labelling.label_names if self.has_class_columns else ()), *self.phrases]
        classes = {as_text(label): book.descriptions.get(label, "") for label in book.classes}
        classes |= {name: "" for name in (*names, *self.class_shares) if name not in classes}
        return classes | self.descriptions

    @cached_property
    def first_classes(self) -> dict[str, str]:
        """Those that the page starts with."""
        given = [] if self.codebook else self.given.classes
        return dict.fromkeys(map(as_text, given), "") | self.defined_classes

    def label_called(self, name: str) -> Label:
        """In the type that the table's own labels have."""
        example = self.given.classes[0] if self.given.classes else name
        if isinstance(example, str):
            return name
        try:
            value = json.loads(name)
        except (ValueError, RecursionError):
            value = None
        if type(value) is not type(example) or as_text(value) != name:
            raise AutoSeqError(
                f"The table's labels are values such as {as_text(example)}, so a class cannot be "
                f"called {listing([name])}. Name it as they are."
            )
        return value


def joined(text: Text) -> str:
    return "\n".join(part for part in text if part.strip())


def joined_key(text: Text) -> int:
    return text_key([joined(text)])


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def _settings_by_class(
    settings: Settings, classes: list[Label]
) -> tuple[dict[str, str], dict[str, str], dict[str, float]]:
    """These settings may name classes that no row has yet."""
    given = settings.descriptions, settings.phrases, settings.class_shares
    find = class_finder(classes)
    named = dict.fromkeys(name for setting in given for name in class_names_in(setting))
    classes = [*classes, *(name for name in named if find(name) is None)]

    def by_name(values: dict[int, Any]) -> dict[str, Any]:
        return {as_text(classes[index]): value for index, value in values.items()}

    return (
        by_name(texts_by_class(settings.descriptions, classes, "descriptions")),
        by_name(texts_by_class(settings.phrases, classes, "phrases")),
        by_name(shares_by_class(settings.class_shares, classes)),
    )


def _row(labelling: Labelling, text: Text, number: int, cells: list[Any], seed: int) -> Row:
    names, used = labelling.table.columns, {*labelling.text_columns, *labelling.label_columns}
    # The columns that an earlier fill added, for any label column, are not part of the row.
    used |= {*labelling.fill_columns.present, *labelling.fill_columns.others}
    fields = [(names[c], as_text(cells[c])) for c in labelling.text_columns]
    others = [
        (name, as_text(cell)[:OTHER_CHARACTERS])
        for column, (name, cell) in enumerate(zip(names, cells, strict=True))
        if column not in used and not is_blank(cell)
    ]
    key = hashlib.blake2b(json.dumps([seed, text]).encode(), digest_size=10).hexdigest()
    return Row(text, key, number, fields, others[:OTHER_COLUMNS])
