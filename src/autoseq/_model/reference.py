"""What a model's rows were like, so that a batch can be compared with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoseq._model.backbone import unit_length
from autoseq._model.centres import GROUP_ROWS, MIXED, Groups

LEAST_REFERENCE_ROWS = 12
FIT_QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Reference:
    """The centres of groups of a fit's rows. Those of the labelled rows come first."""

    # The sentence encoder that gave the vectors.
    backbone: str
    centres: np.ndarray  # [groups, width], float16
    sizes: np.ndarray  # [groups]
    classes: np.ndarray  # [groups]: its rows' label or else their prediction, or MIXED
    # The FIT_QUANTILES of the rows' `fit`, each with its own row left out of the centres.
    fits: np.ndarray
    labelled_groups: int
    # The evidence for a new kind that the model's own rows give, where a centre blurs two subjects.
    usual_evidence: float = 0.0

    @classmethod
    def of(
        cls, backbone: str, labelled: Groups, pool: np.ndarray, guesses: np.ndarray
    ) -> "Reference | None":
        """`pool` has the unlabelled rows' vectors, and `guesses` their predicted classes."""
        unlabelled = Groups.of(pool, guesses, least_rows=GROUP_ROWS)
        parts = [labelled, unlabelled] if unlabelled.sizes.sum() >= GROUP_ROWS else [labelled]
        sizes = np.concatenate([part.sizes for part in parts])
        if sizes.sum() < LEAST_REFERENCE_ROWS:
            return None
        centres = np.vstack([part.centres for part in parts])
        classes = np.concatenate([part.classes for part in parts])
        unmeasured = cls(backbone, centres, sizes, classes, np.zeros(0), len(labelled.classes))
        fits = [
            unmeasured._left_out_fit(part, first)
            for part, first in zip(parts, (0, len(labelled.classes)), strict=False)
        ]
        # Unrounded, a quantile would be one row's own fit.
        quantiles = np.quantile(np.concatenate(fits), FIT_QUANTILES).round(2)
        return cls(backbone, centres, sizes, classes, quantiles, len(labelled.classes))

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def mean(self) -> np.ndarray:
        return (self.sizes @ self.centres.astype(np.float32) / self.rows).astype(np.float32)

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        return unit_length(vectors - self.mean)

    def fit(self, points: np.ndarray) -> np.ndarray:
        """[rows]: each `centred` point's cosine with the nearest group or whole class."""
        return (points @ unit_length(self._sums).T).max(1)

    def misfit(self, fits: np.ndarray) -> np.ndarray:
        """The share of the model's own rows that fit better than each of these."""
        return 1 - np.interp(fits, self.fits, FIT_QUANTILES)

    @cached_property
    def _members(self) -> np.ndarray:
        """[groups + classes, groups]: the groups that make up each thing that a row may fit."""
        whole_classes = self.classes == np.setdiff1d(self.classes, [MIXED])[:, None]
        return np.vstack([np.eye(len(self.classes), dtype=bool), whole_classes])

    @cached_property
    def _sums(self) -> np.ndarray:
        sums = self.sizes[:, None] * (self.centres - self.mean)
        return self._members @ sums.astype(np.float32)

    def _left_out_fit(self, groups: Groups, first_group: int) -> np.ndarray:
        rows = np.flatnonzero(groups.of_row >= 0)
        centred = groups.vectors[rows] - self.mean
        similarity = unit_length(centred) @ unit_length(self._sums).T
        row, holder = np.nonzero(self._members.T[first_group + groups.of_row[rows]])
        # The row leaves its group, and the mean as well.
        others = (self._members @ self.sizes)[holder, None] - 1
        without = self._sums[holder] - centred[row] * (1 - others / (self.rows - 1))
        similarity[row, holder] = (unit_length(centred[row]) * unit_length(without)).sum(1)
        return similarity.max(1)
