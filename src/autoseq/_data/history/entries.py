"""A row's cells, as far as its history needs them."""

from dataclasses import dataclass
from typing import Any

from autoseq._data.history.questions import CONFIRMATION, SETTLEMENT
from autoseq._data.history.tokens import GUESSES, PEOPLES, Answer, Token
from autoseq._tables.cells import folded


@dataclass(slots=True)
class Entry:
    number: int
    # None for a row with no text.
    text: int | None
    # None for a blank cell.
    label: Any
    prediction: Any = None
    confidence: float | None = None
    # What `needs_review` holds, as typed.
    mark: str = ""
    # The token that stands in this row, which after a partial sort may be another row's.
    beside: Token | None = None

    # The rest is worked out while reading. First, the token of this row's text.
    token: Token | None = None
    # Whether the row has been parted from its token, so that its mark may be another row's.
    is_displaced: bool = False
    # The label as it is now, and the token's answer under its classes' present names.
    answer: Answer | None = None
    expected: Answer | None = None

    @property
    def was_guessed(self) -> bool:
        return self.token is not None and self.token.kind in GUESSES

    @property
    def was_a_persons(self) -> bool:
        return self.token is not None and self.token.kind in PEOPLES

    @property
    def is_changed(self) -> bool:
        """Whether the row has another label than the last fill left there."""
        return self.token is not None and self.answer is not None and self.answer != self.expected

    @property
    def is_settled(self) -> bool:
        return bool(self.mark) and folded(self.mark) == SETTLEMENT

    @property
    def says_ok(self) -> bool:
        return bool(self.mark) and folded(self.mark) in (CONFIRMATION, SETTLEMENT)

    @property
    def has_flag(self) -> bool:
        return bool(self.mark) and not self.says_ok
