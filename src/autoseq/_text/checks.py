"""What users should hear about texts and phrases that T5 cannot take whole."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._text.prompt import MAX_PHRASE_TOKENS, EncodedRow, Phrase, Prompt

# Shares of a text's characters that the vocabulary cannot spell.
UNREADABLE = 0.5
_IMPAIRED = 0.1
_MULTILINGUAL = (
    "For other scripts, fit with multilingual checkpoints: --model google/mt5-base and, with the "
    "method 'auto', --sentence-model sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
)


@dataclass
class TextTally:
    """Counts troubled rows over any number of batches, for one warning at the end."""

    max_tokens: int
    rows: int = 0
    shortened: int = 0
    unreadable: int = 0
    impaired: int = 0

    def add(self, rows: Iterable[EncodedRow]) -> None:
        for row in rows:
            self.rows += 1
            self.shortened += row.shortened
            self.unreadable += row.unknown_share > UNREADABLE
            self.impaired += row.unknown_share > _IMPAIRED

    def absorb(self, other: "TextTally") -> None:
        for count in ("rows", "shortened", "unreadable", "impaired"):
            setattr(self, count, getattr(self, count) + getattr(other, count))

    def report(self) -> None:
        if self.shortened:
            warn(f"Shortened {counted(self.shortened, 'row')} to {self.max_tokens} tokens.")
        if self.unreadable:
            warn(
                f"Mostly unknown tokens in {counted(self.unreadable, 'row')}. Such text gets the "
                f"same probability for every class. {_MULTILINGUAL}"
            )
        elif 2 * self.impaired > self.rows:
            warn(f"Many unknown tokens in {counted(self.impaired, 'row')}. {_MULTILINGUAL}")


def check_training_texts(prompt: Prompt, texts: Iterable[Sequence[str]]) -> TextTally:
    tally = TextTally(prompt.max_tokens)
    tally.add(map(prompt.encode, texts))
    if 2 * tally.unreadable > tally.rows:
        raise AutoSeqError(
            f"{tally.unreadable:,} of {counted(tally.rows, 'row')} are mostly unknown tokens to "
            f"this model, so it cannot learn from them. {_MULTILINGUAL}"
        )
    return tally


def checked_phrases(prompt: Prompt, texts: Sequence[str]) -> list[Phrase]:
    """The user's phrases, one a class, if the model can say them and tell them apart."""
    phrases = [prompt.phrase(text) for text in texts]
    for tokens, count in Counter(phrase.tokens for phrase in phrases).items():
        same = listing(phrase.text for phrase in phrases if phrase.tokens == tokens)
        if count > 1:
            raise AutoSeqError(
                f"The phrases {same} have identical tokens, so the model cannot tell them apart. "
                "Give each class its own phrase, in characters that T5 knows."
            )
        if not 0 < len(tokens) <= MAX_PHRASE_TOKENS:
            raise AutoSeqError(
                f"The phrase {same} has {len(tokens)} tokens. Use 1 to {MAX_PHRASE_TOKENS}."
            )
    return phrases
