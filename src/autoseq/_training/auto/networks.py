"""`auto`: heads on a frozen sentence encoder and, wherever it helps, on a frozen Flan-T5."""

from dataclasses import replace
from os import fspath
from typing import Any

from autoseq._backbones.t5.published import PublishedT5
from autoseq._backbones.t5.tree import Tree
from autoseq._backbones.text.checks import checked_phrases
from autoseq._backbones.text.instruction import open_question, options_fit, with_options
from autoseq._backbones.text.names import described_phrases, is_meaningful, name_phrases
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._model.backbone import IMPAIRED
from autoseq._model.model import Model
from autoseq._training.auto.classes import names_mean_something, wants_zero_shot
from autoseq._training.auto.fit import fit_frozen
from autoseq._training.auto.plan import Plan
from autoseq._training.auto.sentences import comparing_pairs, sentence_plan
from autoseq._training.auto.subject import subject_plan
from autoseq._training.job import Job

MODEL = "google/flan-t5-base"
# With more decoder nodes than this, scoring every phrase costs more than reading the text.
MOST_SCORED_NODES = 96


def fit(job: Job) -> Model:
    return fit_frozen(job, plan(job))


def t5_checkpoint(job: Job) -> str:
    return fspath(job.settings.model or MODEL)


def plan(job: Job, searches: bool = True) -> Plan:
    """Without `searches`, classes whose names are only codes get no search for phrases."""
    if by_subject := subject_plan(job):
        return by_subject
    t5 = PublishedT5(t5_checkpoint(job), job.settings.device)
    question = _question(job, t5)
    phrases = _phrases(job, question)
    base = sentence_plan(job)
    if not _t5_helps(job, question, phrases):
        return comparing_pairs(job, base)

    candidates: list[list[dict[str, Any]]] = []
    if searches and _needs_search(job, phrases):
        from autoseq._training.search.phrases import phrases_for_nameless_classes

        phrases, candidates = phrases_for_nameless_classes(job, t5.network(), question)
    prompt, features = with_options(question, phrases), ["encoder", "decoder"]
    is_scored = job.phrases or job.template or (wants_zero_shot(job) and not candidates)
    if is_scored and len(Tree(map(prompt.target, phrases))) <= MOST_SCORED_NODES:
        features.append("phrases")
    with job.progress.stage(f"Loading {t5.name}"):
        priors = {"encoder": job.recipe.t5_encoder_prior, "decoder": job.recipe.t5_decoder_prior}
        readers = {
            "t5": replace(t5.reader(prompt, phrases, features), priors=priors)
        } | base.readers
    texts = [phrase.text for phrase in phrases]
    return replace(base, readers=readers, phrases=texts, candidates=candidates)


def uses_t5(job: Job) -> bool:
    """Whether the plan will have a T5. Only its tokenizer is loaded."""
    question = _question(job, PublishedT5(t5_checkpoint(job), "cpu"))
    return _t5_helps(job, question, _phrases(job, question))


def _question(job: Job, t5: PublishedT5) -> Prompt:
    template = job.template or open_question(len(job.train.fields.text_names))
    return Prompt(template, t5.vocabulary())


def _phrases(job: Job, question: Prompt) -> list[Phrase]:
    if job.phrases is not None:
        return checked_phrases(question, job.phrases)
    descriptions, classes = job.descriptions, job.train.classes
    if job.has_codebook:  # whose descriptions are sentences, which the sentence encoder reads
        descriptions = {
            c: text for c, text in descriptions.items() if not is_meaningful(classes[c])
        }
    return described_phrases(question, name_phrases(question, classes), descriptions)


def _t5_helps(job: Job, question: Prompt, phrases: list[Phrase]) -> bool:
    texts = job.sample_texts
    unspelled = sum(question.encode(text).unknown_share > IMPAIRED for text in texts)
    if 2 * unspelled > len(texts):
        return False
    is_asked_for = job.settings.model or job.phrases or job.template
    if is_asked_for or len(job.train.fields.text_names) > 1:
        return True
    return len(phrases) < job.recipe.classes_without_t5 or options_fit(question, phrases)


def _needs_search(job: Job, phrases: list[Phrase]) -> bool:
    """Only on request: it needs PyTorch."""
    if not job.settings.search_model:
        return False
    if job.phrases or names_mean_something(job) or job.train.several_labels:
        return False
    has_rows = all(job.train.texts_by_class())
    return has_rows and len(phrases) < job.recipe.classes_without_t5
