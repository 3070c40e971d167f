"""Rows in groups, whose centres stand for them. One row's own vector would confirm its text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoseq._model.backbone import unit_length

# A class is cut into groups of at least this many rows.
GROUP_ROWS = 16
# A class of this many labelled rows is a group of its own. Smaller classes share their groups.
LEAST_CLASS_ROWS = 8
# Fewer rows than this make no group at all.
LEAST_ROWS = 4
MIXED = -1
# Rows this similar, once the mean is taken out, are copies of one text and count once.
SAME_ROW = 0.98


@dataclass(frozen=True)
class Groups:
    """Only a fit has these. A model keeps their `centres`."""

    vectors: np.ndarray  # [rows, width], of unit length
    # [rows]: each row's group, or -1 if it has none, as a copy of an earlier row has not.
    of_row: np.ndarray
    classes: np.ndarray  # [groups]: a class, or MIXED

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        classes: np.ndarray,
        least_rows: int = LEAST_CLASS_ROWS,
        group_rows: int = GROUP_ROWS,
    ) -> "Groups":
        """Group similar rows of a class. A group has `least_rows`, unless there are fewer."""
        vectors = unit_length(vectors.astype(np.float32))
        rows = distinct_rows(vectors)
        rows = rows if len(rows) >= LEAST_ROWS else rows[:0]
        _, class_of_row, sizes = np.unique(classes[rows], return_inverse=True, return_counts=True)
        classes = np.where(sizes[class_of_row] >= least_rows, classes[rows], MIXED)
        parts = [
            (label, part)
            for label in np.unique(classes)
            for part in _divided(
                vectors, rows[classes == label], least_rows if label == MIXED else group_rows
            )
        ]
        large = [(label, part) for label, part in parts if len(part) >= least_rows] or parts
        of_row = np.full(len(vectors), -1)
        for group, (_, part) in enumerate(large):
            of_row[part] = group
        if len(left := rows[of_row[rows] < 0]):
            centres = unit_length(np.array([vectors[part].mean(0) for _, part in large]))
            of_row[left] = (vectors[left] @ centres.T).argmax(1)
        return cls(vectors, of_row, np.array([label for label, _ in large], dtype=np.int32))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_row[self.of_row >= 0], minlength=len(self.classes))

    @cached_property
    def centres(self) -> np.ndarray:
        """[groups, width], in float16: the mean of each group's vectors."""
        members = self.of_row == np.arange(len(self.classes))[:, None]
        return (members @ self.vectors / self.sizes[:, None]).astype(np.float16)

    def centres_without(self, rows: np.ndarray) -> np.ndarray:
        """[rows, width]: the centre that each row's group would have without it."""
        groups = self.of_row[rows]
        sizes = self.sizes[groups, None]
        return (sizes * self.centres[groups].astype(np.float32) - self.vectors[rows]) / (sizes - 1)


def distinct_rows(vectors: np.ndarray) -> np.ndarray:
    """The indices of the rows that are no near copy of an earlier one."""
    if not len(vectors):
        return np.arange(0)
    centred = unit_length(vectors - vectors.mean(0))
    is_copy = np.tril(centred @ centred.T > SAME_ROW, -1).any(1)
    _, first = np.unique(vectors.astype(np.float16), axis=0, return_index=True)
    return np.intersect1d(first, np.flatnonzero(~is_copy))


def _divided(vectors: np.ndarray, rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Bisecting k-means, with cuts that leave as many groups of `size` as the rows can fill."""
    count = len(rows)
    if count < 2 * size:
        return [rows]
    centred = vectors[rows] - vectors[rows].mean(0)
    direction = centred[(centred**2).sum(1).argmax()]
    for _ in range(6):  # towards the principal axis
        direction = unit_length((centred @ direction)[None] @ centred)[0]
    cuts = np.arange(size, count - size + 1)
    cuts = cuts[cuts // size + (count - cuts) // size == count // size]
    for _ in range(3):
        positions = centred @ direction
        order = np.argsort(positions, kind="stable")
        separation = np.cumsum(positions[order])[cuts - 1] ** 2 / (cuts * (count - cuts))
        low, high = np.split(order, [cuts[separation.argmax()]])
        direction = centred[high].mean(0) - centred[low].mean(0)
    return _divided(vectors, rows[low], size) + _divided(vectors, rows[high], size)
