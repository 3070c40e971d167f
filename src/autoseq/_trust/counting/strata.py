"""Weights for a sample that may have been drawn group by group, such as 50 rows of each team."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

# A stratum with fewer checked rows is merged with the other such strata.
LEAST_ROWS = 5
# Weighing by a column that played no part in the draw costs little, so weak evidence is enough.
P_VALUE = 0.05
MOST_FOUND_COLUMNS, RAKING_ROUNDS = 2, 25


def stratum_weights(
    sample: np.ndarray, named: Sequence[np.ndarray], others: Sequence[np.ndarray]
) -> np.ndarray:
    """Rake the sampled rows to the table's numbers of rows in each stratum (Deming 1940).

    Each column has a code from 0 for each row of the table, and `sample` indexes them. The `named`
    columns always count. Of the `others`, those count that the sample is out of proportion to.
    """
    evidence = [_p_value(column, sample) for column in others]
    likeliest = np.argsort(evidence, kind="stable")[:MOST_FOUND_COLUMNS]
    found = [others[index] for index in likeliest if evidence[index] < P_VALUE]
    columns = [_merged(column, sample) for column in (*found, *named)]
    weights = np.ones(len(sample))
    for column in columns * RAKING_ROUNDS:
        sizes = np.bincount(column)
        weights *= sizes[column[sample]] / np.bincount(column[sample], weights)[column[sample]]
    return weights


def _p_value(column: np.ndarray, sample: np.ndarray) -> float:
    """The chance that a simple random sample would be as far out of proportion."""
    codes = np.unique(column, return_inverse=True)[1]
    sizes = np.bincount(codes)
    drawn = np.bincount(codes[sample], minlength=len(sizes))
    if len(sizes) < 2:
        return 1.0
    # The same number from each group is a design, however close the groups are in size.
    if len(ample := drawn[drawn < sizes]) > 1 and ample.min() == ample.max() >= LEAST_ROWS:
        return 0.0
    expected = len(sample) * sizes / sizes.sum()
    return float(chdtrc(len(sizes) - 1, ((drawn - expected) ** 2 / expected).sum()))


def _merged(column: np.ndarray, sample: np.ndarray) -> np.ndarray:
    drawn = np.bincount(column[sample], minlength=column.max() + 1)
    is_thin = drawn < LEAST_ROWS
    # If the thin strata are too few even together, they join the one with the most checked rows.
    joined = is_thin.argmax() if drawn[is_thin].sum() >= LEAST_ROWS else drawn.argmax()
    return np.where(is_thin[column], joined, column)
