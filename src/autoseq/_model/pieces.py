"""A long text is read in pieces, whose features are averaged.

Sizes are in UTF-8 bytes, which follow the count of tokens across scripts as characters do not.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.backbone import Backbone, Coverage

MOST_BYTES = 16_000
MOST_PIECES = 40
BYTES_A_TOKEN = 3.5
# Enough for a text with a token in each byte.
_MOST_HALVINGS = 3
# A piece holds a sentence or two, and a text this short is never cut up.
LEAST_PIECE_BYTES, LEAST_WHOLE_BYTES = 160, 600
_SENTENCE_END = re.compile(r"(?<=[.!?\u061f\u0964])\s+|(?<=[\u3002\uff01\uff1f])|\s*\n\s*")


@dataclass(frozen=True)
class Splitter:
    # Texts up to this size are read whole.
    whole_bytes: int
    # Longer ones go in pieces of about the training texts' size, which the heads have learnt from.
    piece_bytes: int
    # Whether a piece with too many tokens is cut again. Folders before version 5 shortened it.
    halves: bool = False

    @classmethod
    def fitting(cls, texts: Sequence[Text], max_tokens: int) -> "Splitter":
        most = int(BYTES_A_TOKEN * max_tokens)
        usual = int(np.quantile([_size(text) for (text,) in texts], 0.95))
        return cls(
            whole_bytes=min(most, max(LEAST_WHOLE_BYTES, 3 * usual)),
            piece_bytes=min(most, max(LEAST_PIECE_BYTES, usual)),
            halves=True,
        )

    def split(self, text: str) -> list[str]:
        if _size(text) <= self.whole_bytes:
            return [text]
        text = _first_bytes(text, MOST_BYTES)
        size = min(self.whole_bytes, max(self.piece_bytes, _size(text) // MOST_PIECES))
        pieces: list[str] = []
        for sentence in _sentences(text, size):
            if pieces and _size(pieces[-1]) + _size(sentence) < size:
                pieces[-1] += f" {sentence}"
            else:
                pieces.append(sentence)
        return pieces or [""]


@dataclass(frozen=True)
class Pieces:
    texts: list[Text]
    rows: np.ndarray  # [pieces]: the row that each came from, in order
    weights: np.ndarray  # [pieces]
    cut_short: np.ndarray  # [rows]: whether the row went on past MOST_BYTES

    @classmethod
    def of(cls, texts: Sequence[Text], splitter: Splitter | None) -> "Pieces":
        if splitter is None:
            return cls(
                list(texts), np.arange(len(texts)), np.ones(len(texts)), np.zeros(len(texts), bool)
            )
        split = [splitter.split(text) for (text,) in texts]
        return cls(
            texts=[(piece,) for parts in split for piece in parts],
            rows=np.repeat(np.arange(len(split)), [len(parts) for parts in split]),
            weights=np.array([max(1.0, _size(piece)) for parts in split for piece in parts]),
            cut_short=np.array([_size(text) > MOST_BYTES for (text,) in texts], dtype=bool),
        )

    def halving(self, chosen: np.ndarray) -> "Pieces":
        """Cut the `chosen` pieces in two, between words if they have any."""
        split = [
            [(part,) for part in _halves(text[0])] if is_chosen else [text]
            for text, is_chosen in zip(self.texts, chosen, strict=True)
        ]
        texts = [text for parts in split for text in parts]
        rows = np.repeat(self.rows, list(map(len, split)))
        weights = np.array([max(1.0, _size(text)) for (text,) in texts])
        return Pieces(texts, rows, weights, self.cut_short)

    def keeping(self, kept: np.ndarray, weights: np.ndarray | None = None) -> "Pieces":
        texts = [text for text, keeps in zip(self.texts, kept, strict=True) if keeps]
        weights = self.weights if weights is None else weights
        return Pieces(texts, self.rows[kept], weights[kept], self.cut_short)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """[pieces, width] to [rows, width]. A row with no piece gets zeros."""
        totals = np.bincount(self.rows, self.weights, len(self.cut_short))
        shares = (self.weights / totals[self.rows]).astype(values.dtype)
        means = np.zeros((len(totals), values.shape[1]), values.dtype)
        np.add.at(means, self.rows, values * shares[:, None])
        return means

    def largest(self, values: np.ndarray) -> np.ndarray:
        """[pieces] to [rows]."""
        found = np.full(len(self.cut_short), -np.inf)
        np.maximum.at(found, self.rows, values)
        return found


def covered_pieces(
    texts: Sequence[Text], splitter: Splitter | None, backbones: Sequence[Backbone]
) -> tuple[Pieces, list[list[Coverage]]]:
    """Return pieces that each backbone reads whole, and how it covers them.

    Figures, codes and links have more tokens than their bytes suggest, so those are cut again.
    """
    pieces, rounds = (
        Pieces.of(texts, splitter),
        _MOST_HALVINGS if splitter and splitter.halves else 0,
    )
    while True:
        coverages = [backbone.coverage(pieces.texts) for backbone in backbones]
        too_long = np.any([[piece.shortened for piece in found] for found in coverages], 0)
        if not rounds or not too_long.any():
            return pieces, coverages
        pieces, rounds = pieces.halving(too_long), rounds - 1


def length_limit(splitter: Splitter | None, max_tokens: int) -> str:
    """How much of a row is read, in words for the user."""
    if splitter is None:
        return f"{max_tokens} tokens"
    return f"{MOST_BYTES:,} bytes ({max_tokens} tokens a piece)"


def _halves(text: str) -> list[str]:
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2, middle + 1)
    cut = space if space > 0 else middle
    return [half for half in (text[:cut].strip(), text[cut:].strip()) if half] or [text]


def _sentences(text: str, most_bytes: int) -> Iterator[str]:
    for sentence in map(str.strip, _SENTENCE_END.split(text)):
        while _size(sentence) > most_bytes:
            start = _first_bytes(sentence, most_bytes)
            start = start.rpartition(" ")[0] or start
            yield start
            sentence = sentence[len(start) :].lstrip()
        if sentence:
            yield sentence


def _size(text: str) -> int:
    return len(text.encode())


def _first_bytes(text: str, count: int) -> str:
    return text[:count].encode()[:count].decode(errors="ignore")
