"""The words that decided an answer: those whose removal lowers the answer's score the most."""

import re
import textwrap
from collections.abc import Callable, Collection, Sequence

import numpy as np

from autoseq._data.examples import Text

KEY_WORDS = 3
# A key word matters at least this share as much as the row's first.
LEAST_SHARE = 0.2
# With more words than this, runs of words are removed first, and then each word of the best runs.
MOST_TRIALS, BEST_RUNS = 32, 4
# A longer text is cut into passages, and only the words of the most telling ones are tried. It then
# costs about ten readings of the text, whatever its length.
LONG_CHARACTERS, PASSAGE_CHARACTERS, BEST_PASSAGES = 500, 160, 2
MOST_PASSAGES = 100
# How many words a quick model or a passage may nominate.
SHORTLIST = 6
# Chinese, Japanese and Thai have no spaces, so two characters stand for a word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKS = r"!-/:-@\[-`{-~¡«»¿\u0964\u060c\u061f\u2010-\u2027\u3000-\u303f\uff00-\uff0f\uff1a-\uff20"
# Not \w, which leaves out the vowel signs of Indian scripts.
_LETTER = rf"[^\s{_MARKS}{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|{_LETTER}+(?:['\u2019-]{_LETTER}+)*")

# Texts to their logits, [texts, classes].
Logits = Callable[[list[Text]], np.ndarray]


def words_of(text: Text) -> list[str]:
    """Return the distinct words in order, each as it is first spelt."""
    spellings: dict[str, str] = {}
    for word in _WORD.findall(" ".join(text)):
        spellings.setdefault(word.casefold(), word)
    return list(spellings.values())


def without(text: Text, words: Collection[str]) -> Text:
    """Remove every occurrence of the words, in any letter case."""
    gone = {word.casefold() for word in words}
    parts = (_WORD.sub(lambda word: "" if word[0].casefold() in gone else word[0], p) for p in text)
    return tuple(re.sub(" +", " ", part).strip() for part in parts)


def is_long(text: Text) -> bool:
    return sum(map(len, text)) > LONG_CHARACTERS


def support(logits: np.ndarray, chosen: np.ndarray, are_rivals: bool) -> np.ndarray:
    """[rows]: the log-odds of the `chosen` classes, which are true in a mask like `logits`."""
    total = np.where(chosen, logits, 0).sum(1)
    if not are_rivals:
        return total
    return total - np.logaddexp.reduce(np.where(chosen, -np.inf, logits), 1)


def key_words(
    texts: Sequence[Text],
    chosen: np.ndarray,
    logits_of: Logits,
    are_rivals: bool = True,
    among: Sequence[list[str]] | None = None,
    most: int = KEY_WORDS,
    least_share: float = LEAST_SHARE,
) -> list[list[str]]:
    """Return each text's key words, the most important first.

    Parameters
    ----------
    texts : the rows to explain
    chosen : [rows, classes], true for the classes in each answer; a row with none gets no words
    logits_of : scores any texts; it is called with up to about 32 texts for each row
    are_rivals : False if a row can have several labels
    among : for each row, the words to try; None for all
    most, least_share : how many words to give, and how weak one may be beside the first
    """
    words = [list[str]() for _ in texts]
    for row in np.flatnonzero(chosen.any(1)).tolist():
        if among is not None:
            words[row] = among[row]
        elif is_long(texts[row]):
            words[row] = _telling_words(texts[row], chosen[row], logits_of, are_rivals)
        else:
            words[row] = words_of(texts[row])

    def drops(groups: Sequence[list[list[str]]]) -> list[np.ndarray]:
        """For each row, how far its support falls without each group of words."""
        trials = [
            (row, group) for row, tried in enumerate(groups) if tried for group in [[], *tried]
        ]
        if not trials:
            return [np.zeros(0)] * len(groups)
        logits = logits_of([without(texts[row], group) for row, group in trials])
        scores = support(logits, chosen[[row for row, _ in trials]], are_rivals)
        ends = np.cumsum([len(tried) + bool(tried) for tried in groups])
        return [of_row[:1] - of_row[1:] for of_row in np.split(scores, ends[:-1])]

    while any(len(candidates) > MOST_TRIALS for candidates in words):
        runs = list(map(_runs, words))
        for row, fall in enumerate(drops(runs)):
            if runs[row]:
                best = np.sort(np.argsort(-fall, kind="stable")[:BEST_RUNS])
                words[row] = [word for index in best for word in runs[row][index]]
    found, falls = [], drops([[[word] for word in candidates] for candidates in words])
    for candidates, fall in zip(words, falls, strict=True):
        least = least_share * fall.max(initial=0)
        best = np.argsort(-fall, kind="stable")[:most]
        found.append([candidates[index] for index in best if fall[index] > least])
    return found


def _telling_words(
    text: Text, chosen: np.ndarray, logits_of: Logits, are_rivals: bool
) -> list[str]:
    """The key words of the passages that, read alone, most support the answer."""
    openings = [part[:PASSAGE_CHARACTERS] for part in text]
    passages = [
        (*openings[:index], passage, *openings[index + 1 :])
        for index, part in enumerate(text)
        for passage in textwrap.wrap(
            part[: MOST_PASSAGES * PASSAGE_CHARACTERS], PASSAGE_CHARACTERS, break_on_hyphens=False
        )
    ]
    if not passages:
        return []
    scores = support(logits_of(passages), chosen[None], are_rivals)
    best = [passages[index] for index in np.argsort(-scores, kind="stable")[:BEST_PASSAGES]]
    answers, among = np.tile(chosen, (len(best), 1)), list(map(words_of, best))
    found = key_words(best, answers, logits_of, are_rivals, among, SHORTLIST // BEST_PASSAGES, 0)
    return words_of(tuple(word for words in found for word in words))


def _runs(words: list[str]) -> list[list[str]]:
    """Return none if the words are few enough to try one by one."""
    if len(words) <= MOST_TRIALS:
        return []
    size = max(MOST_TRIALS // BEST_RUNS, -(-len(words) // MOST_TRIALS))
    return [words[start : start + size] for start in range(0, len(words), size)]
