"""What the cells of `needs_review` say."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from autoseq._core.errors import listing, warn
from autoseq._data.history.entries import Entry
from autoseq._data.history.questions import SETTLEMENT, Questions
from autoseq._data.history.tokens import GUESSES, Kind
from autoseq._tables.cells import as_text, folded

# How a flag reads after a program has saved it. Excel and LibreOffice may also translate it.
_FLAG_SPELLINGS = ({"true", "false"}, {"1", "0", "-1"})
TRUE_SPELLINGS = {"true", "1", "-1"}


def are_mostly_flags(cells: Sequence[Any]) -> bool:
    marks = [as_text(cell).strip() for cell in cells]
    flags = [m for m in marks if m.isupper() or any(folded(m) in s for s in _FLAG_SPELLINGS)]
    confirmations = sum(folded(mark) == "ok" and not mark.isupper() for mark in marks)
    is_two_valued = len(set(map(folded, flags)) - {"ok"}) <= 2
    return is_two_valued and 2 * (len(flags) + confirmations) > len(marks)


def marks_of_doubt(guesses: Sequence[Entry]) -> set[str]:
    """Return the folded marks that mean true. Of two translated ones, it is the less confident."""
    marks = set(map(folded, {entry.mark for entry in guesses}))
    if len(marks) != 2 or any(marks & spelling for spelling in _FLAG_SPELLINGS):
        return TRUE_SPELLINGS
    return {folded(min(guesses, key=lambda entry: entry.confidence or 0).mark)}


def is_confirmed(entry: Entry) -> bool:
    """An emptied cell confirms a guess, but only in a row where we had written a flag."""
    if entry.is_displaced:
        return entry.is_settled
    return entry.says_ok or (not entry.mark and _stands_by_a_guess(entry))


def refuse_typed_words(guesses: Sequence[Entry], entries: Sequence[Entry], ask: Questions) -> None:
    """Refuse a guess whose `needs_review` holds a word that the user typed in place of ok."""
    marks = Counter(entry.mark for entry in guesses if entry.has_flag)
    flags = _flags(marks, {entry.mark for entry in entries}, ask)
    if words := [mark for mark in marks if folded(mark) not in flags]:
        raise ask.about(
            (entry.number for entry in guesses if entry.mark in words),
            f"{ask.review_column} holds {listing(words, 3)}, and the label is still the "
            "prediction.",
            "If the label is wrong, correct it or clear it.",
        )


def refuse_moved_confirmations(entries: Sequence[Entry], ask: Questions) -> None:
    """A confirmation does not name its text, so it counts only where nothing has moved."""
    _refuse_on_displaced_rows([entry for entry in entries if entry.is_displaced], ask)
    in_place = [entry for entry in entries if not entry.is_displaced]
    confirmed = [
        entry
        for entry in in_place
        if entry.was_guessed and is_confirmed(entry) and not (entry.is_changed or entry.is_settled)
    ]
    if confirmed and _have_flags_moved(entries, has_emptied=any(not e.mark for e in confirmed)):
        raise ask.about_moved_cells(
            (entry.number for entry in confirmed),
            f"The cells of {ask.review_column} are not on the rows where they were written, so "
            "this confirmation may be another row's.",
            SETTLEMENT,
        )


def _refuse_on_displaced_rows(displaced: Sequence[Entry], ask: Questions) -> None:
    """The marks may have moved with the texts, or with the tokens. Either may explain a blank."""
    unsettled = [entry for entry in displaced if not entry.is_settled]
    with_texts = [entry for entry in unsettled if not entry.mark and entry.was_guessed]
    with_tokens = [entry for entry in unsettled if not entry.mark and _stands_by_a_guess(entry)]
    doubtful = [entry for entry in unsettled if entry.says_ok]
    if with_texts and with_tokens:
        doubtful += with_texts if len(with_texts) < len(with_tokens) else with_tokens
    if doubtful:
        raise ask.about_moved_cells(
            (entry.number for entry in doubtful),
            "The texts are no longer beside all of the added columns, so this confirmation may be "
            "another row's. If you did not check the row, type true in its place.",
            SETTLEMENT,
        )


def _have_flags_moved(entries: Sequence[Entry], has_emptied: bool) -> bool:
    in_place = [entry for entry in entries if not entry.is_displaced]
    unflagged = [entry for entry in in_place if not entry.was_guessed]
    strays = [entry for entry in unflagged if entry.has_flag]
    # A lone flag with no token is one whose prediction was cleared. A program may also put false
    # in every empty cell, which moves nothing.
    is_evidence = len(strays) > 1 or any(entry.token for entry in strays)
    if is_evidence and (has_emptied or len(strays) < len(unflagged)):
        return True
    return any(
        entry.token and entry.token.kind is Kind.GUESS and folded(entry.mark) in TRUE_SPELLINGS
        for entry in in_place
    )


def _stands_by_a_guess(entry: Entry) -> bool:
    return entry.beside is not None and entry.beside.kind in GUESSES


def _flags(marks: Counter[str], all_marks: set[str], ask: Questions) -> set[str]:
    """Return the folded marks that stand for true and false in this table."""
    for spelling in _FLAG_SPELLINGS:
        if any(folded(mark) in spelling for mark in all_marks):
            return spelling
    # A spreadsheet saves true and false in its own language, as two words in capitals.
    words = [mark for mark, _ in marks.most_common() if mark.isalpha() and len(mark) > 1]
    capitals = [word for word in words if word.isupper()]
    if len(capitals) == 1:
        warn(
            f"{ask.path}: {ask.review_column} holds {listing(capitals)}, which is read as a "
            "spreadsheet's word for true or false. To confirm a guess, type ok."
        )
    if not capitals and len(words) == 2 and words[0].islower() == words[1].islower():
        return set(map(folded, words))
    return set(map(folded, capitals)) if len(capitals) <= 2 else set()
