"""Edits to a whole column that are no review: a renamed class, or rounded ratings."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from autoseq._data.history.entries import Entry
from autoseq._data.history.questions import Questions
from autoseq._data.history.tokens import Answer, Kind, answer_of
from autoseq._data.history.untracked import UNTRACKED
from autoseq._tables.cells import is_blank
from autoseq._tables.numbers import number_in, number_text

# Fewer rows than this cannot show that a whole column was rounded.
_FEWEST_ROUNDED = 3
_UNTYPED_DIGITS = re.compile(r"[+-]?\d*[.,]\d{5,}")

# By run and class digest, the digests that stand in its place now.
Renames = dict[tuple[str, str], Answer]


def renamed_classes(entries: Sequence[Entry], kept: Collection[str], ask: Questions) -> Renames:
    """Find the classes that have another name throughout the rows of a run.

    `kept` are the digests of classes that exist even if no row has them, as a codebook's do.
    """
    rows: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.token and entry.answer is not None:
            for name in entry.token.answer:
                rows[entry.token.run, name].append(entry)
    gone = {key: lost for key, found in rows.items() if (lost := _having_lost(key[1], found))}
    in_use = {name for entry in entries for name in entry.answer or ()}
    # With no tokens, nothing records the classes that people had used.
    taught = {name for (run, name), found in rows.items() if run == UNTRACKED or _peoples(found)}
    renames: Renames = {}
    for (run, name), found in gone.items():
        if name in kept or not (new := _successor(found)):
            continue
        is_merger = any((run, digest) in rows for digest in new)
        if any((run, digest) in gone for digest in new):
            is_renamed = False  # classes that trade names look just like cells that were moved
        elif peoples := _peoples(found):
            is_renamed = all(new <= (entry.answer or set()) for entry in peoples)
        elif all(_is_renamed_in_both(entry, new) for entry in found):
            is_renamed = True
        elif name in in_use or _fit_no_class(found) or (is_merger and name not in taught):
            continue  # every guess of a rare class was corrected
        else:
            is_renamed = name in taught and not (is_merger and run == UNTRACKED)
        if is_renamed:
            renames[run, name] = new
        elif unsettled := [e.number for e in found if not (e.says_ok or e.was_a_persons)]:
            raise ask.about(
                unsettled,
                "Every row of one class now has another label, which may be a review, a new name "
                "for the class, or cells that were moved.",
                "If you renamed, merged or split the class, clear the labels that you did not "
                "check. If cells were moved, undo that.",
            )
    return renames


def under_new_names(answer: Answer, run: str, renames: Renames) -> Answer:
    if not renames:
        return answer
    return frozenset(new for name in answer for new in renames.get((run, name), [name]))


def _having_lost(name: str, entries: list[Entry]) -> list[Entry]:
    """The rows that have lost a class, if every text has. A pasted old copy may still have it."""
    lost = [entry for entry in entries if name not in (entry.answer or ())]
    return lost if {e.text for e in lost} == {e.text for e in entries} else []


def _peoples(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.was_a_persons]


def _fit_no_class(entries: list[Entry]) -> bool:
    return all(entry.token and entry.token.kind is Kind.OTHER_GUESS for entry in entries)


def _successor(entries: list[Entry]) -> Answer:
    gained = Counter(
        name for e in entries if e.token for name in (e.answer or frozenset()) - e.token.answer
    )
    return frozenset(name for name, count in gained.items() if 2 * count > len(entries))


def _is_renamed_in_both(entry: Entry, new: Answer) -> bool:
    """Replacing a word throughout a sheet changes the prediction too."""
    assert entry.token is not None
    return not is_blank(entry.prediction) and new <= answer_of(entry.prediction, entry.token.form)


def unchanged_ratings(entries: Sequence[Entry], ask: Questions) -> list[Entry]:
    """Return the rows whose rating is still ours, even if a spreadsheet saved it as shown."""
    rated = [entry for entry in entries if entry.token and entry.label is not None]
    guesses = [entry for entry in rated if entry.was_guessed]
    decimals = _decimals_shown(guesses, ask)
    same = [entry for entry in rated if is_same_rating(entry.label, entry, decimals)]
    numbers = {entry.number for entry in same}
    if untyped := [
        entry.number
        for entry in guesses
        if entry.number not in numbers
        and not entry.says_ok
        and _UNTYPED_DIGITS.fullmatch(number_text(entry.label))
    ]:
        raise ask.about(
            untyped,
            "The number has too many digits to be typed, and is not this row's prediction.",
            "If you corrected the prediction column, copy each correction to the label column. If "
            "cells were moved, undo that.",
        )
    return same


def is_same_rating(cell: object, entry: Entry, decimals: int | None) -> bool:
    """With `decimals`, either number may be the other one rounded to that many."""
    assert entry.token is not None
    now, then = number_in(cell), number_in(min(entry.token.answer, default=""))
    if now is None or then is None:
        return False
    if math.isclose(now, then, rel_tol=1e-6):
        return True
    if decimals is None or abs(now - then) > 0.5001 * 10**-decimals:
        return False
    return any(math.isclose(value, round(value, decimals)) for value in (now, then))


def _decimals_shown(guesses: Sequence[Entry], ask: Questions) -> int | None:
    """None if most guesses are as we wrote them."""
    for decimals in (None, *range(6, -1, -1)) if len(guesses) >= _FEWEST_ROUNDED else ():
        same = [entry for entry in guesses if is_same_rating(entry.label, entry, decimals)]
        if 2 * len(same) <= len(guesses):
            continue
        unsettled = [entry.number for entry in same if not entry.says_ok]
        if decimals == 0 and unsettled and len(same) < len(guesses):
            raise ask.about(
                unsettled,
                "The label is the prediction, rounded to a whole number.",
                "If a spreadsheet rounded it, clear those labels.",
            )
        return decimals
    return None
