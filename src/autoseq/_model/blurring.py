"""Held-out logits that serve every estimate, and by which no text can be recognised.

A dev row's held-out logits are exactly what the model gives for its text, and with many classes a
cross-validated row's are close to that. So each row keeps its answer and its rank by confidence,
and little else.
"""

import numpy as np

from autoseq._model.tasks import Task, softmax

# In log-odds. A value keeps its cell of this width, and its rank within the cell.
CELL = 0.25
# A mean of fewer rows than this says too much of each.
LEAST_AVERAGED_ROWS = 8
# The share of its row's doubt that a missed label has is rounded to a power of this.
SHARE_STEP = 1.5
_TINY = 1e-12


def with_blurred_confidence(task: Task, logits: np.ndarray) -> np.ndarray:
    """Move each row's confidence within its cell. The answers and their order stay as they are."""
    if not len(logits) or logits.shape[1] < 2:
        return logits
    if task.several_labels:
        return _blurred_by_label(task, logits)
    is_best = task.decisions(logits)
    rivals = np.logaddexp.reduce(np.where(is_best, -np.inf, logits.astype(np.float64)), axis=1)
    odds = logits[is_best] - rivals
    chance = -np.log(logits.shape[1] - 1)
    lead = logits[is_best] - np.where(is_best, -np.inf, logits).max(1)
    # A near tie must not turn over.
    shift = np.maximum(chance + _evenly_in_cells(odds - chance) - odds, -0.999 * lead)
    return (logits + is_best * np.where(np.abs(shift) < 1e-4, 0, shift)[:, None]).astype(np.float32)


def blurred(task: Task, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Also hide which other classes each row leant to, apart from a label that it missed."""
    logits = with_blurred_confidence(task, logits)
    if not len(logits):
        return logits
    if task.several_labels:
        return _dealt_again(task, logits, targets == 1)
    return _with_typical_rivals(logits, targets == 1) if logits.shape[1] > 2 else logits


def _evenly_in_cells(values: np.ndarray) -> np.ndarray:
    """Space the distinct values of each cell evenly across it. Doing so twice changes nothing."""
    order = np.argsort(values, kind="stable")
    cells = np.floor(values[order] / CELL)
    is_new = (np.diff(values[order], prepend=-np.inf) > 1e-5) | (np.diff(cells, prepend=0) != 0)
    _, first, cell, sizes = np.unique(
        cells[is_new], return_index=True, return_inverse=True, return_counts=True
    )
    places = (np.arange(len(cell)) - first[cell] + 0.5) / sizes[cell]
    spaced = np.empty(len(values))
    spaced[order] = (CELL * (cells[is_new] + places))[np.cumsum(is_new) - 1]
    return spaced


def _with_typical_rivals(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Share out each row's doubt as the rows with the same answer do on average."""
    best = logits.argmax(1)
    is_best = best[:, None] == np.arange(logits.shape[1])
    others = np.where(is_best, -np.inf, logits.astype(np.float64))
    shares, odds = softmax(others), logits.max(1) - np.logaddexp.reduce(others, axis=1)
    is_missed = truth & ~is_best
    is_plain = ~is_best & ~is_missed

    is_typical = is_best.sum(0) >= LEAST_AVERAGED_ROWS
    means = np.where(is_typical[:, None], is_best.T @ shares + _TINY, 1)
    typical = means[best] * is_plain
    typical /= typical.sum(1, keepdims=True)
    even = is_plain / is_plain.sum(1, keepdims=True)

    # No rival may overtake the answer, so none gets more than this share.
    most = 0.9999 * np.exp(np.minimum(odds, 0))
    missed = np.log(np.maximum((shares * is_missed).sum(1), _TINY)) / np.log(SHARE_STEP)
    least = 1 - most * is_plain.sum(1)
    missed = np.clip(SHARE_STEP ** missed.round(), least, 0.999 * most) * is_missed.any(1)
    room = most / (1 - missed) - even.max(1)
    unevenness = np.clip(room / np.maximum((typical - even).max(1), _TINY), 0, 1)[:, None]
    plain = (1 - missed)[:, None] * (even + unevenness * (typical - even))
    rivals = np.log(np.maximum(plain + is_missed * missed[:, None], _TINY)) - odds[:, None]
    return np.where(is_best, 0, np.minimum(rivals, -1e-5)).astype(np.float32)


def _blurred_by_label(task: Task, logits: np.ndarray) -> np.ndarray:
    """All labels share their cells, which start at each label's threshold."""
    margins = task.margins(logits.astype(np.float64))
    moved = logits + _evenly_in_cells(margins.ravel()).reshape(margins.shape) - margins
    before, after = (task.decisions(task.probabilities(rows)) for rows in (logits, moved))
    # A row with no label over its threshold gets its likeliest, which must stay the likeliest.
    lifted = np.where(before & ~after, moved.max(1, keepdims=True) + 1e-3, moved)
    return lifted.astype(np.float32)


def _dealt_again(task: Task, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Deal each label's logits to other rows, the closest calls to the most doubtful rows.

    Only labels that were rightly left out move, so each label keeps its distribution and mistakes.
    """
    probabilities = task.probabilities(logits)
    chosen, order = task.decisions(probabilities), np.argsort(task.doubt(probabilities))
    lowest_chosen = np.where(chosen, logits, np.inf).min(1)
    dealt = logits.copy()
    for label in range(logits.shape[1]):
        rows = order[~(chosen | truth)[order, label]]
        dealt[rows, label] = np.minimum(np.sort(logits[rows, label]), lowest_chosen[rows] - 1e-3)
    return dealt
