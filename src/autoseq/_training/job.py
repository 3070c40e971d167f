"""One fit: its rows and settings, checked against each other before any model loads."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from autoseq._backbones.runtime import runtime_for
from autoseq._backbones.text.template import Template, parse_template
from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._core.extras import require_extra
from autoseq._core.progress import Progress
from autoseq._data.class_names import class_finder
from autoseq._data.examples import Codebook, Examples, Label, Text
from autoseq._data.hints import Hints
from autoseq._data.sampling import sample
from autoseq._learning.recipe import Recipe
from autoseq._model.tasks import Task, task_of
from autoseq._tables.cells import folded
from autoseq._training.methods import METHODS
from autoseq._training.settings import Settings, shares_by_class, texts_by_class

SAMPLE_ROWS = 200
# A class's examples that are read. Each may be the shortened start of a long row.
MOST_EXAMPLES, COMPARED_CHARACTERS = 64, 500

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
    # Whether the classes came from a codebook, so that some may have no labelled row.
    has_codebook: bool
    # A codebook's sample texts, by class. They always train, and are never held out or counted.
    examples: dict[int, list[str]] = field(default_factory=dict)
    # Another source's answers to the labelled and the unlabelled rows.
    hints: Hints | None = None

    @property
    def seed(self) -> int:
        return int(self.settings.seed)

    @property
    def recipe(self) -> Recipe:
        return self.settings.recipe

    @cached_property
    def sample_texts(self) -> list[Text]:
        """Enough to tell the language by: labelled rows, and then unlabelled ones."""
        return [*sample(self.train.texts, SAMPLE_ROWS, 0), *self.pool][:SAMPLE_ROWS]

    @property
    def example_rows(self) -> tuple[list[Text], list[int]]:
        """The examples as rows of one text, and the class of each."""
        rows = [((text,), index) for index, texts in self.examples.items() for text in texts]
        return [text for text, _ in rows], [index for _, index in rows]

    @cached_property
    def task(self) -> Task:
        return task_of(self.train)

    @cached_property
    def rows(self) -> Examples:
        """The training rows, followed by any dev rows."""
        train, dev = self.train, self.dev
        if dev is None:
            return train
        return replace(
            train,
            texts=train.texts + dev.texts,
            targets=train.targets + dev.targets,
            numbers=train.row_numbers + dev.row_numbers,
        )


def plan_job(
    settings: Settings,
    train: Examples,
    dev: Examples | None,
    progress: Progress,
    pool: Sequence[Text] = (),
    codebook: Codebook | None = None,
) -> Job:
    _require_libraries(settings, len(train))
    classes, template = train.classes, settings.template
    if train.span and (pool or settings.class_shares is not None):
        raise AutoSeqError("Regression has no class shares. Leave out the shares and the pool.")
    if train.several_labels and settings.class_shares is not None:
        raise AutoSeqError(f"With several labels a row, leave {option('class_shares')} out.")
    _check_kind_of_task(settings, train, codebook)
    descriptions = texts_by_class(codebook.descriptions if codebook else None, classes, "codebook")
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
        None if template is None else parse_template(template, train.fields.text_names),
        phrases,
        descriptions | texts_by_class(settings.descriptions, classes, "descriptions"),
        shares,
        sample(_unlabelled(pool, train, dev), settings.most_pool_rows, int(settings.seed)),
        time.monotonic(),
        has_codebook=codebook is not None,
        examples=_examples(codebook, train, dev) if codebook and codebook.examples else {},
    )


def _require_libraries(settings: Settings, rows: int) -> None:
    """Those that the settings alone call for. A checkpoint may turn out to need PyTorch too."""
    if not METHODS[settings.method].frozen:
        require_extra(f"The method {settings.method!r}", "train")
    if settings.search_model:
        require_extra(option("search_model"), "train")
    if settings.preset == "thorough" and rows >= settings.recipe.tuning_rows:
        require_extra(f"{option('preset', 'thorough')}, which tunes a network,", "train")
    runtime_for(settings.device)


def _examples(codebook: Codebook, train: Examples, dev: Examples | None) -> dict[int, list[str]]:
    """Leave out any that is also a labelled row, which it would give away when that is held out."""

    def opening(text: str) -> str:
        return folded(text)[:COMPARED_CHARACTERS]

    labelled = {opening(" ".join(text)) for text in (*train.texts, *(dev.texts if dev else ()))}
    find, examples = class_finder(train.classes), {}
    for name, texts in codebook.examples.items():
        kept = [text for text in dict.fromkeys(texts) if opening(text) not in labelled]
        if kept and (index := find(name)) is not None:
            examples[index] = sample(kept, MOST_EXAMPLES, 0)
    return examples


def _unlabelled(pool: Sequence[Text], train: Examples, dev: Examples | None) -> list[Text]:
    """Drop repeats and labelled texts, which would tilt the class shares and teach nothing."""
    labelled = {*train.texts, *(dev.texts if dev else ())}
    return [text for text in dict.fromkeys(pool) if text not in labelled]


def _check_kind_of_task(settings: Settings, train: Examples, codebook: Codebook | None) -> None:
    if METHODS[settings.method].frozen:
        return
    if codebook or train.several_labels:
        what = "start from a codebook" if codebook else "give a row several labels"
        raise AutoSeqError(
            f"The method {settings.method!r} is trained to say each row's one phrase, so it cannot "
            f"{what}. Use the method 'auto' or 'encoder'."
        )


def _for_all(given: Mapping[int, Value], classes: Sequence[Label], what: str) -> list[Value]:
    if missing := [name for place, name in enumerate(classes) if place not in given]:
        raise AutoSeqError(f"The {what} lack the classes {listing(missing)}. Add one for each.")
    return [given[place] for place in range(len(classes))]
