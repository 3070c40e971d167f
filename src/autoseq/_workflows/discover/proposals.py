"""From texts to proposed classes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing, option
from autoseq._core.progress import Progress, ignore, rescaled
from autoseq._data.examples import Text
from autoseq._data.sampling import sample
from autoseq._model.backbone import UNREADABLE, Backbone, unit_length
from autoseq._model.pieces import MOST_BYTES, Pieces, Splitter
from autoseq._tables.cells import folded
from autoseq._training.auto.subject import subject_reader
from autoseq._training.settings import Settings
from autoseq._workflows.discover.grouping import MOST_GROUPS, centroids, find_groups
from autoseq._workflows.discover.naming import name_groups

# A larger table is sampled, and one of long texts gives fewer rows.
SAMPLED_ROWS, SAMPLED_BYTES, LEAST_SAMPLED_ROWS = 3000, 900_000, 500
LEAST_TEXTS = 20
# Texts this alike, such as one form letter to two people, are grouped as one.
NEAR_COPY = 0.93
EXAMPLES = 8
# Examples come from this share of a group, the closest to its centre.
TYPICAL_SHARE = 0.7


@dataclass(frozen=True)
class Proposal:
    name: str
    description: str
    share: float
    # Texts of the table, the most typical first.
    examples: list[str]

    def as_record(self) -> dict[str, Any]:
        return vars(self) | {"share": round(self.share, 6)}


def check_class_count(count: object) -> None:
    if count is not None and not (isinstance(count, Integral) and 2 <= int(count) <= MOST_GROUPS):
        raise AutoSeqError(
            f"The number of classes must be from 2 to {MOST_GROUPS}, not {listing([count])}."
        )


def propose_classes(
    texts: Iterable[Text],
    count: int | None = None,
    *,
    seed: int = 0,
    device: str | None = None,
    sentence_model: str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> list[Proposal]:
    """Return classes for the texts, the largest first. Raise an error if they form no groups.

    `texts` has one entry a row, repeats included, and is read once. `count` fixes the number of
    classes. `sentence_model` replaces the encoder that suits the texts' language.
    """
    check_class_count(count)
    Settings(seed=seed)  # which checks it
    progress, repeats = progress or Progress(), _sampled(texts, seed)
    _check_enough(len(repeats), count)

    encoder = subject_reader(list(repeats), sentence_model, device, progress).backbone
    coverage = zip(repeats, encoder.coverage(list(repeats)), strict=True)
    distinct = [text for text, read in coverage if read.unknown_share <= UNREADABLE]
    if 2 * len(distinct) < len(repeats):
        raise AutoSeqError(
            "Most rows are in characters that autoseq cannot read. Check that the text column is "
            f"the right one, or name a model for their script with {option('sentence_model')}."
        )
    _check_enough(len(distinct), count)
    vectors = _read(encoder, distinct, progress)
    with progress.stage("Finding groups"):
        originals = _without_near_copies(vectors, max(LEAST_TEXTS, 2 * (count or 0)))
        vectors = unit_length(vectors - vectors[originals].mean(0))
        found = find_groups(vectors[originals], count, seed)
    if found is None:
        raise AutoSeqError(
            "The rows form no clear groups by subject: they are all alike, or all different. "
            "Check that the text column is the right one, or write a codebook yourself. "
            f"To split the rows anyway, give a number of classes, as in {_count_option(5)}."
        )
    groups = (vectors @ centroids(vectors[originals], found).T).argmax(1)
    groups[originals] = found
    weights = np.array([repeats[text] for text in distinct])
    with progress.stage("Naming the groups"):
        return describe_groups(
            [distinct[row] for row in originals],
            vectors[originals],
            found,
            np.bincount(groups, weights) / weights.sum(),
            encoder,
        )


def describe_groups(
    texts: Sequence[Text],
    vectors: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    encoder: Backbone,
    taken: Collection[str] = (),
) -> list[Proposal]:
    """`vectors` are centred. A text of no group has -1 in `groups`."""
    directions = centroids(vectors[groups >= 0], groups[groups >= 0])
    joined = ["\n".join(text) for text in texts]

    def encode(phrases: Sequence[str]) -> np.ndarray:
        found = encoder.read([(phrase,) for phrase in phrases], ignore)["sentence"]
        return unit_length(found - found.mean(0))

    proposals = []
    for group, name in enumerate(name_groups(joined, groups, directions, encode, taken)):
        rows = np.flatnonzero(groups == group)
        examples = [joined[rows[row]] for row in _typical(vectors[rows], directions[group])]
        description = ", ".join(name.key_phrases) or name.name
        proposals.append(Proposal(name.name, description, float(shares[group]), examples))
    return sorted(proposals, key=lambda proposal: -proposal.share)


def _sampled(texts: Iterable[Text], seed: int) -> Counter[Text]:
    rows = sample(texts, SAMPLED_ROWS, seed)
    sizes = np.cumsum([min(MOST_BYTES, len("".join(text).encode())) for text in rows])
    rows = rows[: max(LEAST_SAMPLED_ROWS, int((sizes <= SAMPLED_BYTES).sum()))]
    first: dict[str, Text] = {}
    return Counter(first.setdefault(wording(text), text) for text in rows)


def wording(text: Text) -> str:
    """Texts that differ only in case, spacing or numbers have one wording."""
    return re.sub(r"\d+", "0", folded(" ".join(text)))


def _check_enough(texts: int, count: int | None) -> None:
    least = 2 * count if count else LEAST_TEXTS
    if texts < least:
        what = counted(count, "class") if count else "groups"
        raise AutoSeqError(
            f"There are too few different texts to find {what} in: {texts:,}, where it takes at "
            f"least {least}. Check that the text column is the right one, or add more rows."
        )


def _read(encoder: Backbone, texts: Sequence[Text], progress: Progress) -> np.ndarray:
    """Long texts are cut up as a fit cuts them, so that `fill` finds their vectors in the cache."""
    splitter = Splitter.fitting(texts, encoder.max_tokens) if len(texts[0]) == 1 else None
    pieces = Pieces.of(texts, splitter)
    with (
        progress.stage("Reading the rows", len(texts)) as advance,
        rescaled(advance, len(texts)) as shown,
    ):
        vectors = encoder.read(pieces.texts, shown.over(len(pieces.texts)))["sentence"]
    return unit_length(pieces.mean(vectors))


def _without_near_copies(vectors: np.ndarray, least: int) -> np.ndarray:
    """Return the rows that repeat no earlier row, or all the rows if too few would be left."""
    centred, is_copy = unit_length(vectors - vectors.mean(0)), np.zeros(len(vectors), dtype=bool)
    is_close = centred @ centred.T > NEAR_COPY
    for row in range(len(vectors)):
        if not is_copy[row]:
            is_copy[row + 1 :] |= is_close[row, row + 1 :]
    return np.flatnonzero(~is_copy) if (~is_copy).sum() >= least else np.arange(len(vectors))


def _typical(vectors: np.ndarray, direction: np.ndarray) -> list[int]:
    """Pick central rows whose mean is the group's, so that together they cover it (herding)."""
    count = max(EXAMPLES, round(TYPICAL_SHARE * len(vectors)))
    left, picked = np.argsort(-vectors @ direction, kind="stable")[:count].tolist(), list[int]()
    while left and len(picked) < EXAMPLES:
        means = unit_length(vectors[left] + vectors[picked].sum(0))
        picked.append(left.pop(int((means @ direction).argmax())))
    return picked


def _count_option(count: int) -> str:
    return option("n", count).replace("--n", "-n")
