"""Name each group by the candidate phrase that best sets its rows apart from the others."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._tables.cells import folded
from autoseq._workflows.discover.phrases import is_fragment, phrases_of

# The encoder reads about this many candidates in all, and this many for one group at the most.
CANDIDATES, MOST_A_GROUP = 1200, 120
KEY_PHRASES = 5
# What it counts that a phrase stands in the group's rows and in no others, beside its meaning.
WORDING_WEIGHT = 0.05
# Between phrases that fit equally, the shorter makes the better name.
COST_A_WORD = 0.005

Encode = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class Name:
    name: str
    # Other phrases that set the group apart, each with a word that the earlier ones lack.
    key_phrases: list[str]


def name_groups(
    texts: Sequence[str],
    groups: np.ndarray,
    directions: np.ndarray,
    encode: Encode,
    taken: Collection[str] = (),
) -> list[Name]:
    """Return a name for each group, unlike the others and those `taken`.

    A text of no group has -1 in `groups`. A group's direction points from the table's mean to its.
    """
    phrases = phrases_of(texts)
    everywhere = Counter(phrase for of_row in phrases for phrase in of_row)
    most = min(MOST_A_GROUP, max(12, CANDIDATES // len(directions)))
    wordings = [
        _candidates([phrases[row] for row in np.flatnonzero(groups == group)], everywhere, most)
        for group in range(len(directions))
    ]
    distinct = sorted({phrase for of_group in wordings for phrase in of_group})
    fits = dict(zip(distinct, encode(distinct) @ directions.T, strict=True)) if distinct else {}
    scores = [
        {
            phrase: _separation(fits[phrase], group)
            + WORDING_WEIGHT * wording
            - COST_A_WORD * phrase.count(" ")
            for phrase, wording in of_group.items()
        }
        for group, of_group in enumerate(wordings)
    ]
    names = _distinct_names(scores, taken)
    return [
        Name(name, _key_phrases(name, scored)) for name, scored in zip(names, scores, strict=True)
    ]


def _candidates(rows: Sequence[set[str]], everywhere: Counter[str], most: int) -> dict[str, float]:
    """Return the phrases whose presence best tells the group, each with its F1 for that."""
    counts = Counter(phrase for of_row in rows for phrase in of_row)
    counts = Counter({phrase: n for phrase, n in counts.items() if n > 1}) or counts
    f1 = {phrase: 2 * n / (len(rows) + everywhere[phrase]) for phrase, n in counts.items()}
    ranked = sorted(f1, key=lambda phrase: (-f1[phrase], phrase))[: 8 * most]
    shortlist = Counter({phrase: counts[phrase] for phrase in ranked})
    whole = [phrase for phrase in ranked if not is_fragment(phrase, shortlist)]
    return {phrase: f1[phrase] for phrase in whole[:most]}


def _separation(fit: np.ndarray, group: int) -> float:
    """How like the group a phrase is, less half of how like it is to the closest other group."""
    return float(fit[group] - 0.5 * np.delete(fit, group).max(initial=0))


def _distinct_names(scores: Sequence[dict[str, float]], taken: Collection[str]) -> list[str]:
    """Where two groups want one name, the group that it fits better gets it."""
    names, used = dict[int, str](), set(map(folded, taken))
    offers = [
        (-s, phrase, group) for group, scored in enumerate(scores) for phrase, s in scored.items()
    ]
    spare = [(np.inf, f"group {n}") for n in range(1, len(scores) + len(used) + 1)]
    nameless = ((cost, name, group) for group in range(len(scores)) for cost, name in spare)
    for _, phrase, group in [*sorted(offers), *nameless]:
        if group not in names and folded(phrase) not in used:
            names[group] = phrase
            used.add(folded(phrase))
    return [names[group] for group in range(len(scores))]


def _key_phrases(name: str, scores: dict[str, float]) -> list[str]:
    def stems(phrase: str) -> set[str]:
        return {word[:5].removesuffix("s") for word in phrase.lower().split()}

    chosen, seen = list[str](), stems(name)
    for phrase in sorted(scores, key=lambda phrase: -scores[phrase]):
        if stems(phrase) - seen and len(chosen) < KEY_PHRASES:
            chosen.append(phrase)
            seen |= stems(phrase)
    return chosen
