"""The rows that the checks need to stand for, once people have reviewed others by choice."""

import numpy as np

# The reviewed end of a frame may keep unlabelled rows up to this share of itself, and of the table.
OPEN_SHARE_OF_END, OPEN_SHARE_OF_TABLE = 0.05, 0.01
LEAST_CHECKS_LEFT = 10


def without_reviewed_end(
    in_frame: np.ndarray, is_labelled: np.ndarray, is_check: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """People review the least confident rows. Where they did all of them, nothing is left to infer.

    The cut goes by confidence alone, so the checks above it are a random sample of the rows there.
    """
    rows = np.flatnonzero(in_frame)
    rows = rows[np.argsort(confidence[rows], kind="stable")]
    unlabelled, checks = np.cumsum(~is_labelled[rows]), np.cumsum(is_check[rows])
    most = np.minimum(
        OPEN_SHARE_OF_END * np.arange(1, len(rows) + 1), OPEN_SHARE_OF_TABLE * len(in_frame)
    )
    is_reviewed = is_labelled[rows] & ~is_check[rows]
    ends = is_reviewed & (unlabelled <= most) & (checks[-1] - checks >= LEAST_CHECKS_LEFT)
    if not ends.any():
        return in_frame
    return in_frame & ((confidence >= confidence[rows[ends][-1]]) | ~is_labelled)
