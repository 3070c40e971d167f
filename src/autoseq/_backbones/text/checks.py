"""What T5 must be able to take, checked before its weights are fetched."""

from collections import Counter
from collections.abc import Sequence

from autoseq._backbones.text.prompt import MAX_PHRASE_TOKENS, Phrase, Prompt
from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._model.backbone import UNREADABLE


def check_readable(prompt: Prompt, texts: Sequence[Sequence[str]]) -> None:
    unreadable = sum(prompt.encode(text).unknown_share > UNREADABLE for text in texts)
    if 2 * unreadable > len(texts):
        raise AutoSeqError(
            f"{unreadable:,} of {counted(len(texts), 'row')} are mostly in characters that this "
            "model cannot read or learn from. The default method reads other scripts, and so "
            f"does a multilingual checkpoint, as in {option('model', 'google/mt5-base')}."
        )


def warn_of_long_rows(prompt: Prompt, texts: Sequence[Sequence[str]]) -> None:
    if shortened := sum(prompt.encode(text).shortened for text in texts):
        warn(f"Shortened {counted(shortened, 'row')} to {prompt.max_tokens} tokens.")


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
