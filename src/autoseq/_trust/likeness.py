"""How labelled texts compare with the texts that they are to stand for.

It goes by spelling, which needs no network, and so serves every method and every stage alike.
"""

import re
from collections.abc import Sequence

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.backbone import unit_length
from autoseq._tables.cells import folded

WIDTH, GRAM_LETTERS, MOST_LETTERS = 512, 4, 400
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Texts whose spellings have this cosine are near copies.
NEAR_COPY = 0.7
# Of near copies that the blank rows have none of, this many teach.
MOST_NEAR_COPIES = 2
# Near copies are counted among this many of the labelled rows.
MOST_COMPARED = 2000
# A sample is plainly unlike the rest if its mean is this many standard errors away, and is further
# off than that of a random sample of this many rows would be.
UNLIKE_ERRORS, UNLIKE_ROWS = 3.5, 100
# Or if a labelled row is the longer of a pair this far from half of the time.
UNLIKE_LENGTH_ERRORS, UNLIKE_LENGTHS = 4.5, 0.3


def spellings(texts: Sequence[Text]) -> np.ndarray:
    """[texts, WIDTH]: unit vectors of hashed runs of letters. All numbers are spelt alike."""
    spelt = [_plain_letters(text) for text in texts]
    letters = np.frombuffer("".join(spelt).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in spelt])
    runs, starts = np.zeros(len(letters) - GRAM_LETTERS + 1, np.uint64), slice(1 - GRAM_LETTERS)
    for offset in range(GRAM_LETTERS):
        runs = (runs + letters[offset:][: len(runs)]) * _MIXER
    # Each distinct run of a text counts once. Its hash gives it a place and a sign.
    keys = (rows[starts] << 32) + (runs >> np.uint64(32)).astype(np.int64)
    keys = np.unique(keys[rows[starts] == rows[GRAM_LETTERS - 1 :]])
    places, signs = (keys >> 32) * WIDTH + (keys >> 1) % WIDTH, 2.0 * (keys & 1) - 1
    sums = np.bincount(places, signs, len(texts) * WIDTH)
    return unit_length(sums.reshape(-1, WIDTH).astype(np.float32))


def _plain_letters(text: Text) -> str:
    words = re.sub(r"\d+", "0", " ".join(part[:MOST_LETTERS] for part in text).casefold())
    # A text of emoji or signs alone keeps them.
    words = re.sub(r"\W+", " ", words).strip() or words.strip()
    return f" {words} ".ljust(GRAM_LETTERS)


def copy_keys(texts: Sequence[Text]) -> list[Text]:
    """Equal for texts that differ only in case and spacing."""
    return [tuple(map(folded, text)) for text in texts]


def first_copies(texts: Sequence[Text]) -> np.ndarray:
    """[texts]: true for the first of each text's copies."""
    firsts: dict[Text, int] = {}
    rows = enumerate(copy_keys(texts))
    return np.array([firsts.setdefault(key, row) == row for row, key in rows], dtype=bool)


def near_copy_votes(labelled: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """[labelled]: near copies share one vote, plus as many as their like among the blanks earn."""
    step = -(-len(labelled) // MOST_COMPARED)
    among_labelled = np.maximum(
        1, step * ((labelled @ labelled[::step].T >= NEAR_COPY).sum(1) - 1) + 1
    )
    among_blank = (labelled @ blank.T >= NEAR_COPY).mean(1) * len(labelled)
    return np.minimum(1, (1 + among_blank) / among_labelled)


def filled_down(
    texts: Sequence[Text], labels: Sequence[object], blank: Sequence[Text]
) -> list[int]:
    """Near copies of earlier rows with the same label, beyond their like among the blanks."""
    if not blank or not MOST_NEAR_COPIES < len(texts) <= MOST_COMPARED:
        return []
    spelt, codes = spellings(texts), {label: code for code, label in enumerate(labels)}
    classes = np.array([codes[label] for label in labels])
    is_copy = (spelt @ spelt.T >= NEAR_COPY) & (classes[:, None] == classes)
    earned = (spelt @ spellings(blank).T >= NEAR_COPY).mean(1) * len(texts)
    return np.flatnonzero(np.tril(is_copy, -1).sum(1) >= MOST_NEAR_COPIES + 3 * earned).tolist()


def mean_gap(labelled: np.ndarray, weights: np.ndarray, blank: np.ndarray) -> tuple[float, float]:
    """How far apart two sets of vectors are: in standard errors, and as a share of their spread.

    This is the unbiased maximum mean discrepancy under a linear kernel (Gretton et al. 2012).
    """
    weights, centre = weights / weights.sum(), blank.mean(0)
    labelled, blank = labelled - centre, blank - centre
    covariance = blank.T @ blank / len(blank)
    spread, squares = float(np.trace(covariance)) + 1e-9, float(weights @ weights)
    with_itself = weights**2 @ (labelled**2).sum(1)
    gap = (((weights @ labelled) ** 2).sum() - with_itself) / max(1 - squares, 1e-9)
    gap -= spread / len(blank)
    error = (squares + 1 / len(blank)) * np.sqrt(2 * (covariance**2).sum()) + 1e-9
    return float(gap / error), float(gap / spread)


def length_gap(
    labelled: Sequence[Text], weights: np.ndarray, blank: Sequence[Text]
) -> tuple[float, float]:
    """How far from 1/2 the chance is that a labelled text is the longer: in errors, and plain."""
    lengths = [sum(map(len, text)) for text in labelled]
    others = np.sort([sum(map(len, text)) for text in blank])
    ranks = np.searchsorted(others, lengths, "left") + np.searchsorted(others, lengths, "right")
    weights = weights / weights.sum()
    gap = abs(float(weights @ ranks) / (2 * len(others)) - 0.5)
    return gap / float(np.sqrt((weights @ weights + 1 / len(others)) / 12)), gap
