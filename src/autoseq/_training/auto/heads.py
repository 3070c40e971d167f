"""Which heads a model gets, and the weight of each before any row is held out."""

from dataclasses import dataclass

import numpy as np

from autoseq._backbones.reader import Role
from autoseq._core.progress import ignore
from autoseq._learning.evidence import Evidence, zero_shot
from autoseq._model.backbone import unit_length
from autoseq._training.auto.classes import (
    class_sizes,
    meanings,
    names_mean_something,
    wants_zero_shot,
)
from autoseq._training.auto.plan import Plan, RowFeatures
from autoseq._training.job import Job


@dataclass(frozen=True)
class PlannedHead:
    backbone: str
    feature: str
    evidence: Evidence


def planned_heads(
    job: Job, plan: Plan, labelled: RowFeatures, pool: RowFeatures
) -> dict[str, PlannedHead]:
    """Return a head for each feature that has a prior, and any that score the class names."""
    heads, classes, recipe = dict[str, PlannedHead](), len(job.train.classes), job.recipe

    def fixed(key: tuple[str, str], weight: np.ndarray) -> PlannedHead:
        head = zero_shot(weight, np.vstack([labelled[key], pool[key]]))
        evidence = Evidence(labelled[key], pool[key], _zero_shot_prior(job), fixed=head)
        return PlannedHead(*key, evidence)

    scale = recipe.multi_label_prior_scale if job.task.several_labels else 1
    has_many_classes = classes >= recipe.names_as_rows_classes
    names_are_rows = (
        (has_many_classes or bool(job.examples))
        and job.task.one_label
        and names_mean_something(job)
    )
    for key in labelled:
        backbone, feature = key
        reader = plan.readers[backbone]
        if reader.role is Role.PROMPTED and feature == "phrases":
            heads[feature] = fixed(key, np.eye(classes, dtype=np.float32))
            continue
        if feature not in reader.priors:
            continue
        is_sentence = reader.role is Role.SENTENCE_ENCODER and feature == "sentence"
        anchors = _class_vectors(job, plan, backbone) if is_sentence and names_are_rows else None
        prior, examples = scale * reader.priors[feature], _examples(job, plan, key, anchors)
        evidence = Evidence(labelled[key], pool[key], prior, anchors, examples=examples)
        name = backbone if is_sentence else feature
        heads[f"{backbone} {feature}" if name in heads else name] = PlannedHead(*key, evidence)

    # The multilingual encoder learns less from each label, so the names go on helping it.
    lead = plan.lead
    if wants_zero_shot(job) or (plan.readers[lead].multilingual and names_mean_something(job)):
        heads["names"] = fixed((lead, "sentence"), _with_examples(job, plan, lead))
    return heads


def _zero_shot_prior(job: Job) -> float:
    sizes, recipe = class_sizes(job), job.recipe
    most = recipe.zero_shot_prior * max(1, np.log(len(sizes)) / np.log(recipe.zero_shot_classes))
    left = recipe.zero_shot_half_life / (recipe.zero_shot_half_life + sizes.mean())
    return float(max(recipe.least_zero_shot_prior, most * left))


def _class_vectors(job: Job, plan: Plan, backbone: str) -> np.ndarray:
    texts = [(meaning,) for meaning in meanings(job)]
    return plan.readers[backbone].backbone.read(texts, ignore)["sentence"]


def _with_examples(job: Job, plan: Plan, backbone: str) -> np.ndarray:
    """Return each class's vector, moved towards its examples. Its name counts as one of them."""
    vectors = _class_vectors(job, plan, backbone)
    if not job.examples:
        return vectors
    texts, classes = job.example_rows
    examples = plan.readers[backbone].backbone.read(texts, ignore)["sentence"]
    centre = np.vstack([vectors, examples]).mean(0)
    vectors = vectors - centre
    np.add.at(vectors, classes, examples - centre)
    return unit_length(vectors)


def _examples(
    job: Job, plan: Plan, key: tuple[str, str], anchors: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the examples' features and targets, if this head can learn from them.

    An example names one class, and so says nothing of a row's other labels. It is one text, which
    cannot fill a prompt for a pair. And a head must not learn some classes while it lacks others.
    """
    (texts, classes), reader = job.example_rows, plan.readers[key[0]]
    targets = np.eye(len(job.train.classes))[classes]
    is_pair = len(job.train.fields.text_names) > 1
    if not texts or not job.task.one_label or (is_pair and reader.role is Role.PROMPTED):
        return None
    if anchors is None and not (class_sizes(job) + targets.sum(0)).all():
        return None
    return reader.backbone.read(texts, ignore)[key[1]], targets
