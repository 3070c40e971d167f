"""Salted digests, by which a model recognises its labelled rows without holding their texts.

A digest confirms a guessed text, so a model folder holds none. They are in the user's own cache.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from autoseq._data.examples import Text
from autoseq._tables.cells import folded

DIGEST_BYTES = 8


@dataclass(frozen=True)
class RowVectors:
    rows: np.ndarray  # [rows]: indices in the training rows
    vectors: np.ndarray  # [rows, width], float16, from the model's first sentence encoder


@dataclass(frozen=True)
class RowDigests:
    """The training rows, followed by any dev rows. Case and spacing do not change a digest."""

    # None if the rows are `anonymous`.
    salt: str | None
    digests: list[str]
    # For each row, the indices of its classes. A regressor's rows have none.
    label_sets: list[list[int]]
    # Row numbers in the user's table, or indices in their list.
    numbers: list[int]
    # A regressor's labels.
    values: list[float] | None = None
    # Made when the texts are left out, so that a similar row can still be named.
    vectors: RowVectors | None = None

    @classmethod
    def of(
        cls, texts: Sequence[Text], label_sets: list[list[int]], numbers: list[int]
    ) -> "RowDigests":
        return cls(None, [""] * len(texts), label_sets, numbers).knowing(texts)

    def knowing(self, texts: Sequence[Text]) -> "RowDigests":
        """Return these rows with the digests of their `texts`. An unknown text is empty."""
        # The salt comes from all of the texts, so that the same fit gives the same digests.
        salt = _digest("".join(_digest("", text) for text in texts), ())
        pairs = zip(texts, self.digests, strict=True)
        digests = [_digest(salt, text) if text else former for text, former in pairs]
        return replace(self, salt=salt, digests=digests)

    def anonymous(self) -> "RowDigests":
        """In place of its digest, each row has the index of the first row with the same text."""
        firsts = [str(self.rows_by_digest[digest][0]) for digest in self.digests]
        return replace(self, salt=None, digests=firsts, vectors=None)

    def rows_with(self, text: Text) -> list[int]:
        """Return the indices of the rows that have this text."""
        return self.rows_by_digest.get(_digest(self.salt, text), []) if self.salt else []

    @cached_property
    def rows_by_digest(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for row, digest in enumerate(self.digests):
            groups.setdefault(digest, []).append(row)
        return groups


def _digest(salt: str, text: Text) -> str:
    content = "\n".join([salt, *map(folded, text)])
    return hashlib.blake2b(content.encode(), digest_size=DIGEST_BYTES).hexdigest()
