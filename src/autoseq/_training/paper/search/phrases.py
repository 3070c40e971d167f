"""The whole search, from labelled rows to the best mappings from class to phrase."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import fspath
from typing import Any
from weakref import WeakKeyDictionary

from autoseq._backbones.t5.checkpoint import load_network, load_vocabulary
from autoseq._backbones.t5.network import Network
from autoseq._backbones.text.names import name_phrases
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._core.errors import counted, warn
from autoseq._data.examples import Text
from autoseq._training.job import Job
from autoseq._training.paper.loading import Checkpoint, load_for, model_name, natural_prompt
from autoseq._training.paper.presets import FEW_CLASSES, PRESETS, VARIANTS
from autoseq._training.paper.search.candidates import Candidate, CandidateSearch, SearchPlan
from autoseq._training.paper.search.mappings import more_readable, top_mappings
from autoseq._training.paper.tuning.validation import partition_of
from autoseq._training.settings import Settings

# Far below any candidate's merit, so that a class takes its name only when nothing else is left.
_LAST_RESORT = -1e6


@dataclass(frozen=True)
class SearchResult:
    # In the tokens of the model to be tuned, with the highest sum of merits first.
    mappings: list[list[Phrase]]
    merits: list[float] = field(default_factory=list)
    # From a mapping's index to that of one which is level with it and reads better.
    more_readable: dict[int, int] = field(default_factory=dict)
    # For each class, its candidates as a model's summary stores them, the most probable first.
    candidates: list[list[dict[str, Any]]] = field(default_factory=list)
    # None unless it was checked.
    beats_chance: bool | None = None

    @property
    def start(self) -> int:
        """The mapping that a quick preset keeps, unless the validation rows favour another."""
        return self.more_readable.get(0, 0)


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
    return _search(job, loaded.t5, loaded.prompt, texts, plan, other_model)


def search_alone(job: Job, beam: int | None) -> SearchResult:
    """For `autoseq search`: the search that `fit` would run or, with a `beam`, the paper's."""
    loaded = load_for(job, _searcher_name(job.settings), None)
    if beam is None:
        plan = replace(search_plan(job, loaded.prompt), checks_chance=True)
        return find_phrases(job, loaded, plan)
    # Every training row is searched, up to limits that few-shot tables do not reach.
    tokens = VARIANTS[job.settings.method].phrase_tokens
    plan = SearchPlan(beam, tokens, rows_per_class=64, rivals=9, checks_chance=True)
    return _search(job, loaded.t5, loaded.prompt, job.train.texts_by_class(), plan, None)


# A frozen network is kept between fits, so its last search is kept too, with that search's inputs.
_LAST_SEARCH = WeakKeyDictionary[Network, tuple[object, SearchResult]]()


def phrases_for_nameless_classes(
    job: Job, network: Network, prompt: Prompt
) -> tuple[list[Phrase], list[list[dict[str, Any]]]]:
    """For the method `auto`: each class's phrase, and the records of its candidates.

    The search is small and reads only each class's first rows, so further labels do not change it.
    """
    rows, other = max(4, 32 // len(job.train.classes)), job.settings.search_model
    texts = [of_class[:rows] for of_class in job.train.texts_by_class()]
    inputs = texts, job.train.classes, prompt.template, other, job.seed
    if network not in _LAST_SEARCH or _LAST_SEARCH[network][0] != inputs:
        plan = SearchPlan(
            width=6, max_tokens=4, mappings=1, merit="effect_size", rivals=5, openers=6
        )
        found = _search(job, network, prompt, texts, plan, fspath(other) if other else None)
        _LAST_SEARCH[network] = inputs, found
    _, found = _LAST_SEARCH[network]
    return found.mappings[0], found.candidates


def _searcher_name(settings: Settings) -> str:
    given = settings.search_model or PRESETS[settings.preset].search_model
    return fspath(given) if given else model_name(settings)


def _search(
    job: Job,
    network: Network,
    prompt: Prompt,
    texts_by_class: Sequence[Sequence[Text]],
    plan: SearchPlan,
    other_model: str | None,
) -> SearchResult:
    """Mappings for `network` to say. It finds them itself, unless `other_model` is to."""
    searcher, searchers_prompt = network, prompt
    if other_model is not None:
        with job.progress.stage(f"Loading {other_model}"):
            vocabulary = load_vocabulary(other_model)
            searcher = load_network(other_model, network.hardware)
        searchers_prompt = natural_prompt(job, searcher, vocabulary)
    search = CandidateSearch(searcher, searchers_prompt, texts_by_class, plan, job.seed)
    candidates = search.run(job.progress)
    records = [[candidate.as_record() for candidate in found] for found in candidates]
    if searchers_prompt.vocabulary.pieces != prompt.vocabulary.pieces:
        candidates = [
            [replace(candidate, phrase=prompt.phrase(candidate.phrase.text)) for candidate in found]
            for found in candidates
        ]
    mappings = _best_mappings(job, prompt, candidates, plan.mappings)
    sentences = prompt.template.blank_is_a_sentence and plan.max_tokens > 1
    result = SearchResult(
        mappings=[[candidate.phrase for candidate in mapping] for mapping in mappings],
        merits=[sum(candidate.merit for candidate in mapping) for mapping in mappings],
        more_readable={} if plan.merit == "score" else more_readable(mappings, sentences=sentences),
        candidates=records,
    )
    if not plan.checks_chance:
        return result
    return replace(result, beats_chance=search.beats_chance(result.mappings[result.start]))


def _best_mappings(
    job: Job, prompt: Prompt, candidates: list[list[Candidate]], count: int
) -> list[list[Candidate]]:
    """The top mappings. Class names fill in if the classes share too few distinct phrases."""
    by_tokens: dict[tuple[int, ...], Phrase] = {}
    by_text: dict[str, Phrase] = {}

    def unique(phrase: Phrase) -> Phrase:
        """Phrases with the same tokens, or the same text, count as one."""
        phrase = by_tokens.setdefault(phrase.tokens, phrase)
        return by_text.setdefault(phrase.text, phrase)

    def ranked() -> list[list[Candidate]]:
        merits = [{phrase: item.merit for phrase, item in found.items()} for found in options]
        return [
            [replace(options[label][phrase], phrase=phrase) for label, phrase in enumerate(phrases)]
            for phrases in top_mappings(merits, count)
        ]

    options = [{unique(item.phrase): item for item in found} for found in candidates]
    if mappings := ranked():
        return mappings
    for found, name in zip(options, name_phrases(prompt, job.train.classes), strict=True):
        found.setdefault(unique(name), Candidate(name, 0, 0, effect_size=0, merit=_LAST_RESORT))
    mappings = ranked()
    named = sum(candidate.merit == _LAST_RESORT for candidate in mappings[0])
    warn(
        "The search found too few distinct phrases, so the class name stands in for "
        f"{counted(named, 'class')}."
    )
    return mappings
