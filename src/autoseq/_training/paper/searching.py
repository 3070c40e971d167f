"""Which search each of the paper's methods and presets runs, and on which rows."""

from dataclasses import replace
from os import fspath

from autoseq._backbones.text.prompt import Prompt
from autoseq._training.job import Job
from autoseq._training.paper.loading import Checkpoint, load_for, model_name
from autoseq._training.paper.presets import FEW_CLASSES, PRESETS, VARIANTS
from autoseq._training.paper.tuning.validation import partition_of
from autoseq._training.search.candidates import SearchPlan
from autoseq._training.search.phrases import SearchResult, search_phrases
from autoseq._training.settings import Settings


def search_plan(job: Job, prompt: Prompt) -> SearchPlan:
    """The paper's search, or a narrow one whose rows shrink as classes multiply."""
    settings, classes = job.settings, len(job.train.classes)
    preset, reranks = PRESETS[settings.preset], settings.without != "reranking"
    selects = settings.without != "selection" and (preset.follows_paper or classes <= FEW_CLASSES)
    plan = SearchPlan(
        max_tokens=VARIANTS[settings.method].phrase_tokens,
        mappings=preset.mappings if selects else 1,
        merit="contrastive" if reranks else "score",
    )
    if (narrow := preset.search) is None or settings.without == "narrowing":
        return plan
    plan = replace(plan, rows_per_class=min(32, max(4, narrow.rows // classes)), rivals=7)
    is_pair_with_blank = len(job.train.fields.text_names) > 1 and bool(prompt.opening)
    if narrow.full_beam_for_pairs and is_pair_with_blank and classes <= FEW_CLASSES:
        return plan
    plan = replace(plan, width=narrow.width, max_tokens=min(plan.max_tokens, 5))
    if not reranks:  # choosing openers is re-ranking too
        return plan
    free_width = narrow.free_width if classes <= FEW_CLASSES else 0
    return replace(plan, merit="effect_size", openers=narrow.width, free_width=free_width)


def find_phrases(job: Job, loaded: Checkpoint, plan: SearchPlan) -> SearchResult:
    """Search for the phrases that `loaded` will be tuned to say.

    Validation rows stay out of the search. Some phrases suit any labels, so rows that had helped to
    pick them would overstate the accuracy, even for labels that mean nothing.
    """
    searcher, texts = _searcher_name(job.settings), job.rows.texts_by_class(partition_of(job).train)
    other_model = None if searcher == loaded.name else searcher
    return search_phrases(job, loaded.t5, loaded.prompt, texts, plan, other_model)


def search_alone(job: Job, beam: int | None) -> SearchResult:
    """For `autoseq search`: the search that `fit` would run or, with a `beam`, the paper's."""
    loaded = load_for(job, _searcher_name(job.settings), None)
    if beam is None:
        plan = replace(search_plan(job, loaded.prompt), checks_chance=True)
        return find_phrases(job, loaded, plan)
    # Every training row is searched, up to limits that few-shot tables do not reach.
    tokens = VARIANTS[job.settings.method].phrase_tokens
    plan = SearchPlan(beam, tokens, rows_per_class=64, rivals=9, checks_chance=True)
    return search_phrases(job, loaded.t5, loaded.prompt, job.train.texts_by_class(), plan, None)


def _searcher_name(settings: Settings) -> str:
    given = settings.search_model or PRESETS[settings.preset].search_model
    return fspath(given) if given else model_name(settings)
