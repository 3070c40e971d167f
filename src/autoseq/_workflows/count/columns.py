"""What is counted: the classes, once some are rolled up and others are left out of the base."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._data.class_names import class_finder
from autoseq._data.examples import MAX_CLASSES, Label
from autoseq._tables.cells import as_text, folded
from autoseq._workflows.other import as_class


@dataclass(frozen=True)
class Columns:
    """One for each of `names`, one for rows that fit no class, and one for rows left out."""

    # The model's classes, followed by any that only people gave.
    classes: list[Label]
    names: list[Label]
    # The column of each of the `classes`.
    of_class: list[int]
    one_label: bool

    @classmethod
    def of(
        cls,
        known: Sequence[Label],
        given: Iterable[Any],
        one_label: bool,
        rollup: str | None,
        exclude: Sequence[Label],
    ) -> "Columns":
        find, new = class_finder(known), dict[str, Label]()
        for label in dict.fromkeys(given):
            if find(label) is None:
                new.setdefault(folded(label), as_class(label, known))
        if len(new) > MAX_CLASSES:
            raise AutoSeqError(
                f"The table has {len(new):,} different labels that are not the model's classes. "
                f"Name the right column with {option('label')}."
            )
        classes = [*known, *sorted(new.values(), key=as_text)]
        parents = _parents(classes, rollup)
        excluded = set(map(folded, exclude))
        if unknown := [n for n in exclude if folded(n) not in map(folded, [*classes, *parents])]:
            raise AutoSeqError(
                f"{option('exclude')} names {listing(unknown)}, which no row or class has. The "
                f"classes are {listing(dict.fromkeys(parents), 20)}."
            )
        is_kept = [
            excluded.isdisjoint(map(folded, pair)) for pair in zip(classes, parents, strict=True)
        ]
        names = list(dict.fromkeys(p for p, kept in zip(parents, is_kept, strict=True) if kept))
        if not names:
            raise AutoSeqError(f"{option('exclude')} leaves no class to count. Exclude fewer.")
        of_class = [
            names.index(parent) if kept else len(names) + 1
            for parent, kept in zip(parents, is_kept, strict=True)
        ]
        return cls(classes, names, of_class, one_label)

    @property
    def no_class(self) -> int:
        return len(self.names)

    @property
    def width(self) -> int:
        return len(self.names) + 2

    @property
    def excluded(self) -> list[Label]:
        pairs = zip(self.classes, self.of_class, strict=True)
        return [name for name, column in pairs if column > self.no_class]

    def column_of(self, label: Any) -> int:
        index = self._find(label)
        assert index is not None
        return self.of_class[index]

    def from_labels(self, labels: Sequence[Any]) -> np.ndarray:
        """[columns]: true for those of a row with these labels."""
        found = np.zeros(self.width, dtype=bool)
        found[list(map(self.column_of, labels))] = True
        found[-1] &= not found[:-1].any()
        return found

    def from_classes(self, values: np.ndarray) -> np.ndarray:
        """[..., columns], from probabilities or ticks for the first few `classes`.

        With several labels, a row is left out if it has an excluded class and no other.
        """
        joining = np.eye(self.width)[self.of_class[: values.shape[-1]]]
        if self.one_label:
            return values @ joining
        absent = np.exp(np.log(np.maximum(1 - values.astype(float), 1e-300)) @ joining)
        present = 1 - absent
        present[..., -1] *= absent[..., :-1].prod(-1)
        return present.round(12)

    @cached_property
    def _find(self) -> Any:
        return class_finder(self.classes)


def _parents(classes: list[Label], separator: str | None) -> list[Label]:
    if separator is None:
        return classes
    if not separator or not any(separator in as_text(name) for name in classes):
        raise AutoSeqError(
            f"{option('rollup')} needs the mark between a topic and its subtopic, as the '>' in "
            f"'Cards > Lost'. No class has {separator!r}: they are {listing(classes)}."
        )
    parents = [as_text(name).partition(separator)[0].strip() or name for name in classes]
    spellings = {folded(parent): parent for parent in reversed(parents)}
    return [spellings[folded(parent)] for parent in parents]
