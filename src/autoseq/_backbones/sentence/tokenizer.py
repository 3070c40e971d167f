"""Rows as a sentence encoder's tokens."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Encoding, Tokenizer

from autoseq._backbones.text.prompt import CHARACTERS_PER_TOKEN, as_typed
from autoseq._backbones.text.vocabulary import plain_text_pattern, unknown_share
from autoseq._data.examples import Text
from autoseq._model.backbone import Coverage, Files

TOKENIZER = "tokenizer.json"


class SentenceTokenizer:
    def __init__(
        self, tokenizer: Tokenizer, max_tokens: int, prompt: str = "", shares_room: bool = True
    ) -> None:
        """With `shares_room`, a long text of a pair is shortened so that the other is read too."""
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        tokenizer.encode_special_tokens = True  # a text's own "[SEP]" stays text
        self._tokenizer, self.max_tokens = tokenizer, max_tokens
        self.prompt, self._shares_room = prompt, shares_room
        unknown = (tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>"))
        self._unknown = next((token for token in unknown if token is not None), None)

    def joined(self, text: Text) -> str:
        """A row's fields as one string, without the prompt."""
        fields = [as_typed(field)[: CHARACTERS_PER_TOKEN * self.max_tokens] for field in text]
        if self._shares_room and len(fields) > 1 and self._encode(" ".join(fields)).overflowing:
            fields = self._within_room(fields)
        return " ".join(filter(None, fields))

    def tokens(self, texts: Sequence[Text]) -> list[list[int]]:
        return [self._encode(self.joined(text)).ids for text in texts]

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        found, room = [], self.max_tokens - len(self._encode("").ids) - 1
        for text in texts:
            whole = as_typed(" ".join(text))[: CHARACTERS_PER_TOKEN * self.max_tokens]
            if len(whole) < room and not self.prompt and self._plain_text.fullmatch(whole):
                found.append(Coverage(shortened=False, unknown_share=0.0))
                continue
            encoding = self._encode(whole)
            unknown = unknown_share(self.prompt + whole, encoding, self._unknown)
            found.append(Coverage(bool(encoding.overflowing), unknown))
        return found

    @property
    def vocabulary_size(self) -> int:
        return self._tokenizer.get_vocab_size()

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "max_tokens": self.max_tokens,
            "prompt": self.prompt,
            "shares_room": self._shares_room,
        }

    def save(self, folder: Path) -> dict[str, Any]:
        (folder / TOKENIZER).write_text(self._tokenizer.to_str(), "utf-8")
        return {"tokenizer": self.settings}

    @classmethod
    def load(cls, files: Files, settings: dict[str, Any]) -> "SentenceTokenizer":
        with files.reading(TOKENIZER) as file:
            tokenizer = Tokenizer.from_file(str(file))
        return cls(tokenizer, **settings["tokenizer"])

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled tokenizer forgets `encode_special_tokens`.
        return type(self), (self._tokenizer, *self.settings.values())

    @cached_property
    def _plain_text(self) -> re.Pattern[str]:
        return plain_text_pattern(self._tokenizer, self._unknown)

    def _encode(self, text: str) -> Encoding:
        return self._tokenizer.encode(self.prompt + text)

    def _within_room(self, fields: list[str]) -> list[str]:
        """The longest fields cut down to one length."""
        offsets = [self._tokenizer.encode(f, add_special_tokens=False).offsets for f in fields]
        room, limit = self.max_tokens - len(self._encode("").ids), self.max_tokens
        while limit > 1 and sum(min(limit, len(spans)) for spans in offsets) > room:
            limit -= 1
        return [
            field[: spans[limit - 1][1]] if len(spans) >= limit else field
            for field, spans in zip(fields, offsets, strict=True)
        ]
