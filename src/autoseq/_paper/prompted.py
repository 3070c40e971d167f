"""The paper's methods, which all fine-tune a network to say a phrase."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autoseq._backbones.bert.masked import MaskedBackbone
from autoseq._backbones.bert.network import Bert
from autoseq._backbones.t5.backbone import T5Backbone
from autoseq._core.deferred import Deferred
from autoseq._data.examples import Text
from autoseq._data.files import sample
from autoseq._job.job import Job
from autoseq._job.record import held_out, summarise
from autoseq._model.backbone import Backbone
from autoseq._model.heads import PhraseHead
from autoseq._model.model import Model, Source
from autoseq._model.pruning import SMALL_TREE
from autoseq._paper.course import Course
from autoseq._paper.holdout import hold_out
from autoseq._paper.lesson import PhraseLesson
from autoseq._paper.quick_tuning import MOST_CLASSES_TO_CHOOSE, PLANS
from autoseq._paper.search.candidates import candidate_records
from autoseq._paper.searching import PAPER_MAPPINGS, Searched, search_plan, searched_mappings
from autoseq._paper.startup import Start, model_name, start
from autoseq._paper.validation import calibrating_weight, true_distribution
from autoseq._paper.variants import VARIANTS
from autoseq._text.names import name_phrases
from autoseq._text.prompt import Phrase
from autoseq._text.template import bare_template

TIMED_ROWS = 16


def fit(job: Job) -> Model:
    settings, train, rows = job.settings, job.train, job.rows
    variant, paper = VARIANTS[settings.method], settings.preset == "paper"
    template = None if variant.has_blank else bare_template(len(train.fields.text_names))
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
    log_prior = np.zeros(len(names)) if paper else np.log(np.bincount(train.labels) / len(train))
    held = held_out(job, holdout.dev, weight * tuned.dev_scores + log_prior)
    phrases, name = (
        searched.mappings[tuned.mapping],
        "roberta" if settings.method == "pet" else "t5",
    )
    sources = {name: Source(begun.name, begun.revision)}
    summary = summarise(
        job,
        sources,
        job.task,
        held,
        right=tuned.dev_right,
        parts={"phrases": 1.0},
        phrases=[phrase.text for phrase in phrases],
        length_limit=f"{prompt.max_tokens} tokens",
        candidates=candidate_records(searched.candidates),
    )
    pruned = sum(map(len, targets[tuned.mapping])) >= SMALL_TREE
    model = Model(
        fields=train.fields,
        task=job.task,
        backbones={name: Deferred.of(_backbone(begun, phrases))},
        sources=sources,
        heads={},
        log_prior=log_prior.astype(np.float32),
        summary=summary,
        held_out=held,
        phrase_head=PhraseHead(name, weight, np.zeros(len(names), np.float32), pruned),
    )
    speed = _rows_per_second(model, sample(rows.texts, TIMED_ROWS, job.seed))
    return replace(model, rows_per_second=speed)


def _mappings_to_try(job: Job) -> int:
    if job.settings.without == "selection":
        return 1
    if job.settings.preset == "paper":
        return PAPER_MAPPINGS
    few = len(job.train.classes) <= MOST_CLASSES_TO_CHOOSE
    return PLANS[job.settings.preset].mappings if few else 1


def _backbone(begun: Start, phrases: list[Phrase]) -> Backbone:
    if isinstance(begun.network, Bert):
        return MaskedBackbone(begun.network, begun.prompt, phrases)
    return T5Backbone(begun.network, begun.prompt, phrases)


def _rows_per_second(model: Model, texts: Sequence[Text]) -> float:
    started = time.perf_counter()
    model.predict_quietly(texts)
    return len(texts) / (time.perf_counter() - started)
