"""One fit: its rows and settings, checked against each other before any model loads."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from autoseq._core.errors import AutoSeqError, listing
from autoseq._core.extras import require
from autoseq._core.progress import Progress
from autoseq._data.examples import Examples, Label, Text
from autoseq._methods.settings import Settings, shares_by_class, texts_by_class
from autoseq._text.template import Template, parse_template

# Unlabelled rows that are enough to estimate the class shares.
POOL_ROWS = 1000
Value = TypeVar("Value")


@dataclass(frozen=True)
class Job:
    settings: Settings
    train: Examples
    dev: Examples | None
    progress: Progress
    template: Template | None
    phrases: list[str] | None
    descriptions: dict[int, str]
    class_shares: list[float] | None
    pool: Sequence[Text]
    started: float

    @property
    def seed(self) -> int:
        return int(self.settings.seed)

    @cached_property
    def rows(self) -> Examples:
        """The training rows, followed by any dev rows."""
        train, dev = self.train, self.dev
        if dev is None:
            return train
        return replace(
            train,
            texts=train.texts + dev.texts,
            labels=train.labels + dev.labels,
            numbers=train.row_numbers + dev.row_numbers,
            values=train.values and train.values + (dev.values or []),
        )


def plan_job(
    settings: Settings,
    train: Examples,
    dev: Examples | None,
    progress: Progress,
    pool: Sequence[Text] = (),
) -> Job:
    require("Fitting", None, "torch", "transformers")
    classes, template = train.classes, settings.template
    if train.span and (pool or settings.class_shares is not None):
        raise AutoSeqError("Regression has no class shares. Leave out the shares and the pool.")
    if pool and settings.class_shares is not None:
        raise AutoSeqError("Give the class shares or a pool to estimate them from, not both.")
    phrases = shares = None
    if settings.phrases is not None:
        phrases = _for_all(texts_by_class(settings.phrases, classes, "phrases"), classes, "phrases")
    if settings.class_shares is not None:
        shares = _for_all(shares_by_class(settings.class_shares, classes), classes, "class shares")
    return Job(
        settings,
        train,
        dev,
        progress,
        None if template is None else parse_template(template, train.fields.names),
        phrases,
        texts_by_class(settings.descriptions, classes, "descriptions"),
        shares,
        pool,
        time.monotonic(),
    )


def _for_all(given: Mapping[int, Value], classes: Sequence[Label], what: str) -> list[Value]:
    if missing := [name for place, name in enumerate(classes) if place not in given]:
        raise AutoSeqError(f"The {what} lack the classes {listing(missing)}. Add one for each.")
    return [given[place] for place in range(len(classes))]
