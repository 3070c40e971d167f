"""One fit: its rows and settings, checked against each other before any model loads."""

import time
from dataclasses import dataclass

from autoseq._core.errors import AutoSeqError, listing
from autoseq._core.progress import Progress
from autoseq._data.examples import Examples
from autoseq._methods.settings import Settings, texts_by_class
from autoseq._text.template import Template, parse_template


@dataclass(frozen=True)
class Job:
    settings: Settings
    train: Examples
    dev: Examples | None
    progress: Progress
    template: Template | None
    phrases: list[str] | None
    descriptions: dict[int, str]
    started: float

    @property
    def seed(self) -> int:
        return int(self.settings.seed)


def plan_job(settings: Settings, train: Examples, dev: Examples | None, progress: Progress) -> Job:
    classes = train.classes
    phrases = None
    if settings.phrases is not None:
        given = texts_by_class(settings.phrases, classes, "phrases")
        if missing := [name for place, name in enumerate(classes) if place not in given]:
            raise AutoSeqError(
                f"The phrases lack the classes {listing(missing)}. Add one for each."
            )
        phrases = [given[place] for place in range(len(classes))]
    template = settings.template
    return Job(
        settings,
        train,
        dev,
        progress,
        None if template is None else parse_template(template, train.fields.names),
        phrases,
        texts_by_class(settings.descriptions, classes, "descriptions"),
        time.monotonic(),
    )
