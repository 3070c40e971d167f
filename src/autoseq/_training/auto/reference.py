"""What a model keeps of its rows, to tell which texts are novel and which kinds of row are new."""

import numpy as np

from autoseq._model.backbone import unit_length
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.reference import Reference
from autoseq._training.auto.classes import class_sizes
from autoseq._training.auto.lesson import Lesson
from autoseq._training.auto.rows import ReadRows
from autoseq._training.job import Job
from autoseq._trust.new_kinds import calibrated, find_new_kinds

MOST_POOL_ROWS = 1000


def novelty_detector(job: Job, read: ReadRows, lesson: Lesson) -> NoveltyDetector | None:
    training, folds = read.training_vectors, lesson.folds
    if job.task.has_classes and job.has_codebook and not class_sizes(job).all():
        return None  # every text of a class with no rows would be novel
    rows = len(training.pieces.cut_short)
    has_held_out_logits = len(training.vectors) == rows and folds.validation == folds.train
    has_many_classes = len(job.train.classes) >= job.recipe.novelty_logit_classes
    if not (has_held_out_logits and job.task.one_label and has_many_classes):
        return training.novelty()
    name = training.backbone
    return training.novelty((name, lesson.ensemble.held_out_parts[name][:rows]))


def reference(job: Job, read: ReadRows, pool_logits: np.ndarray) -> Reference | None:
    """Pairs and numbers have no kinds of row."""
    if not job.task.has_classes or len(job.train.fields.text_names) > 1:
        return None
    lead, labelled = read.plan.lead, read.training_vectors.groups
    pool = unit_length(read.pool[lead, "sentence"][:MOST_POOL_ROWS])
    guesses = pool_logits[:MOST_POOL_ROWS].argmax(1)
    # A kind that the labels miss is left out, so that it is still new when it comes again.
    is_covered = class_sizes(job).min() >= job.recipe.rows_to_compare
    labels_alone = Reference.of(lead, labelled, pool[:0], guesses[:0]) if is_covered else None
    if labels_alone and (kinds := find_new_kinds(labels_alone, pool, labelled.vectors)):
        is_known = kinds.of(pool) < 0
        pool, guesses = pool[is_known], guesses[is_known]
    found = Reference.of(lead, labelled, pool, guesses)
    return found and calibrated(found, np.vstack([pool, labelled.vectors]))
