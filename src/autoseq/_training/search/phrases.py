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
from autoseq._training.search.candidates import Candidate, CandidateSearch, SearchPlan
from autoseq._training.search.mappings import more_readable, top_mappings
from autoseq._training.search.prompts import natural_prompt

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
        found = search_phrases(job, network, prompt, texts, plan, fspath(other) if other else None)
        _LAST_SEARCH[network] = inputs, found
    _, found = _LAST_SEARCH[network]
    return found.mappings[0], found.candidates


def search_phrases(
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
