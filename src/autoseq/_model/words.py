"""A text's spelling as a vector, which takes no network and a few microseconds a word.

Its words, word pairs and runs of letters are hashed into a small table. No vocabulary is kept,
since one would list the users' words, and unrelated words share each bucket.
"""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from autoseq._data.examples import Text

# What a head names as both its backbone and its feature, in order to read these vectors.
WORDS = "words"
# Saved heads depend on these, and on the hashes below. A change needs a new feature name.
BUCKETS = 2048
LETTER_RUNS = (3, 4, 5)
MOST_CHARACTERS = 4000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"\w+|[^\w\s]")


def hashed_words(texts: Sequence[Text], least_rows: int = 1) -> np.ndarray:
    """[rows, BUCKETS], of about unit length, from the terms that `least_rows` of them share."""
    terms = [_terms(" ".join(text)) for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(found) for found in terms])
    hashes = np.concatenate([np.zeros(0, np.uint64), *terms])
    weights = np.where(hashes >> np.uint64(63), 1.0, -1.0)
    weights /= np.sqrt(np.bincount(rows, minlength=len(texts)))[rows]
    if least_rows > 1:
        _, term_of_hash, rows_with_term = np.unique(hashes, return_inverse=True, return_counts=True)
        weights *= rows_with_term[term_of_hash] >= least_rows
    cells = rows * BUCKETS + (hashes >> np.uint64(32)).astype(np.int64) % BUCKETS
    sums = np.bincount(cells, weights, len(texts) * BUCKETS)
    return sums.astype(np.float32).reshape(len(texts), BUCKETS)


def _terms(text: str) -> np.ndarray:
    """Return the distinct hashes of a text's terms."""
    words = _WORD.findall(text[:MOST_CHARACTERS].casefold())
    phrases = [*words, *map(" ".join, pairwise(words))]
    found = [np.array([zlib.crc32(p.encode(errors="replace")) for p in phrases], np.uint64)]
    spelling = f" {' '.join(words)} ".encode("utf-32-le", errors="replace")
    letters = runs = np.frombuffer(spelling, "<u4").astype(np.uint64)
    for length in range(2, max(LETTER_RUNS) + 1):
        runs = runs[:-1] * _MULTIPLIER + letters[length - 1 :]
        if length in LETTER_RUNS:
            found.append(runs)
    return np.unique(np.concatenate(found)) * _MULTIPLIER
