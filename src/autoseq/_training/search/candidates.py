"""Each class's candidate phrases: found by the beam, then scored for re-ranking."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.scoring import GROUP_NODES, score_encoded
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._core.batching import Tokens
from autoseq._core.progress import Progress
from autoseq._training.search.beam import Found, beam_search, best_distinct
from autoseq._training.search.reranking import (
    beats_chance,
    choose_openers,
    contrasts,
    effect_sizes,
    first_word_scores,
)

# The check against chance reads a sample of the classes, since its cost is their number squared.
CHECKED_CLASSES = 8


@dataclass(frozen=True)
class SearchPlan:
    """The defaults are the paper's, from appendix B.2."""

    width: int = 50
    max_tokens: int = 20
    mappings: int = 20
    # What ranks the candidates. Openers lead to rare phrases, whose scores swing too widely for
    # plain Eq. 4, so they go with the effect size.
    merit: Literal["score", "contrastive", "effect_size"] = "contrastive"
    # A sample of this many rows keeps the cost flat in rows. The paper searches on all of them.
    rows_per_class: int | None = None
    # Contrasting a class with only this many others keeps the cost linear in classes.
    rivals: int | None = None
    # If set, phrases open with one of this many words, those that most set their class apart.
    # A narrow beam otherwise holds nothing but what follows any text, such as "Thank you."
    openers: int | None = None
    # The width of a second beam, which may open with any word. A common phrase can be the best one.
    free_width: int = 0
    checks_chance: bool = False


@dataclass(frozen=True)
class Candidate:
    phrase: Phrase
    score: float  # Eq. 2
    contrastive: float  # Eq. 4
    effect_size: float
    merit: float  # whichever of the three the plan ranks by

    def as_record(self) -> dict[str, Any]:
        return {
            "phrase": self.phrase.text,
            "score": self.score,
            "contrastive": self.contrastive,
            "merit": self.merit,
        }


class CandidateSearch:
    """Encodes each class's rows once, for the beam and the re-ranking alike."""

    def __init__(
        self,
        network: Network,
        prompt: Prompt,
        rows_by_class: Sequence[Sequence[Sequence[str]]],
        plan: SearchPlan,
        seed: int,
    ) -> None:
        self._network, self._prompt, self._plan = network, prompt, plan
        rng = random.Random(seed)
        self._rows: list[Sequence[Tokens]] = []
        for rows in rows_by_class:
            if plan.rows_per_class is not None and len(rows) > plan.rows_per_class:
                rows = rng.sample(list(rows), plan.rows_per_class)
            self._rows.append(prompt.tokens(rows))
        self._shuffled_classes = rng.sample(range(len(self._rows)), len(self._rows))
        self._encoded: dict[int, list[Encoded]] = {}

    @torch.no_grad()
    def run(self, progress: Progress) -> list[list[Candidate]]:
        """For each class, every phrase that its beams kept, the most probable first."""
        plan, found = self._plan, []
        openers = self._openers(plan.openers, progress) if plan.openers else None
        with progress.stage("Searching for phrases", len(self._rows)) as advance:
            for label in range(len(self._rows)):
                kept = self._beam(label, plan.width, openers[label] if openers else None)
                if plan.free_width:
                    kept += self._beam(label, plan.free_width, None)
                found.append(best_distinct(kept, len(kept)))
                self._free_projections()
                advance(1)
        return self._rerank(found, progress)

    @torch.no_grad()
    def beats_chance(self, mapping: Sequence[Phrase]) -> bool:
        """Whether `mapping` tells the searched rows' classes apart better than chance."""
        labels = self._shuffled_classes[:CHECKED_CLASSES]
        phrases = [mapping[label] for label in labels]
        scores = [self._scores(label, phrases) for label in labels]
        return beats_chance(self._prompt, scores, list(map(self._first_words, labels)))

    def _beam(self, label: int, width: int, first_tokens: list[int] | None) -> list[Found]:
        return beam_search(
            self._network,
            self._prompt,
            self._batches(label),
            width=width,
            max_tokens=self._plan.max_tokens,
            first_tokens=first_tokens,
        )

    def _openers(self, count: int, progress: Progress) -> list[list[int]]:
        scores = []
        with progress.stage("Reading each class's rows", len(self._rows)) as advance:
            for label in range(len(self._rows)):
                scores.append(self._first_words(label))
                advance(1)
        return choose_openers(self._prompt, scores, count)

    def _first_words(self, label: int) -> Tensor:
        parts = []
        for batch in self._batches(label):
            parts.append(first_word_scores(self._network, self._prompt, batch))
            self._free_projections()
        return torch.cat(parts)

    def _rerank(self, found: list[list[Found]], progress: Progress) -> list[list[Candidate]]:
        classes = len(found)
        rival_count = min(classes - 1, self._plan.rivals or classes)
        # Each class's rows score the candidates of the classes that follow it in a ring.
        rivals_of = {
            label: [
                self._shuffled_classes[(index + step) % classes]
                for step in range(1, rival_count + 1)
            ]
            for index, label in enumerate(self._shuffled_classes)
        }
        inside: dict[int, Tensor] = {}
        rivals: dict[int, list[Tensor]] = {label: [] for label in range(classes)}
        with progress.stage("Re-ranking them", classes) as advance:
            for label in range(classes):
                asked = [found[other] for other in (label, *rivals_of[label])]
                scores = self._scores(label, [item.phrase for items in asked for item in items])
                inside[label], *of_others = scores.split([len(items) for items in asked], 1)
                for other, other_scores in zip(rivals_of[label], of_others, strict=True):
                    rivals[other].append(other_scores)
                advance(1)
        return [self._candidates(found[c], inside[c], rivals[c]) for c in range(classes)]

    def _candidates(
        self, found: list[Found], inside: Tensor, rivals: list[Tensor]
    ) -> list[Candidate]:
        measures = {
            "score": [item.score for item in found],
            "contrastive": contrasts(inside, rivals).tolist(),
            "effect_size": effect_sizes(inside, rivals).tolist(),
        }
        measures["merit"] = measures[self._plan.merit]
        return [
            Candidate(item.phrase, **{name: values[index] for name, values in measures.items()})
            for index, item in enumerate(found)
        ]

    def _scores(self, label: int, phrases: list[Phrase]) -> Tensor:
        """[the class's rows, phrases]"""
        column = {phrase: index for index, phrase in enumerate(dict.fromkeys(phrases))}
        targets, parts = [self._prompt.target(phrase) for phrase in column], []
        for batch in self._batches(label):
            parts.append(score_encoded(self._network, batch, targets).cpu())
            batch.projected.clear()
        return torch.cat(parts)[:, [column[phrase] for phrase in phrases]]

    def _batches(self, label: int) -> list[Encoded]:
        if label not in self._encoded:
            rows = self._rows[label]
            batches = self._network.batches(rows, max(GROUP_NODES, 4 * self._plan.width))
            self._encoded[label] = [self._network.encode([rows[i] for i in b]) for b in batches]
        return self._encoded[label]

    def _free_projections(self) -> None:
        """Keep keys and values for the re-ranking while they fit in half the budget."""
        room = self._network.cache_capacity // 2
        for batches in self._encoded.values():
            for batch in batches:
                room -= batch.packing.present.numel()
                if room < 0:
                    batch.projected.clear()
