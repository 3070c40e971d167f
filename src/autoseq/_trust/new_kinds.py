"""Whether a batch has a group of rows that a model has no class for.

One row of a new kind looks like any odd row. Many of them make a neighbourhood whose rows are
closer to each other than to anything that the model knows. A class that has only grown makes a
neighbourhood too, but of rows that fit the class.
"""

from dataclasses import dataclass, replace

import numpy as np

from autoseq._model.backbone import unit_length
from autoseq._model.centres import distinct_rows
from autoseq._model.reference import Reference

LEAST_MEMBERS, MOST_KINDS = 5, 10
# A neighbourhood has an eighth of the batch's rows, up to this many.
NEIGHBOURHOOD = 16
# A batch that far outnumbers the reference has neighbourhoods that it missed by chance, so only a
# part of such a batch is tested.
LEAST_TESTED_ROWS, TESTED_A_REFERENCE_ROW, MOST_TESTED_ROWS = 300, 3, 1000
# A neighbourhood's evidence must pass this, over the root of the reference's rows, plus a part that
# grows as the batch holds more neighbourhoods or smaller ones. These were set on simulated batches
# of eleven tasks' pool rows, for about 3% of false alarms.
CHANCE_EVIDENCE = 1.25
USUAL_BATCH, BASE_EVIDENCE, LARGE_BATCH_EVIDENCE, SMALL_BATCH_EVIDENCE = 200, 0.035, 0.05, 0.04
# It must also pass the evidence among the model's own rows, times this.
USUAL_MARGIN = 1.25
# A row belongs to a kind if it is closer to it than to anything known, by more than all but this
# share of the batch's ordinary rows are.
STRAYS = 0.02
# A group is known if its share of the labelled rows is this part of its share of the batch.
LABELLED_PART = 0.3


@dataclass(frozen=True)
class NewKinds:
    reference: Reference
    kinds: np.ndarray  # [kinds, width]: centroids
    # [kinds]: how much closer to a kind than to anything known a row must be to belong to it.
    margins: np.ndarray

    def __len__(self) -> int:
        return len(self.kinds)

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """Return each row's kind, or -1."""
        points = self.reference.centred(vectors)
        similarity, is_inside = points @ self.kinds.T, self.depths(points) > 0
        return np.where(is_inside.any(1), np.where(is_inside, similarity, -1).argmax(1), -1)

    def depths(self, points: np.ndarray) -> np.ndarray:
        """[rows, kinds]: how far inside each kind these centred points lie."""
        return points @ self.kinds.T - self.reference.fit(points)[:, None] - self.margins


def find_new_kinds(
    reference: Reference, batch: np.ndarray, labelled: np.ndarray | None = None
) -> NewKinds | None:
    """Return the groups that have no class among these sentence vectors, in random order.

    A class such as "urgent" spans many subjects, which its centres blur. So where the `labelled`
    rows' vectors are at hand, a group that has its share of those is not new.
    """
    points = reference.centred(batch)
    # The reference counts near copies once, so a known template would look like a new kind.
    fit, left = reference.fit(points), distinct_rows(batch)
    most = min(MOST_TESTED_ROWS, max(LEAST_TESTED_ROWS, TESTED_A_REFERENCE_ROW * reference.rows))
    kinds, margins = list[np.ndarray](), list[float]()
    while len(kinds) < MOST_KINDS and len(tested := left[:most]) >= LEAST_MEMBERS:
        rows, evidence = _oddest_neighbourhood(reference, points[tested], fit[tested])
        needed = _needed_evidence(reference.rows, len(tested), len(rows))
        if evidence < max(needed, USUAL_MARGIN * reference.usual_evidence):
            break
        members = tested[rows]
        for _ in range(2):
            kind = unit_length(points[members].sum(0, keepdims=True))[0]
            lead = points @ kind - fit
            margin = _margin(lead, members)
            members = left[lead[left] > margin]
            if len(members) < LEAST_MEMBERS:
                break
        else:
            found = NewKinds(reference, kind[None], np.array([margin]))
            covered = 0 if labelled is None else np.mean(found.of(labelled) >= 0)
            if covered < LABELLED_PART * len(members) / len(batch):
                kinds.append(kind)
                margins.append(margin)
        left = np.setdiff1d(left, np.concatenate([members, tested[rows]]))
    return NewKinds(reference, np.array(kinds), np.array(margins)) if kinds else None


def calibrated(reference: Reference, vectors: np.ndarray) -> Reference:
    """Return the reference with the evidence among these rows, from which it was made."""
    points = reference.centred(vectors[distinct_rows(vectors)][:MOST_TESTED_ROWS])
    if len(points) < 2 * LEAST_MEMBERS:
        return reference
    _, evidence = _oddest_neighbourhood(reference, points, reference.fit(points))
    return replace(reference, usual_evidence=round(evidence, 2))


def _oddest_neighbourhood(
    reference: Reference, points: np.ndarray, fit: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return its rows, and how far their cohesion exceeds their fit, weighted by their misfit."""
    size = min(NEIGHBOURHOOD, max(LEAST_MEMBERS, len(points) // 8))
    sums = points[np.argsort(fit)[: len(points) // 2]]
    # Each worse-fitting row gathers its neighbours, and then drifts to those that fit badly.
    for aversion in (0, 0.5, 0.5):
        pull = unit_length(sums) @ points.T - aversion * fit
        rows = np.argpartition(-pull, size - 1, axis=1)[:, :size]
        sums = points[rows].sum(1)
    mean_cosine = ((sums**2).sum(1) - size) / (size * (size - 1))
    cohesion = np.sqrt(np.maximum(mean_cosine, 0))
    evidence = (cohesion - fit[rows].mean(1)) * (reference.misfit(fit)[rows] ** 2).mean(1)
    return rows[evidence.argmax()], float(evidence.max())


def _margin(lead: np.ndarray, members: np.ndarray) -> float:
    """The ordinary rows are those nearer to the whole batch's typical lead than to the members'."""
    halfway = (np.median(lead) + np.median(lead[members])) / 2
    ordinary = np.append(lead[lead < halfway], lead.min())
    return max(0.0, float(np.quantile(ordinary, 1 - STRAYS)))


def _needed_evidence(reference_rows: int, batch_rows: int, size: int) -> float:
    return float(
        CHANCE_EVIDENCE / np.sqrt(reference_rows)
        + BASE_EVIDENCE
        + LARGE_BATCH_EVIDENCE * np.log(max(1, batch_rows / USUAL_BATCH))
        + SMALL_BATCH_EVIDENCE * np.log(NEIGHBOURHOOD / size)
    )
