"""The token that `fill` writes on each row: version 2 of a filled table.

    v2mc:417:208551:583920174466:902113:::64

The fields are: the version, the kind of row and the kind of answer; digests of the label column's
name, the run, the text and the answer; the random draws that the row could have been in; the draw
that took it, with its place and chance; and a checksum.

A token starts with a letter, so that no spreadsheet takes it for a number or a date. Its digests
are decimal, so that replacing a word throughout a sheet does not touch them.
"""

import hashlib
import re
import zlib
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from autoseq._data.multi_label_cells import listed
from autoseq._tables.added_columns import plain_name
from autoseq._tables.cells import as_text, folded
from autoseq._tables.numbers import number_in

VERSION = 2
_TOKEN = re.compile(
    r"(v2([gmoupr])([csn]):(\d{3}):(\d{6}):(\d{12}):([^:]*):([\d/]*):"
    r"(?:(\d{6})/(\d+)/(\d[\d.e-]*))?:)(\d\d)"
)
_LATER_TOKEN = re.compile(r"v([3-9]|[1-9]\d)[a-z]{2}:\d{3}:")
# Every separator that a cell of several labels may use. A hash may also end a name, as in C#.
_SEPARATORS = re.compile(r"[;,|]|#(?=\w)")

# The digests of a row's classes or, for a rating, the number as text.
Answer = frozenset[str]


class Kind(StrEnum):
    GUESS = "g"
    MARKED_GUESS = "m"
    # The answer of `--other`, which is no class of the model's.
    OTHER_GUESS = "o"
    GIVEN = "u"
    # A person's answer to a row that was not chosen blindly, such as a review.
    PICKED = "p"
    # A copy of the label that a person gave to the same text in another row.
    REPEATED = "r"


GUESSES = frozenset([Kind.GUESS, Kind.MARKED_GUESS, Kind.OTHER_GUESS])
PEOPLES = frozenset([Kind.GIVEN, Kind.PICKED])


class AnswerForm(StrEnum):
    CLASS = "c"
    SEVERAL = "s"
    NUMBER = "n"


class Draw(NamedTuple):
    """A row's place in a random draw of rows to check."""

    id: str
    order: int
    chance: float


class Token(NamedTuple):
    kind: Kind
    form: AnswerForm
    column: str
    run: str
    text: int
    answer: Answer
    eligible_for: tuple[str, ...] = ()
    draw: Draw | None = None

    @property
    def is_guess(self) -> bool:
        return self.kind in GUESSES

    def spelt(self) -> str:
        draw = f"{self.draw.id}/{self.draw.order}/{self.draw.chance:.6g}" if self.draw else ""
        body = (
            f"v{VERSION}{self.kind}{self.form}:{self.column}:{self.run}:{self.text:012}:"
            f"{'/'.join(sorted(self.answer))}:{'/'.join(self.eligible_for)}:{draw}:"
        )
        return body + _checksum(body)


def parse_token(cell: Any) -> Token | None:
    """None for any other cell, and for a token that was changed, as by filling down."""
    match = _TOKEN.fullmatch(cell.strip()) if isinstance(cell, str) else None
    if match is None:
        return None
    body, kind, form, column, run, text, answer, draws, draw, order, chance, check = match.groups()
    if check != _checksum(body):
        return None
    return Token(
        Kind(kind),
        AnswerForm(form),
        column,
        run,
        int(text),
        _answer_in(answer),
        tuple(draws.split("/")) if draws else (),
        Draw(draw, int(order), float(chance)) if draw else None,
    )


def is_later_token(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_LATER_TOKEN.match(cell))


def digest(content: str, digits: int) -> str:
    hashed = hashlib.blake2b(content.encode(), digest_size=8).digest()
    return f"{int.from_bytes(hashed) % 10**digits:0{digits}}"


def text_key(text: Sequence[str]) -> int:
    """The same for texts that differ only in letter case, spacing or line ends."""
    return int(digest("\t".join(map(folded, text)), 12))


def column_mark(names: Sequence[str]) -> str:
    """Columns of ticks go by their first name in the alphabet."""
    return digest(min(map(plain_name, names)), 3)


def answer_of(label: Any, form: AnswerForm) -> Answer:
    """The same for a label as we hold it, and for its cell in any format or spelling."""
    items = listed(label)
    names = (as_text(label),) if items is None else tuple(map(as_text, items))
    return _answer_of_names(names, form)


@lru_cache(maxsize=4096)
def _answer_of_names(names: tuple[str, ...], form: AnswerForm) -> Answer:
    if form is AnswerForm.NUMBER and len(names) == 1 and (value := number_in(names[0])) is not None:
        return frozenset([f"{value:.9g}"])
    if form is AnswerForm.SEVERAL:
        # A name is split too, so that it does not matter where one name ends and the next begins.
        parts = (part.strip() for name in names for part in _SEPARATORS.split(name))
        names = tuple(part for part in parts if part not in ("", "-"))
    return frozenset(digest(folded(name), 6) for name in names)


@lru_cache(maxsize=4096)
def _answer_in(field: str) -> Answer:
    return frozenset(field.split("/") if field else ())


def _checksum(body: str) -> str:
    return f"{zlib.crc32(body.encode()) % 100:02}"
