"""Rows as the sentence encoder's tokens."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from autoseq._text.prompt import CHARACTERS_PER_TOKEN, as_typed

MAX_TOKENS = 256


class SentenceTokenizer:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        tokenizer.encode_special_tokens = True  # a text's own "[SEP]" stays text
        self.tokenizer = tokenizer

    def tokens(self, texts: Sequence[Sequence[str]]) -> list[list[int]]:
        joined = (as_typed(" ".join(text))[: CHARACTERS_PER_TOKEN * MAX_TOKENS] for text in texts)
        return [self.tokenizer.encode(text).ids for text in joined]
