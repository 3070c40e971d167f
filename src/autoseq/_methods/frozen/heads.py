"""Which heads a model gets, and what each counts for before the labels have spoken."""

from dataclasses import dataclass

import numpy as np

from autoseq._core.progress import ignore
from autoseq._job.job import Job
from autoseq._learning.evidence import Evidence, zero_shot
from autoseq._methods.frozen.classes import (
    MANY_CLASSES,
    class_sizes,
    meanings,
    names_mean_something,
    wants_zero_shot,
)
from autoseq._methods.frozen.plan import Plan
from autoseq._methods.frozen.reading import RowFeatures
from autoseq._model.tasks import SingleLabel

PRIORS = {"encoder": 0.6, "decoder": 1.0, "sentence": 1.0}
# Of the heads that need no labels: with none, and at the least.
ZERO_SHOT_PRIORS = {"phrases": (1.5, 0.3), "names": (1.0, 0.3)}
# With this many rows a class, those heads have lost half their weight.
ROWS_FOR_HALF = 2


@dataclass(frozen=True)
class PlannedHead:
    backbone: str
    feature: str
    evidence: Evidence


def planned_heads(
    job: Job, plan: Plan, labelled: RowFeatures, pool: RowFeatures
) -> dict[str, PlannedHead]:
    heads, classes = {}, len(job.train.classes)

    def fixed(name: str, key: tuple[str, str], weight: np.ndarray) -> PlannedHead:
        most, least = ZERO_SHOT_PRIORS[name]
        prior = max(least, most * ROWS_FOR_HALF / (ROWS_FOR_HALF + class_sizes(job).mean()))
        head = zero_shot(weight, np.vstack([labelled[key], pool[key]]))
        return PlannedHead(*key, Evidence(labelled[key], pool[key], float(prior), fixed=head))

    # With few classes T5 makes full use of the names, and a sentence head gains nothing from them.
    is_anchored = classes >= MANY_CLASSES and isinstance(job.task, SingleLabel)
    for key in labelled:
        backbone, feature = key
        if feature == "phrases":
            heads[feature] = fixed(feature, key, np.eye(classes, dtype=np.float32))
            continue
        anchors = None
        if feature == "sentence" and is_anchored and names_mean_something(job):
            anchors = _class_vectors(job, plan, backbone)
        evidence = Evidence(labelled[key], pool[key], PRIORS[feature], anchors)
        heads[backbone if feature == "sentence" else feature] = PlannedHead(*key, evidence)

    # The multilingual encoder learns less from each label, so the names go on helping it.
    lead = plan.sentence_readers[0]
    if wants_zero_shot(job) or (lead == "multilingual" and names_mean_something(job)):
        heads["names"] = fixed("names", (lead, "sentence"), _class_vectors(job, plan, lead))
    return heads


def _class_vectors(job: Job, plan: Plan, backbone: str) -> np.ndarray:
    texts = [(meaning,) for meaning in meanings(job)]
    return plan.readers[backbone].backbone.read(texts, ignore)["sentence"]
