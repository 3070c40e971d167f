"""From the labels as they stand to a fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from autoseq._core.errors import AutoSeqError, option, warn
from autoseq._core.progress import Progress
from autoseq._data.examples import Codebook, Examples, multi_label_examples, sorted_classes
from autoseq._training.auto.classes import names_mean_something
from autoseq._training.job import Job, plan_job
from autoseq._training.settings import Settings
from autoseq._web.label.labels import Labels
from autoseq._web.label.sample import Sample
from autoseq._web.label.table import LabelTable
from autoseq._workflows.fit import plan_with_rows

# A class with fewer rows than this is still known mostly by its name.
FEW_ROWS = 4

Value = TypeVar("Value")


def job_from(table: LabelTable, labels: Labels, settings: Settings) -> Job:
    """For the model in the loop. It may have too few classes to learn from."""
    unlabelled = (text for text in table.rows if text not in labels.known)
    pool = list(islice(unlabelled, settings.most_pool_rows))

    def plan(train: Examples, codebook: Codebook | None, settings: Settings) -> Job:
        job = plan_job(settings, train, None, Progress(), pool, codebook)
        return replace(job, hints=table.hints)

    return _job(table, labels, settings, plan)


def final_job(table: LabelTable, labels: Labels, settings: Settings, progress: Progress) -> Job:
    """For a fill, with the pool and the dev rows that `fit` would take."""
    if not can_learn(job_from(table, labels, settings)):
        raise AutoSeqError("The model needs at least two classes. Label a few rows of each.")
    job = _job(table, labels, settings, partial(plan_with_rows, table.tables, progress=progress))
    for name in ("phrases", "class_shares"):
        if getattr(table, name) and not getattr(job, name):
            warn(f"Left {option(name)} out, since it does not cover the classes that you added.")
    return job


def can_learn(job: Job) -> bool:
    return len(job.train.classes) >= 2


def _job(
    table: LabelTable,
    labels: Labels,
    settings: Settings,
    plan: Callable[[Examples, Codebook | None, Settings], Job],
) -> Job:
    def planned(names: Sequence[str], from_codebook: bool) -> Job:
        train = _examples(table, labels, names)
        described = {table.label_called(n): labels.classes[n] for n in names if labels.classes[n]}
        examples = {
            table.label_called(n): [*labels.examples[n]] for n in names if n in labels.examples
        }
        codebook = Codebook(train.classes, described, examples) if from_codebook else None
        current = replace(
            settings,
            descriptions=None if codebook else described or None,
            phrases=_for_current_classes(table.phrases, labels, names, lambda texts: texts[0]),
            class_shares=_for_current_classes(table.class_shares, labels, names, sum),
        )
        return plan(train, codebook, current)

    sizes, taught = labels.sizes(), labels.taught(table)
    used = [name for name in taught if sizes[name]]
    has_empty_classes = len(used) < len(taught)
    # Descriptions that were typed in the page are sentences, as a codebook's are.
    is_described = not set(labels.classes.values()) <= {"", *table.descriptions.values()}
    job = planned(taught, has_empty_classes or is_described or bool(table.codebook))
    if has_empty_classes and not names_mean_something(job):
        return planned(used, from_codebook=False)
    return job


def _for_current_classes(
    setting: dict[str, Value],
    labels: Labels,
    names: Sequence[str],
    merged: Callable[[list[Value]], Value],
) -> dict[str, Value] | None:
    """A setting that needs a value for every class. None once a class has none."""
    values = {
        name: [value for first, value in setting.items() if labels.current_names.get(first) == name]
        for name in names
    }
    if len(names) < 2 or not all(values.values()):
        return None
    return {name: merged(found) for name, found in values.items()}


def _examples(table: LabelTable, labels: Labels, names: Sequence[str]) -> Examples:
    classes = sorted_classes([table.label_called(name) for name in names])
    places = {name: classes.index(table.label_called(name)) for name in names}
    texts, fields = list(labels.known), table.given.fields
    sets = [[places[name] for name in given] for given in labels.known.values()]
    if table.multi_label:
        examples = multi_label_examples(fields, texts, classes, sets)
    else:
        examples = Examples(fields, texts, classes, [label for (label,) in sets])
    selections, checks = Sample.of(table, labels).provenance(table, texts)
    numbers = [table.rows[text].number for text in texts]
    return replace(examples, numbers=numbers, selections=selections, checks=checks)
