"""Labelled texts, checked and ready to learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from autoseq._core.errors import AutoSeqError, counted, listing

MAX_CLASSES = 1000
MAX_ROWS = 500_000

Label = str | int | float | bool
Text = tuple[str, ...]
POLES: list[Label] = ["low", "high"]


@dataclass(frozen=True)
class Fields:
    """The names of a row's texts. They are made up where the caller gave bare strings."""

    names: tuple[str, ...]
    given: bool = True
    # The column that held the labels, where they came from a table.
    label: str | None = None
    # Whether the fields are parts of one text, and not a pair.
    joined: bool = False

    @property
    def text_names(self) -> tuple[str, ...]:
        """The names of the texts that a model gets. Joined fields make one text."""
        return ("text",) if self.joined else self.names

    def text_of(self, values: Sequence[str]) -> Text | None:
        """A row's fields as a model gets them. None if one is blank or, when joined, all are."""
        filled = [value for value in values if value.strip()]
        if self.joined:
            return ("\n".join(filled),) if filled else None
        return tuple(values) if len(filled) == len(values) else None

    @classmethod
    def unnamed(cls, count: int) -> "Fields":
        names = ("text",) if count == 1 else tuple(f"text{n + 1}" for n in range(count))
        return cls(names, given=False)


@dataclass(frozen=True)
class Span:
    """The range of a regression's targets. A value is a mixture of its two poles."""

    low: float
    high: float

    def high_share(self, value: float) -> float:
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low)))


@dataclass(frozen=True)
class Codebook:
    """Classes that are known before any row is labelled."""

    classes: list[Label]
    descriptions: dict[Label, str]
    # Sample texts. They start a model off, and are never the user's labels.
    examples: dict[Label, list[str]] = field(default_factory=dict)


class Selection(StrEnum):
    """How a row came to be labelled, which decides whether it can stand for the other rows."""

    # The user labelled it before any model had answered it.
    GIVEN = "given"
    # The labelling page picked it, or the user chose to review its guess.
    PICKED = "picked"
    # We drew it at random.
    RANDOM = "random"


class Check(NamedTuple):
    """A row that we drew at random for the user to answer."""

    text: Text
    # Rows that were drawn together share this.
    draw: str
    # Its place in that draw, from 0.
    order: int
    # Its chance of being in that draw.
    chance: float
    # Its index among the examples. None if the user has not answered it.
    example: int | None


@dataclass(frozen=True)
class Examples:
    fields: Fields
    texts: list[Text]
    classes: list[Label]
    # Each is an index in `classes`, a tuple of them if `several_labels`, or a number in `span`.
    targets: list[Any]
    # Row numbers in the user's table, where there was one.
    numbers: list[int] | None = None
    # For regression, whose classes are the POLES.
    span: Span | None = None
    several_labels: bool = False
    # One for each row. None if every row was given.
    selections: list[Selection] | None = None
    # Every row of the table that we drew at random, answered or not.
    checks: Sequence[Check] = ()

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def labels(self) -> list[int]:
        """The class that each row is grouped under, as when folds are stratified.

        A number goes under the nearer pole. Rows with several labels all form one group.
        """
        if self.high_shares is not None:
            return [int(share >= 0.5) for share in self.high_shares]
        return [0] * len(self) if self.several_labels else self.targets

    @property
    def row_numbers(self) -> list[int]:
        return self.numbers or list(range(len(self)))

    @cached_property
    def high_shares(self) -> list[float] | None:
        return list(map(self.span.high_share, self.targets)) if self.span else None

    def texts_by_class(self, rows: Sequence[int] | None = None) -> list[list[Text]]:
        groups: list[list[Text]] = [[] for _ in self.classes]
        for row in range(len(self)) if rows is None else rows:
            groups[self.labels[row]].append(self.texts[row])
        return groups


def sorted_classes(labels: list[Label]) -> list[Label]:
    _check_label_types(labels)
    classes = sorted(set(labels))
    if len(classes) > MAX_CLASSES:
        raise AutoSeqError(
            f"There are {len(classes):,} different labels, and the limit is {MAX_CLASSES:,} "
            "classes. Check that the label column is the right one."
        )
    return classes


def check_learnable(rows: int, classes: list[Label]) -> None:
    if not rows or not classes:
        raise AutoSeqError("There are no rows with both a text and a label. Label a few a class.")
    if len(classes) == 1:
        raise AutoSeqError(
            f"Every row has the label {classes[0]!r}, so there is only one class. "
            "Add rows of at least one other class."
        )


def known_examples(
    fields: Fields, texts: list[Text], labels: list[Label], classes: list[Label]
) -> Examples:
    """Rows for checking a classifier, whose labels must be among its `classes`."""
    indices = {label: index for index, label in enumerate(classes)}
    if unknown := [label for label in labels if label not in indices]:
        raise AutoSeqError(
            f"{counted(len(unknown), 'row')} with a label that no training row has: "
            f"{listing(dict.fromkeys(unknown))}. The classes are {listing(classes)}."
        )
    return Examples(fields, texts, classes, [indices[label] for label in labels])


def rated_examples(
    fields: Fields, texts: list[Text], values: list[float], span: Span | None = None
) -> Examples:
    """Rows for regression. Those that check a regressor take its `span`."""
    check_row_count(len(texts))
    if span is None:
        if len(set(values)) < 2:
            raise AutoSeqError("Regression needs rows with at least two different values.")
        span = Span(min(values), max(values))
    return Examples(fields, texts, POLES, values, span=span)


def check_row_count(rows: int) -> None:
    if rows > MAX_ROWS:
        raise AutoSeqError(f"There are over {MAX_ROWS:,} labelled rows, the limit. Use a sample.")


def _check_label_types(labels: list[Label]) -> None:
    if fractions := [label for label in labels if isinstance(label, float) and label % 1]:
        raise AutoSeqError(
            f"The labels are continuous ({listing(fractions, 3)}), which calls for a regressor. "
            "Use AutoSeqRegressor, or group them into named classes."
        )
    kinds = {float if type(label) is int else type(label): label for label in labels}
    if len(kinds) > 1:
        raise AutoSeqError(
            f"The labels mix types, as in {listing(kinds.values())}. "
            "Make them all strings, all integers or all booleans."
        )


def multi_label_examples(
    fields: Fields, texts: list[Text], classes: list[Label], label_sets: Iterable[Iterable[int]]
) -> Examples:
    sets = [tuple(sorted(set(labels))) for labels in label_sets]
    return Examples(fields, texts, classes, sets, several_labels=True)
