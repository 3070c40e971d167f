"""From labelled rows to the best mappings from class to phrase."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import fspath

from autoseq._backbones.t5.checkpoint import load_network, load_vocabulary
from autoseq._core.errors import counted, warn
from autoseq._data.examples import Text
from autoseq._job.job import Job
from autoseq._paper.search.candidates import Candidate, CandidateSearch, SearchPlan
from autoseq._paper.search.mappings import PhraseMapping, top_mappings
from autoseq._paper.startup import Start, natural_prompt, start
from autoseq._text.names import name_phrases
from autoseq._text.prompt import Phrase, Prompt
from autoseq._text.template import default_template

PAPER_MAPPINGS = 20
SEARCH_MODEL = "google-t5/t5-base"
PAPER_SEARCH_MODEL = "google/t5-v1_1-large"
# Far below any contrastive score, so that a class takes its name only when nothing else is left.
_LAST_RESORT = -1e6


@dataclass(frozen=True)
class Search:
    candidates: list[list[Candidate]]
    mappings: list[PhraseMapping]


@dataclass(frozen=True)
class Searched:
    """Mappings in the tokens of the model to be tuned, and the candidates that they came from."""

    mappings: list[list[Phrase]]
    candidates: list[list[Candidate]]


def search_plan(preset: str, classes: int, max_tokens: int = 20) -> SearchPlan:
    """The paper's search, or a narrow one whose rows shrink as classes multiply."""
    if preset == "paper":
        return SearchPlan(50, max_tokens)
    rows, width = (32, 4) if preset == "fast" else (96, 8)
    return SearchPlan(
        width, min(max_tokens, 5), min(32, max(4, rows // classes)), rivals=7, openers=width
    )


def search_only(job: Job, width: int) -> Search:
    """The paper's search on every row, up to limits that few-shot tables do not reach."""
    begun = start(
        job,
        fspath(job.settings.model or SEARCH_MODEL),
        default_template(len(job.train.fields.text_names)),
    )
    plan, texts = SearchPlan(width, rows_per_class=64, rivals=9), job.train.texts_by_class()
    search = CandidateSearch(begun.t5, begun.prompt, texts, plan, job.seed)
    candidates = search.run(job.progress)
    scores = [{item.phrase.text: item.contrastive for item in own} for own in candidates]
    return Search(candidates, top_mappings(scores, PAPER_MAPPINGS))


def searched_mappings(
    job: Job, begun: Start, texts_by_class: Sequence[Sequence[Text]], plan: SearchPlan, most: int
) -> Searched:
    network, prompt = begun.t5, begun.prompt
    default = PAPER_SEARCH_MODEL if job.settings.preset == "paper" else begun.name
    if (name := fspath(job.settings.search_model or default)) != begun.name:
        with job.progress.stage(f"Loading {name}"):
            vocabulary, network = load_vocabulary(name), load_network(name, network.hardware)
        prompt = natural_prompt(job, network, vocabulary)
    if job.settings.without == "reranking":
        plan = replace(plan, openers=None)  # they are Eq. 4 too
    candidates = CandidateSearch(network, prompt, texts_by_class, plan, job.seed).run(job.progress)
    same_tokens = prompt.vocabulary.pieces == begun.prompt.vocabulary.pieces
    return Searched(_spoken_mappings(job, candidates, begun.prompt, same_tokens, most), candidates)


def _spoken_mappings(
    job: Job, candidates: list[list[Candidate]], prompt: Prompt, same_tokens: bool, most: int
) -> list[list[Phrase]]:
    """The best mappings in the tokens of the model to be tuned, which may not be the searcher's."""
    spoken: dict[tuple[int, ...], Phrase] = {}
    by_text: dict[str, Phrase] = {}

    def text_of(phrase: Phrase) -> str:
        # Phrases that this model cannot tell apart count as one.
        phrase = spoken.setdefault(phrase.tokens, phrase)
        return by_text.setdefault(phrase.text, phrase).text

    def entry(item: Candidate) -> tuple[str, float]:
        text = text_of(item.phrase if same_tokens else prompt.phrase(item.phrase.text))
        return text, item.score if job.settings.without == "reranking" else item.contrastive

    scores = [dict(map(entry, own)) for own in candidates]
    if not (mappings := top_mappings(scores, most)):
        for own, name in zip(scores, name_phrases(prompt, job.train.classes), strict=True):
            own.setdefault(text_of(name), _LAST_RESORT)
        mappings = top_mappings(scores, most)
        named = round(mappings[0].score / _LAST_RESORT)
        warn(
            "The search found too few distinct phrases, so the class name stands in for "
            f"{counted(named, 'class')}."
        )
    return [[by_text[text] for text in mapping.phrases] for mapping in mappings]


def phrases_for_nameless_classes(job: Job, begun: Start) -> Searched:
    """A small search on each class's first rows, which later labels therefore leave as it is."""
    rows = max(4, 32 // len(job.train.classes))
    plan = SearchPlan(6, 4, rows_per_class=rows, rivals=5, openers=6)
    texts = [own[:rows] for own in job.train.texts_by_class()]
    return searched_mappings(job, begun, texts, plan, most=1)
