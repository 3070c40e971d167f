"""How far each group's shares lie from the whole table's.

A model's mistakes blur groups together, so its own gaps are too small. A group's mean probabilities
are a mixture of each class's usual ones, and solving for the mixture undoes the blur (Bella et al.
2010). This assumes that the model confuses the classes alike in every group.
"""

from collections.abc import Sequence

import numpy as np

from autoseq._model.estimates import HELD_OUT_ROW_WORTH
from autoseq._trust.counting.shares import KnownRows, Totals

# Besides its labelled rows, a class gets this many table rows that look like it. It also gets part
# of a row from anywhere in the table, since a few right answers do not rule out mistakes.
LIKELY_ROWS, STRAY_ROW = 2, 0.3
# Keeps the equations solvable where the model cannot tell two classes apart.
RIDGE = 1e-4
# Draws are solved in batches of about this many numbers.
BATCH_NUMBERS = 2_000_000


def gap_draws(
    table: Totals, groups: Sequence[Totals], labelled: KnownRows, draws: int
) -> np.ndarray:
    """[groups, draws, classes], from a Bayesian bootstrap of the labelled and the table's rows."""
    rng, classes = np.random.default_rng(0), len(table.mean)
    blurred = np.stack([_mean_draws(group, table, draws, rng) for group in groups], -1)
    odds = table.sample + 1e-9
    likely = np.stack(
        [rng.choice(len(odds), (draws, LIKELY_ROWS), p=column / column.sum()) for column in odds.T],
        axis=1,
    )
    batch = max(1, BATCH_NUMBERS // (classes * max(classes, len(labelled))))
    for start in range(0, draws, batch):
        part = slice(start, start + batch)
        size = len(likely[part])
        members = labelled.truth.T * rng.gamma(HELD_OUT_ROW_WORTH, size=(size, 1, len(labelled)))
        strays = table.sample[rng.integers(len(odds), size=(size, classes))]
        usual = members @ labelled.probabilities + table.sample[likely[part]].sum(2)
        usual += rng.gamma(STRAY_ROW, size=(size, classes, 1)) * strays
        usual /= usual.sum(2, keepdims=True)
        system = usual @ usual.swapaxes(1, 2) + RIDGE * np.eye(classes)
        blurred[part] = np.linalg.solve(system, usual @ blurred[part])
    return blurred.transpose(2, 0, 1)


def _mean_draws(group: Totals, table: Totals, draws: int, rng: np.random.Generator) -> np.ndarray:
    """[draws, classes]: the group's mean probabilities less the table's."""
    if not group.rows:
        return np.zeros((draws, len(table.mean)), np.float32)
    weights = rng.standard_exponential((draws, len(group.sample))) * group.sample_weights
    noise = weights @ group.sample / weights.sum(1, keepdims=True) - group.sample_mean
    noise *= np.sqrt(len(group.sample) / group.rows)
    return (group.mean + noise - table.mean).astype(np.float32)
