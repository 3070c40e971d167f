"""The short phrases of a text that could name a class, in any script."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

MOST_WORDS = 3
READ_CHARACTERS = 1500
# Even in English titles, this share of the words are stop words.
LEAST_ENGLISH = 0.2
_ADDRESS = re.compile(r"\S*(?:://|www\.|@)\S*|<[^<>\n]{1,80}>|&#?\w+;")
# Scripts with no spaces, and the lengths of their likely words.
_HAN, _KATAKANA = "\u3400-\u9fff\u3005", "\u30a1-\u30fa\u30fc"
_SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = {_HAN: range(2, 5), _SOUTH_EAST_ASIAN: range(4, 11)}
# Hiragana is among them, but mostly spells grammar and so gives no phrase.
_ANY_UNSPACED = re.compile(f"[{_HAN}{_KATAKANA}{_SOUTH_EAST_ASIAN}\u3040-\u309f]+")
# scikit-learn's list has some words that are subjects, and lacks some that are not.
_SUBJECTS = "amount back bill call fire interest move name off out part system top up"
_FILLERS = """did does doing just hi hello dear thanks thank regards said says like need want got
went going know tell make use using trying tried"""
_STOP_WORDS = (ENGLISH_STOP_WORDS - set(_SUBJECTS.split())) | set(_FILLERS.split())
# The stop words that a name can have inside it, as in "source of funds".
_LINKS = "a an and by for in is my not of on the to was with"
_BREAKS = _STOP_WORDS - set(_LINKS.split())


def phrases_of(texts: Sequence[str]) -> list[set[str]]:
    """Return each text's phrases, every phrase in one spelling for all the texts."""
    cleaned = [_cleaned(text) for text in texts]
    runs = [list(_runs_of_words(text)) for text in cleaned]
    spelling = _usual_spellings(
        Counter(word for of_text in runs for run in of_text for word in run)
    )
    runs = [[[spelling[word.lower()] for word in run] for run in of_text] for of_text in runs]
    fillers = {word for word in spelling.values() if _is_english_filler(word)}
    breaks = _BREAKS
    words = [word.lower() for of_text in runs for run in of_text for word in run]
    if sum(word in ENGLISH_STOP_WORDS for word in words) < LEAST_ENGLISH * len(words):
        fillers, breaks = fillers | _function_words(runs), frozenset()
    return [
        {*_word_phrases(of_text, fillers, breaks), *_unspaced_phrases(text)}
        for text, of_text in zip(cleaned, runs, strict=True)
    ]


def is_fragment(phrase: str, counts: Counter[str]) -> bool:
    """Whether a phrase of an unspaced script nearly always stands inside a longer one."""
    if not _ANY_UNSPACED.fullmatch(phrase):
        return False
    least = 0.9 * counts[phrase]
    return any(n >= least and phrase in other and phrase != other for other, n in counts.items())


def _cleaned(text: str) -> str:
    """Turn whatever ends a phrase into a line break."""
    text = _ADDRESS.sub("\n", unicodedata.normalize("NFC", text[:READ_CHARACTERS]))
    return "".join(map(_kept_character, text))


@cache
def _kept_character(character: str) -> str:
    if character in "'\u2019":
        return "'"
    # Marks count as letters, since Indian scripts write their vowels with them.
    is_kept = character in " -" or unicodedata.category(character)[0] in "LMN"
    return character if is_kept else "\n"


def _runs_of_words(text: str) -> Iterator[list[str]]:
    for line in _ANY_UNSPACED.sub("\n", text).split("\n"):
        run: list[str] = []
        for word in (token.strip("'-") for token in line.split()):
            if word[:1].isalpha() and len(word) <= 30 and sum(map(str.isdigit, word)) < 2:
                run.append(word)
            else:
                yield run
                run = []
        yield run


def _usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Keep capitals only in words that nearly always have them, such as names."""
    totals, spelling = Counter[str](), dict[str, str]()
    for word, count in counts.most_common():
        totals[word.lower()] += count
        spelling.setdefault(word.lower(), word)
    return {
        lower: lower if 4 * counts[lower] >= totals[lower] else word
        for lower, word in spelling.items()
    }


def _is_english_filler(word: str) -> bool:
    stem = word.lower().partition("'")[0]
    return len(word) < 2 or stem in _STOP_WORDS or word.lower().endswith("n't")


def _function_words(runs: Sequence[Sequence[Sequence[str]]]) -> set[str]:
    """In any language, they are short and common."""
    counts = Counter(word for of_text in runs for word in {word for run in of_text for word in run})
    return {
        word
        for word, count in counts.items()
        if (len(word) <= 3 and word.islower()) or (len(word) <= 4 and count > 0.15 * len(runs))
    }


def _word_phrases(
    runs: Sequence[Sequence[str]], fillers: Collection[str], breaks: Collection[str]
) -> Iterator[str]:
    for run in runs:
        for start, first in enumerate(run):
            if first not in fillers:
                for end in range(start, min(len(run), start + MOST_WORDS)):
                    if run[end].lower() in breaks:
                        break
                    if run[end] not in fillers and run[end] not in run[start:end]:
                        yield " ".join(run[start : end + 1])


def _unspaced_phrases(text: str) -> Iterator[str]:
    yield from re.findall(f"[{_KATAKANA}]{{2,20}}", text)
    for script, lengths in _UNSPACED.items():
        for run in re.findall(f"[{script}]+", text):
            for length in lengths:
                for start in range(len(run) - length + 1):
                    if run[start].isalpha():
                        yield run[start : start + length]
