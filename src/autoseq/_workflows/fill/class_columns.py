"""A 0/1 column for each class, which is how statistics programs want a coded answer.

They only restate the label column, so each fill writes them afresh and none reads labels from them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from autoseq._core.errors import AutoSeqError, listing, row_numbers
from autoseq._data.class_names import class_finder
from autoseq._data.examples import Label
from autoseq._data.history.tokens import Token, answer_of, column_mark, parse_token
from autoseq._data.labelling import Labelling
from autoseq._data.multi_label_cells import listed, split_cells
from autoseq._tables.added_columns import OURS, free_name, plain_name
from autoseq._tables.cells import as_text, is_blank
from autoseq._tables.ticks import tick

_LINK = "_is_"


@dataclass(frozen=True)
class ClassColumns:
    labelling: Labelling
    # The model's classes, and the answer for rows that fit none.
    answers: Sequence[Label | None]
    several_labels: bool
    # A table that has these columns gets them updated, whether or not they are asked for.
    is_asked_for: bool

    @cached_property
    def names(self) -> list[str]:
        """One for each class, and then those of classes that are gone, which hold only 0."""
        titles = self.labelling.table.columns
        reused = set(self._places.values())
        return [*self._class_names, *(titles[c] for c in self._earlier if c not in reused)]

    @property
    def renamed(self) -> dict[int, str]:
        titles, names = self.labelling.table.columns, self._class_names
        return {c: names[n] for n, c in self._places.items() if titles[c] != names[n]}

    def rows(self, labels: Sequence[Any]) -> Iterator[list[int | None]]:
        """Yield the cells for each row's label, which is None if the row has none."""
        width = len(self.names)
        for chosen in self._chosen(labels) if width else [None] * len(labels):
            yield [None if chosen is None else int(place in chosen) for place in range(width)]

    def refuse_edits(self) -> None:
        """A correction that was typed here would be lost."""
        if not self._matched:
            return
        labelling, edited = self.labelling, dict[int, int]()
        now = self._chosen([labelling.history(number).label for number in labelling.numbers])
        for (number, cells), chosen in zip(labelling.table.rows(), now, strict=True):
            token = self._token(cells)
            for place, column in self._matched.items():
                value = tick(cells[column])
                if is_blank(cells[column]) or value == (place in (chosen or ())):
                    continue
                if not token or value != _was_written(self._classes[place], token):
                    edited.setdefault(number, column)
        if edited:
            name = labelling.table.columns[next(iter(edited.values()))]
            raise AutoSeqError(
                f"{labelling.table.path}, {row_numbers(list(edited))}: {listing([name])} does not "
                f"agree with {listing(labelling.label_names)}, from which it is written. If that "
                f"is a correction, make it under {listing(labelling.label_names)}. If not, clear "
                "the cells of the 0/1 columns, and they will be written again."
            )

    @cached_property
    def _classes(self) -> list[Label]:
        if len(self.labelling.label_names) > 1 or not (self.is_asked_for or self._earlier):
            return []
        return [answer for answer in dict.fromkeys(self.answers) if answer is not None]

    @cached_property
    def _endings(self) -> list[str]:
        """Each class's name as SPSS, Stata and R would take it."""
        endings: dict[str, str] = {}
        for name in self._classes:
            stem = re.sub(r"[\W_]+", "_", re.sub(r"^-(?=\d)", "minus ", as_text(name))).strip("_")
            ending, number = stem or "class", 1
            while plain_name(ending) in endings:
                ending = f"{stem or 'class'}_{(number := number + 1)}"
            endings[plain_name(ending)] = ending
        return list(endings.values())

    @cached_property
    def _class_names(self) -> list[str]:
        titles, label = self.labelling.table.columns, self.labelling.label_names[0]
        taken = [title for column, title in enumerate(titles) if column not in self._earlier]
        names = [free_name(f"{label}{_LINK}{ending}", taken) for ending in self._endings]
        # A name that a file format has respelt stays as it is there.
        for place, column in self._matched.items():
            if plain_name(titles[column]) == plain_name(names[place]):
                names[place] = titles[column]
        return names

    @cached_property
    def _earlier(self) -> dict[int, str]:
        """The columns that an earlier fill wrote, each with the class's part of its name."""
        labelling, ours = self.labelling, self.labelling.fill_columns
        if ours.history is None or len(labelling.label_names) > 1:
            return {}
        # The label column may have been renamed since, and the tokens know what it was called.
        token = next(
            filter(None, (self._token(cells) for _, cells in labelling.table.rows())), None
        )
        marks = {column_mark(labelling.label_names), token and token.column}
        found = {}
        for column in range(min(ours.present) + 1, len(labelling.table.columns)):
            name = plain_name(labelling.table.columns[column]).removeprefix(OURS)
            for link in re.finditer(_LINK, name):
                if column_mark([name[: link.start()]]) in marks:
                    found[column] = name[link.end() :]
        for _, cells in labelling.table.rows() if found else ():
            found = {c: ending for c, ending in found.items() if tick(cells[c]) is not None}
        return found

    @cached_property
    def _matched(self) -> dict[int, int]:
        """By a class's place, the earlier column that has its name."""
        columns = {ending: column for column, ending in self._earlier.items()}
        endings = enumerate(map(plain_name, self._endings))
        return {place: columns[ending] for place, ending in endings if ending in columns}

    @cached_property
    def _places(self) -> dict[int, int]:
        """As `_matched`, and a class that is new takes the column of one that is gone."""
        spare = [column for column in self._earlier if column not in self._matched.values()]
        new = [place for place in range(len(self._classes)) if place not in self._matched]
        return self._matched | dict(zip(new, spare, strict=False))

    def _token(self, cells: Sequence[Any]) -> Token | None:
        column = self.labelling.fill_columns.history
        return None if column is None else parse_token(cells[column])

    def _chosen(self, labels: Sequence[Any]) -> list[set[int | None] | None]:
        """For each label, the places of its classes."""
        find, given = class_finder(self._classes), [label for label in labels if label is not None]
        if self.several_labels:
            lists = split_cells(given, self._classes, lambda _: str(self.labelling.table.path))
        else:
            lists = [[x] if find(x) is not None else listed(x) or [] for x in given]
        places = (set(map(find, names)) for names in lists)
        return [None if label is None else next(places) for label in labels]


def _was_written(name: Label, token: Token) -> bool:
    return answer_of(name, token.form) <= token.answer
