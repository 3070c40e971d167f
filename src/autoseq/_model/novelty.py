"""Whether a text is novel: unlike the texts that the model learnt from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoseq._model.backbone import unit_length
from autoseq._model.centres import GROUP_ROWS, LEAST_ROWS, MIXED, Groups
from autoseq._model.heads import LinearHead

# The share of texts like the training rows that the cut-off turns away.
TURNED_AWAY = 0.055
MOST_EXAMPLES = 4000
# Bland text lies near the mean, and so near every row, until most of the mean is taken out.
CENTRING = 0.8
# The cut-off is rounded to this part of a spread. Unrounded, it would be one row's own score.
CUT_OFF_STEP = 1 / 8
# How folders before version 5, which hold single rows, compare a text with them.
NEIGHBOURS, SPREAD_ROWS = 3, 500


@dataclass(frozen=True)
class NoveltyDetector:
    backbone: str
    feature: str
    examples: np.ndarray  # [groups, width], float16: the centres of groups of training rows
    cut_off: float
    # How widely the training texts' own scores vary.
    spread: float
    # With many classes, a text that is like none also gets a low logit for each from this head.
    head: str | None = None
    logit_weight: float = 0.0
    # How widely the training texts' `similarity` varies. None if the examples are single rows.
    similarity_spread: float | None = None

    @classmethod
    def fitting(
        cls,
        backbone: str,
        feature: str,
        groups: Groups,
        vectors: np.ndarray,
        rows: np.ndarray,
        head: tuple[str, np.ndarray] | None = None,
    ) -> "NoveltyDetector | None":
        """Each training piece is scored with its row left out, as a new text would be.

        `vectors` are the pieces', and `rows` says which row of the `groups` each belongs to. `head`
        is a name, and its held-out logits for each piece.
        """
        if not len(groups.sizes):
            return None
        kept = np.flatnonzero(groups.of_row[rows] >= 0)[:MOST_EXAMPLES]
        vectors, rows, centres = vectors[kept], rows[kept], groups.centres.astype(np.float32)

        def left_out_scores(origin: np.ndarray | float) -> np.ndarray:
            points = unit_length(vectors - origin)
            similarity = points @ unit_length(centres - origin).T
            without = unit_length(groups.centres_without(rows) - origin)
            similarity[np.arange(len(rows)), groups.of_row[rows]] = (points * without).sum(1)
            return similarity.max(1)

        scores, logit_weight = left_out_scores(0), 0.0
        if head:
            best_logits = head[1][kept].max(1)
            logit_weight = float(scores.std() / max(best_logits.std(), 1e-6))
            scores = scores + logit_weight * best_logits
        return cls(
            backbone,
            feature,
            groups.centres,
            *_cut_off_and_spread(scores, TURNED_AWAY),
            head=head and head[0],
            logit_weight=logit_weight,
            similarity_spread=_spread(left_out_scores(_origin(centres))),
        )

    @classmethod
    def validated(
        cls, backbone: str, feature: str, rows: np.ndarray, new: np.ndarray, turned_away: float
    ) -> "NoveltyDetector | None":
        """For an encoder that was tuned on the `rows`, so that only `new` texts can set it."""
        rows = rows[:MOST_EXAMPLES]
        groups = Groups.of(rows, np.full(len(rows), MIXED), least_rows=GROUP_ROWS)
        if min(groups.sizes.sum(), len(new)) < LEAST_ROWS:
            return None
        centres = groups.centres.astype(np.float32)
        scores, origin = (new @ unit_length(centres).T).max(1), _origin(centres)
        similarity = (unit_length(new - origin) @ unit_length(centres - origin).T).max(1)
        limits = _cut_off_and_spread(scores, turned_away)
        return cls(
            backbone, feature, groups.centres, *limits, similarity_spread=_spread(similarity)
        )

    @property
    def has_single_rows(self) -> bool:
        return self.similarity_spread is None

    def margins(self, vectors: np.ndarray, heads: Mapping[str, LinearHead]) -> np.ndarray:
        """How far above the cut-off each text is, in spreads."""
        examples = self.examples.astype(np.float32)
        examples = examples if self.has_single_rows else unit_length(examples)
        scores = self._nearest(vectors @ examples.T)
        if self.head:
            scores = scores + self.logit_weight * heads[self.head](vectors).max(1)
        return (scores - self.cut_off) / self.spread

    def similarity(self, vectors: np.ndarray) -> np.ndarray:
        """Similarity to the training rows, in spreads, for comparing the pieces of one text."""
        origin, examples, spread = self.centred
        return self._nearest(unit_length(vectors - origin) @ examples.T) / spread

    @cached_property
    def centred(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The origin, examples and spread by which `similarity` goes."""
        origin = _origin(self.examples.astype(np.float32))
        examples = unit_length(self.examples - origin)
        if self.similarity_spread is not None:
            return origin, examples, self.similarity_spread
        similarity = examples[:SPREAD_ROWS] @ examples.T
        np.fill_diagonal(similarity, -1)
        return origin, examples, _spread(self._nearest(similarity))

    def _nearest(self, similarity: np.ndarray) -> np.ndarray:
        if not self.has_single_rows:
            return similarity.max(1)
        return np.partition(similarity, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:].mean(1)


def _cut_off_and_spread(scores: np.ndarray, turned_away: float) -> tuple[float, float]:
    """Conformal: a new text falls below the k-th lowest of n with a chance of k / (n + 1)."""
    scores, rank, spread = np.sort(scores), int(turned_away * (len(scores) + 1)), _spread(scores)
    cut_off = float(scores[rank - 1]) if rank else float(scores[0]) - spread / 2
    step = CUT_OFF_STEP * spread
    return step * round(cut_off / step), spread


def _origin(examples: np.ndarray) -> np.ndarray:
    return CENTRING * examples.mean(0)


def _spread(scores: np.ndarray) -> float:
    return max(float(scores.std()), 1e-3)
