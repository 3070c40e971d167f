"""Which class another source's answer names, however it is spelt."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from autoseq._data.examples import MAX_CLASSES, Label
from autoseq._data.multi_label_cells import listed
from autoseq._tables.cells import folded

# An answer that names no class is a category of its own if this many texts have it. Anything
# rarer teaches nothing, and may be someone's words, which a model must not store.
TEXTS_FOR_A_CATEGORY = 3
# Only the start of a longer answer is read.
MOST_CHARACTERS = 2000
_NO_LABELS = {"-", "none", "[]"}
_NEGATION = re.compile(r"\b(not|non|no|never|neither|nor|\w+n t)( \w+)? $")


def plain(answer: object) -> str:
    """One spelling for `Card_Lost`, `**card lost**` and `card-lost.`. `C++` and `-1` stay whole."""
    text = folded(answer)
    words = re.sub(r"(?<=\w)-|-(?!\d)|[\s_*`'\"\u2018-\u201d:;,!?()\[\]{}/|>]|\.(?!\d)", " ", text)
    return " ".join(words.split()) or text


class ClassNames:
    def __init__(self, classes: Sequence[Label]) -> None:
        loose = [plain(name) for name in classes]
        sizes = Counter(loose)
        # Classes such as `A` and `A*` differ only in what `plain` drops.
        self.spellings = [
            spelling if sizes[spelling] == 1 else folded(name)
            for name, spelling in zip(classes, loose, strict=True)
        ]
        self._indices = {spelling: index for index, spelling in enumerate(self.spellings)}
        longest_first = sorted(self._indices, key=len, reverse=True)
        self._mention = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, longest_first))})(?!\S)")

    def exactly(self, answer: str) -> int | None:
        return self._indices.get(folded(answer), self._indices.get(plain(answer)))

    def named_by(self, answer: str) -> int | None:
        """The one class that an answer is, mentions or misspells. None if there are several."""
        if (index := self.exactly(answer)) is not None:
            return index
        text = plain(answer)
        if mentions := list(self._mention.finditer(text)):
            found = {
                self._indices[mention[0]]
                for mention in mentions
                if not _NEGATION.search(text[max(0, mention.start() - 30) : mention.start()])
                # In a sentence, "a" and "I" are words and not grades.
                and (len(text.split()) <= 3 or not (len(mention[0]) == 1 and mention[0].isalpha()))
            }
            return found.pop() if len(found) == 1 else None
        # The first letters must match, or "impolite" would pass for a slip of "polite".
        rivals = [name for name in self.spellings if name[:2] == text[:2]]
        close = [] if re.search(r"\d", text) else get_close_matches(text, rivals, 2, 0.85)
        return self._indices[close[0]] if len(close) == 1 else None

    def parts(self, cell: str) -> list[str]:
        """Split a cell of several labels."""
        if self.exactly(cell) is not None:
            return [cell]
        if folded(cell) in _NO_LABELS:
            return []
        if (items := listed(cell)) is not None:
            return items
        parts = re.split(r"[;\n|]" if re.search(r"[;\n|]", cell) else ",", cell)
        return [part for part in parts if part.strip()]


class AnswerReader:
    """Reads hints as `answers`, which are the classes' names and then any other categories."""

    def __init__(
        self, classes: Sequence[Label], several_labels: bool, answers: Sequence[str] = ()
    ) -> None:
        self._names, self._several_labels = ClassNames(classes), several_labels
        self.answers = list(answers or self._names.spellings)
        self._indices = {answer: index for index, answer in enumerate(self.answers)}
        self.read = lru_cache(10_000)(self._read)

    @classmethod
    def fitting(
        cls, classes: Sequence[Label], several_labels: bool, hints: Iterable[str]
    ) -> "AnswerReader":
        """Find the other categories among `hints`, which has one for each text."""
        names, sizes = ClassNames(classes), Counter[str]()
        for hint, texts in Counter(hint[:MOST_CHARACTERS] for hint in hints).items():
            for part in names.parts(hint) if several_labels else [hint]:
                if names.exactly(part) is None:
                    sizes[plain(part)] += texts
        common = sizes.most_common(MAX_CLASSES)
        others = sorted(answer for answer, texts in common if texts >= TEXTS_FOR_A_CATEGORY)
        return cls(classes, several_labels, [*names.spellings, *others])

    @property
    def named_classes(self) -> np.ndarray:
        """[answers]: the class that each names, or -1."""
        found = map(self._names.named_by, self.answers)
        return np.array([-1 if index is None else index for index in found])

    def matrix(self, hints: Sequence[str | None]) -> np.ndarray:
        """[hints, answers + 1]: the answers in each. The last column says that it could be read."""
        given = np.zeros((len(hints), len(self.answers) + 1), dtype=bool)
        for row, hint in zip(given, hints, strict=True):
            if hint is not None and (found := self.read(hint[:MOST_CHARACTERS])) is not None:
                row[[*found, -1]] = True
        return given

    def can_read(self, hints: Sequence[str | None]) -> np.ndarray:
        found = (None if hint is None else self.read(hint[:MOST_CHARACTERS]) for hint in hints)
        return np.array([answers is not None for answers in found], dtype=bool)

    def _read(self, hint: str) -> tuple[int, ...] | None:
        parts = self._names.parts(hint) if self._several_labels else [hint]
        found = tuple(index for part in parts if (index := self._index(part)) is not None)
        return found if found or not parts else None

    def _index(self, answer: str) -> int | None:
        index = self._indices.get(folded(answer), self._indices.get(plain(answer)))
        return self._names.named_by(answer) if index is None else index
