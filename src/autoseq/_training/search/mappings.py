"""Give every class a different phrase: the top n ways to do so, and which of them read better."""

import heapq
import re
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from autoseq._training.search.candidates import Candidate

# Mappings are level if their effect sizes differ by less than this, Cohen's "small" effect.
LEVEL = 0.2

Key = TypeVar("Key")


def top_mappings(scores: Sequence[Mapping[Key, float]], most: int) -> list[tuple[Key, ...]]:
    """The `most` mappings with the highest sums, given each class's score for each of its phrases.

    This is Murty's ranked assignment, which never lists the whole product of the candidates. Fewer
    come back if fewer mappings with distinct phrases exist.
    """
    # The other classes can take one phrase each, so no class ever needs more of its best than this.
    needed = len(scores) - 1 + most
    leaders = [sorted(score, key=lambda phrase: -score[phrase])[:needed] for score in scores]
    phrases = list(dict.fromkeys(chain(*leaders)))
    column = {phrase: index for index, phrase in enumerate(phrases)}
    gains = np.full((len(scores), len(phrases)), -np.inf)
    for label, leading in enumerate(leaders):
        for phrase in leading:
            gains[label, column[phrase]] = scores[label][phrase]

    Pairs = tuple[tuple[int, int], ...]
    queue: list[tuple[float, int, tuple[int, ...], int, Pairs]] = []
    arrival = count()

    def offer(fixed: tuple[int, ...], banned: Pairs) -> None:
        if chosen := _best_completion(gains, fixed, banned):
            total = float(gains[range(len(chosen)), chosen].sum())
            heapq.heappush(queue, (-total, next(arrival), chosen, len(fixed), banned))

    offer((), ())
    best: list[tuple[Key, ...]] = []
    while queue:
        _, _, chosen, fixed, banned = heapq.heappop(queue)
        best.append(tuple(phrases[index] for index in chosen))
        if len(best) == most:
            break
        # Every other mapping in this part of the space first differs at exactly one class.
        for label in range(fixed, len(chosen)):
            offer(chosen[:label], (*banned, (label, chosen[label])))
    return best


def more_readable(mappings: Sequence[Sequence[Candidate]], *, sentences: bool) -> dict[int, int]:
    """From each mapping's index to that of the most readable one level with it, if it has one.

    `sentences` says whether a phrase should be a whole sentence.
    """
    sizes = [sum(item.effect_size for item in mapping) for mapping in mappings]
    flaws = [sum(_flaws(item.phrase.text, sentences) for item in mapping) for mapping in mappings]
    better = {}
    for index, size in enumerate(sizes):
        level = [other for other in range(len(sizes)) if sizes[other] > size - LEVEL]
        best = min(level, key=flaws.__getitem__)
        if flaws[best] < flaws[index]:
            better[index] = best
    return better


def _flaws(phrase: str, sentence: bool) -> int:
    """2 for bare punctuation, 1 for a fragment such as "We" where a sentence is due, or else 0."""
    if not any(letter.isalnum() for letter in phrase):
        return 2
    return int(sentence and not re.search(r"[.!?:]\W*$", phrase))


def _best_completion(
    gains: np.ndarray, fixed: tuple[int, ...], banned: tuple[tuple[int, int], ...]
) -> tuple[int, ...] | None:
    if gains.shape[1] < len(gains):
        return None
    costs = -gains[len(fixed) :]
    costs[:, list(fixed)] = np.inf
    for label, phrase in banned:
        if label >= len(fixed):
            costs[label - len(fixed), phrase] = np.inf
    try:
        return (*fixed, *linear_sum_assignment(costs)[1].tolist())
    except ValueError:  # no assignment is possible
        return None
