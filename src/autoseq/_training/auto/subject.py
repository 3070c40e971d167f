"""The sentence encoder that groups texts by subject, for `discover` and for its codebooks."""

from collections.abc import Sequence
from functools import cache
from os import PathLike, fspath

import numpy as np

from autoseq._backbones.graphs.checkpoint import load_tokenizer
from autoseq._backbones.reader import Reader
from autoseq._backbones.sentence import published
from autoseq._backbones.text.language import foreign_share
from autoseq._core.hub import opening
from autoseq._core.progress import Progress, ignore
from autoseq._data.examples import Text
from autoseq._learning.recipe import RECIPE
from autoseq._model.backbone import unit_length
from autoseq._training.auto.classes import class_sizes, meanings
from autoseq._training.auto.plan import Plan
from autoseq._training.job import SAMPLE_ROWS, Job

# It groups texts as well as the MiniLM with twelve layers, in half the time.
ENGLISH_MODEL = published.MINI_LM_6
MULTILINGUAL_MODEL = published.MULTILINGUAL


def subject_reader(
    texts: Sequence[Text],
    name: str | PathLike[str] | None,
    device: str | None,
    progress: Progress,
) -> Reader:
    """Return the encoder called `name`, or else one for the texts' language."""
    is_multilingual = False
    if name is None:
        # The English encoder would make one group of each other language.
        foreign = share_not_in_english(texts[:SAMPLE_ROWS], ENGLISH_MODEL)
        is_multilingual = foreign >= RECIPE.multilingual_joins
        name = MULTILINGUAL_MODEL if is_multilingual else ENGLISH_MODEL
    with progress.stage(f"Loading {name}"):
        return published.sentence_reader(fspath(name), device, is_multilingual)


def subject_plan(job: Job) -> Plan | None:
    """Return a plan with that encoder alone, if it already tells a codebook's examples apart.

    Such classes differ in subject, and with few labels the slower networks only blur them.
    """
    sizes = np.array([len(job.examples.get(c, ())) for c in range(len(job.train.classes))])
    is_asked_for_more = job.settings.model or job.phrases or job.template
    if (
        is_asked_for_more
        or not job.examples
        or not job.task.one_label
        or class_sizes(job).min() >= job.recipe.zero_shot_rows
        or sizes.sum() < job.recipe.least_examples
        or (sizes >= job.recipe.least_examples_a_class).mean()
        < job.recipe.least_classes_with_examples
    ):
        return None
    settings, (texts, classes) = job.settings, job.example_rows
    reader = subject_reader(
        job.sample_texts, settings.sentence_model, settings.device, job.progress
    )
    vectors = reader.backbone.read(texts, ignore)["sentence"]
    if _agreement(vectors, np.array(classes)) < job.recipe.examples_agreement:
        return None
    return Plan({"multilingual" if reader.multilingual else "sentence": reader}, meanings(job), [])


def share_not_in_english(texts: Sequence[Text], checkpoint: str) -> float:
    """Judged by an English encoder's vocabulary. No weights are loaded."""
    with opening(checkpoint):
        tokenizer = load_tokenizer(checkpoint)
    tokenizer.no_padding()

    @cache
    def knows(word: str) -> bool:
        return len(tokenizer.encode(word, add_special_tokens=False).ids) == 1

    return foreign_share([" ".join(text) for text in texts], knows)


def _agreement(vectors: np.ndarray, classes: np.ndarray) -> float:
    """How often a row is nearest to its class's other rows: 0 by chance, and 1 for always."""
    classes, rows = np.unique(classes, return_inverse=True)[1], np.arange(len(classes))
    vectors = unit_length(vectors - vectors.mean(0))
    sums = np.eye(classes.max() + 1)[classes].T @ vectors
    similarity = vectors @ unit_length(sums).T
    similarity[rows, classes] = (vectors * unit_length(sums[classes] - vectors)).sum(1)
    chance = 1 / len(sums)
    return float(((similarity.argmax(1) == classes).mean() - chance) / (1 - chance))
