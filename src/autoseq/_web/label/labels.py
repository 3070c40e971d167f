"""The classes and labels as they stand, after the table's own and every step since."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from autoseq._data.examples import Text
from autoseq._tables.cells import as_text
from autoseq._web.label.log import Step
from autoseq._web.label.table import LabelTable, Names


class SplitRow(NamedTuple):
    """A row that is yet to stay in the class `name`, or go `to` another."""

    text: Text
    name: str
    to: str


@dataclass
class Labels:
    # Each class's description, in the order of their numbers in the page.
    classes: dict[str, str]
    # In the order in which they were given.
    known: dict[Text, Names]
    # What each class is called now, by its first name. A removed class has no entry.
    current_names: dict[str, str]
    # By class: sample texts from a codebook or a proposal.
    examples: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Rows that were labelled in the page, and rows whose label was taken away there.
    answered: set[Text] = field(default_factory=set)
    cleared: set[Text] = field(default_factory=set)
    # Rows that were given the same label a second time, so that it is no slip.
    confirmed: set[Text] = field(default_factory=set)
    skipped: set[Text] = field(default_factory=set)
    # The latest split's rows come first.
    to_split: list[SplitRow] = field(default_factory=list)
    # The key of the furthest row that has been drawn at random.
    reached: str = ""

    @classmethod
    def after(cls, table: LabelTable, steps: Iterable[Step]) -> "Labels":
        known = {text: table.given_names[row] for text, row in table.given_rows.items()}
        classes = dict(table.first_classes)
        labels = cls(classes, known, {name: name for name in classes})
        for label, texts in table.codebook.examples.items() if table.codebook else ():
            labels._add_examples(as_text(label), texts)
        for step in steps:
            labels.apply(step, table)
        return labels

    def apply(self, step: Step, table: LabelTable) -> None:
        """Never fails, since the table may have changed since the step was taken."""
        text = table.text_like(step.text)
        self.reached = max(self.reached, step.reached)
        if text and step.action == "skip":
            self._skip(text)
        elif text:
            self._set(text, step.labels if step.action == "label" else None)
        elif step.action == "correct":
            for correction in step.corrections:
                edited = table.text_like(correction.edited_text)
                if text := table.text_like(correction.text) or edited:
                    self._set(text, correction.labels)
        elif step.action == "add":
            self._add(step.name)
        elif step.action == "accept":
            for new in step.classes:
                self._add(new.name)
                self.classes[new.name] = self.classes[new.name] or new.description
                self._add_examples(new.name, new.examples)
        elif step.name in self.classes:
            self._change_class(step)

    def copy(self) -> "Labels":
        return Labels(*map(copy, vars(self).values()))

    def sizes(self) -> Counter[str]:
        return Counter(name for names in self.known.values() for name in names)

    def is_open(self, text: Text) -> bool:
        return text not in self.known and text not in self.skipped

    def taught(self, table: LabelTable) -> list[str]:
        """The classes that the model may guess. A bare name with no rows may be a mended slip."""
        named = {*self.sizes(), *self.examples, *map(self.current_names.get, table.defined_classes)}
        return [name for name, description in self.classes.items() if description or name in named]

    def _add(self, name: str) -> None:
        if name in self.classes:
            return
        # The mark keeps it apart from any earlier class that had this name.
        first_name = f"\0{name}"
        while first_name in self.current_names:
            first_name = f"\0{first_name}"
        self.classes[name], self.current_names[first_name] = "", name

    def _set(self, text: Text, names: Names | None) -> None:
        before = self.known.pop(text, None)
        for rows in (self.answered, self.cleared, self.confirmed, self.skipped):
            rows.discard(text)
        self._leave_split(text, names or ())
        if names is None:
            self.cleared.add(text)
            return
        for name in names:
            self._add(name)
        self.known[text] = names
        self.answered.add(text)
        if before is not None and set(before) == set(names):
            self.confirmed.add(text)

    def _skip(self, text: Text) -> None:
        self._leave_split(text, self.known.get(text, ()))
        if text not in self.known:
            self.skipped.add(text)

    def _leave_split(self, text: Text, names: Names) -> None:
        """A row with several labels may still have to be asked about another of them."""
        if asked := next((row.name for row in self.to_split if row.text == text), None):
            rest = set(names) - {asked}
            self.to_split = [row for row in self.to_split if row.text != text or row.name in rest]

    def _change_class(self, step: Step) -> None:
        if step.action == "describe":
            self.classes[step.name] = step.description
        elif step.action == "rename" and step.name != step.to:
            self._rename(step.name, step.to)
        elif step.action == "split":
            self._add(step.to)
            self.examples.pop(step.name, None)  # some may belong to the new class
            rows = [SplitRow(text, step.name, step.to) for text in self._rows_of(step.name)]
            self.to_split = list(dict.fromkeys([*rows, *self.to_split]))
        elif step.action == "remove" and (step.with_rows or not self._rows_of(step.name)):
            self._remove(step.name)

    def _add_examples(self, name: str, texts: Iterable[str]) -> None:
        if texts := (*self.examples.get(name, ()), *texts):
            self.examples[name] = texts

    def _rows_of(self, name: str) -> list[Text]:
        return [text for text, names in self.known.items() if name in names]

    def _rename(self, old: str, new: str) -> None:
        def renamed(name: str) -> str:
            return new if name == old else name

        if new in self.classes:
            descriptions = self.classes[new], self.classes.pop(old)
            self.classes[new] = " ".join(filter(None, descriptions))
        else:
            self.classes = {renamed(name): about for name, about in self.classes.items()}
        self.known = {
            text: tuple(dict.fromkeys(map(renamed, names))) for text, names in self.known.items()
        }
        self.current_names = {first: renamed(now) for first, now in self.current_names.items()}
        self._add_examples(new, self.examples.pop(old, ()))
        rows = (SplitRow(text, renamed(name), renamed(to)) for text, name, to in self.to_split)
        self.to_split = [row for row in dict.fromkeys(rows) if row.name != row.to]

    def _remove(self, name: str) -> None:
        """A row that had no other label is unlabelled again."""
        self.to_split = [row for row in self.to_split if name not in (row.name, row.to)]
        for text in self._rows_of(name):
            if rest := tuple(other for other in self.known[text] if other != name):
                self.known[text] = rest
            else:
                self._set(text, None)
        del self.classes[name]
        self.examples.pop(name, None)
        self.current_names = {old: now for old, now in self.current_names.items() if now != name}
