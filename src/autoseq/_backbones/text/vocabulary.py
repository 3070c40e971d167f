"""Text to T5's tokens and back. Whatever a text holds, it never yields a control token."""

import re
import string
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from tokenizers import Encoding, Tokenizer

WORD_START = "▁"
_SENTINEL = re.compile(r"▁?<extra_id_(\d+)>")


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self.pieces: dict[str, int] = tokenizer.get_vocab()
        sentinels = self._sentinels()
        self.mask, self.mask_end = sentinels[0], sentinels[1]
        self.end, self.unknown = self.pieces["</s>"], self.pieces["<unk>"]
        self.word_start = self.pieces.get(WORD_START)
        self.controls = {self.pieces["<pad>"], self.end, *sentinels.values()}

    def encode(self, text: str) -> list[int]:
        tokens = self.tokenizer.encode(text, add_special_tokens=False).ids
        if self.controls.isdisjoint(tokens):
            return tokens
        return [plain for token in tokens for plain in self._spelled_out(token)]

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self.tokenizer.decode(list(tokens)).split())

    def shorten(self, text: str, tokens: int) -> str:
        """The start of `text` that its first `tokens` tokens cover."""
        offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
        return text if len(offsets) <= tokens else text[: offsets[tokens][0]]

    def unknown_share(self, text: str) -> float:
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        return unknown_share(text, encoding, self.unknown)

    @cached_property
    def plain_text(self) -> re.Pattern[str]:
        return plain_text_pattern(self.tokenizer, self.unknown)

    @cached_property
    def phrase_tokens(self) -> list[int]:
        """What a searched phrase may hold: no control or unknown token, bare space or dot run."""
        banned = {*self.controls, self.unknown, self.word_start}
        return sorted(
            t for piece, t in self.pieces.items() if t not in banned and ".." not in piece
        )

    @cached_property
    def word_tokens(self) -> list[int]:
        """Those that start a word or a number."""
        return sorted(t for p, t in self.pieces.items() if p[0] == WORD_START and p[1:].isalnum())

    @cached_property
    def punctuation(self) -> frozenset[int]:
        return frozenset(
            token
            for piece, token in self.pieces.items()
            if all(unicodedata.category(letter)[0] == "P" for letter in piece.lstrip(WORD_START))
        )

    def _sentinels(self) -> dict[int, int]:
        matches = ((_SENTINEL.fullmatch(piece), token) for piece, token in self.pieces.items())
        return {int(match[1]): token for match, token in matches if match}

    def _spelled_out(self, token: int) -> list[int]:
        if token not in self.controls:
            return [token]
        piece = str(self.tokenizer.id_to_token(token)).lstrip(WORD_START)
        return self.encode(piece[:1]) + self.encode(piece[1:])


def plain_text_pattern(tokenizer: Tokenizer, unknown_token: int | None) -> re.Pattern[str]:
    """Matches texts that surely have no unknown token, and at most a token for each character.

    That spares most rows the tokenizer, which takes as long as a quick stage's whole answer.
    """
    # "<" may open a control token's name, and WordPiece gives up on a word of over 100 characters.
    characters = (string.ascii_letters + string.digits + string.punctuation).replace("<", "")
    spelled = [c for c in characters if unknown_token not in tokenizer.encode(f"{c} {c * 7}").ids]
    letter = f"[{re.escape(''.join(spelled))}]" if spelled else "(?!)"
    return re.compile(f"(?:{letter}{{1,60}}+(?: |$))*+")


def unknown_share(text: str, encoding: Encoding, unknown_token: int | None) -> float:
    """The share of a text's visible characters that no token spells, as far as it was encoded."""
    if unknown_token not in encoding.ids:
        return 0.0
    spans = zip(encoding.ids, encoding.offsets, strict=True)
    unknown = "".join(text[start:end] for token, (start, end) in spans if token == unknown_token)
    encoded = text[: max(end for _, end in encoding.offsets)]
    return len("".join(unknown.split())) / max(1, len("".join(encoded.split())))
