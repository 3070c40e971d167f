"""The paper's methods, which all fine-tune a network to say a phrase."""

import numpy as np

from autoseq._bert.network import Bert
from autoseq._engines.masked import MaskedEngine
from autoseq._engines.t5 import T5Engine
from autoseq._methods.course import Course
from autoseq._methods.holdout import hold_out
from autoseq._methods.job import Job
from autoseq._methods.lesson import PhraseLesson
from autoseq._methods.quick_tuning import MOST_CLASSES_TO_CHOOSE, PLANS
from autoseq._methods.record import describe, held_out
from autoseq._methods.searching import PAPER_MAPPINGS, Searched, search_plan, searched_mappings
from autoseq._methods.startup import Start, model_name, start
from autoseq._methods.validation import calibrating_weight, true_distribution
from autoseq._methods.variants import VARIANTS
from autoseq._model.blend import Blend
from autoseq._model.classifier import Classifier
from autoseq._model.engine import Engine
from autoseq._text.names import name_phrases
from autoseq._text.template import bare_template
from autoseq._training.student import Targets


def fit_prompted(job: Job) -> Classifier:
    settings, train, rows = job.settings, job.train, job.rows
    variant, paper = VARIANTS[settings.method], settings.preset == "paper"
    template = None if variant.has_blank else bare_template(len(train.fields.names))
    begun = start(job, model_name(settings), template)
    prompt = begun.prompt
    holdout = hold_out(rows.labels, len(train), job.seed, every_dev_row=paper)
    names = begun.phrases or name_phrases(prompt, train.classes)
    course = Course(settings, begun, prompt.tokens(rows.texts), holdout, [n.tokens for n in names])

    searches = begun.phrases is None and variant.phrase_tokens is not None
    most = _mappings_to_try(job) if searches else 1
    course.announce(PhraseLesson(course.student, rows, [list(map(prompt.target, names))]), most)
    searched = Searched([names], [])
    if searches:
        plan = search_plan(settings.preset, len(train.classes), variant.phrase_tokens or 1)
        searched = searched_mappings(job, begun, rows.texts_by_class(holdout.train), plan, most)
    targets = [list(map(prompt.target, mapping)) for mapping in searched.mappings]
    tuned = course.run(PhraseLesson(course.student, rows, targets), job.progress)

    weight = calibrating_weight(tuned.dev_scores, true_distribution(rows, holdout.dev))
    # Only the paper's batches keep the classes' shares. The others take the classes in turn.
    log_prior = np.log(np.bincount(train.labels) / len(train)) * (not paper)
    judged = held_out(job, holdout.dev, weight * tuned.dev_scores + log_prior)
    return Classifier(
        train.fields,
        train.classes,
        prompt,
        searched.mappings[tuned.mapping],
        _engine(begun, targets[tuned.mapping]),
        Blend(weight, np.zeros(len(names), np.float32), log_prior.astype(np.float32)),
        describe(job, begun, judged, tuned.dev_right, {"phrases": 1.0}, searched.candidates),
        judged,
    )


def _mappings_to_try(job: Job) -> int:
    if job.settings.without == "selection":
        return 1
    if job.settings.preset == "paper":
        return PAPER_MAPPINGS
    few = len(job.train.classes) <= MOST_CLASSES_TO_CHOOSE
    return PLANS[job.settings.preset].mappings if few else 1


def _engine(begun: Start, targets: Targets) -> Engine:
    if isinstance(begun.network, Bert):
        return MaskedEngine(begun.network, begun.prompt.vocabulary.mask, targets)
    return T5Engine(begun.network, targets)
