"""How programs and people mark that a class applies, in a column of its own."""

from typing import Any

from autoseq._tables.cells import Coded, folded, is_missing

# What a spreadsheet or a form saves for a box, in the commonest languages: ticked, and not.
_BOXES = {
    "1": "0",
    "true": "false",
    "wahr": "falsch",
    "vrai": "faux",
    "verdadero": "falso",
    "verdadeiro": "falso",
    "vero": "falso",
    "waar": "onwaar",
    "checked": "unchecked",
    "selected": "not selected",
    "☑": "☐",
    "☒": "☐",
}
_TYPED = {
    "yes": "no",
    "y": "n",
    "ja": "nein",
    "oui": "non",
    "sí": "no",
    "sim": "não",
    **dict.fromkeys(["x", "✓", "✔", "✔️", "✅"], "-"),
}
OPPOSITES = _BOXES | _TYPED
_MEANINGS = dict.fromkeys(OPPOSITES.values(), False) | dict.fromkeys(OPPOSITES, True)


def tick(cell: Any) -> bool | None:
    """Whether a cell in one class's own column says that it applies. None if it says neither."""
    return False if is_missing(cell) else _MEANINGS.get(_spelling(cell))


def is_unticked_by_default(cell: Any) -> bool:
    """Whether it is what a box holds before anyone has looked at its row."""
    return is_missing(cell) or _spelling(cell) in _BOXES.values()


def _spelling(cell: Any) -> str:
    is_coded_box = isinstance(cell, Coded) and cell.code in (0, 1)
    return folded(cell.code if is_coded_box else cell)
