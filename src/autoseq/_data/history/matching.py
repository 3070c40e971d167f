"""Gives each row the token of its text, wherever in the table that token now stands."""

from collections import defaultdict
from collections.abc import Sequence

from autoseq._data.history.entries import Entry
from autoseq._data.history.tokens import GUESSES, Token, answer_of


def match_tokens(entries: Sequence[Entry]) -> None:
    """Set each entry's `token` and `is_displaced`."""
    tokens: dict[int, list[Token]] = defaultdict(list)
    for entry in entries:
        if entry.beside:
            tokens[entry.beside.text].append(entry.beside)
    in_place = {entry.text for entry in entries if _is_in_place(entry)}
    # These texts have a token, and it is only ever in some other row.
    parted = {entry.text for entry in entries if entry.text in tokens} - in_place
    is_disturbed = bool(parted) or any(
        entry.beside and entry.text in tokens and not _is_in_place(entry) for entry in entries
    )
    # Looked up by answer, since one text may stand in thousands of rows.
    by_answer = {key: _by_answer(found) for key, found in tokens.items() if len(found) > 1}

    def token_of(entry: Entry) -> Token | None:
        if entry.text not in tokens:
            return None
        first = tokens[entry.text][0]
        if entry.text not in by_answer or entry.label is None:
            return first
        return by_answer[entry.text].get(answer_of(entry.label, first.form), first)

    for entry in entries:
        has_rival_tokens = entry.text in by_answer and len(by_answer[entry.text]) > 1
        if _is_in_place(entry) and not has_rival_tokens:
            entry.token = entry.beside
        elif is_disturbed:
            entry.token, entry.is_displaced = token_of(entry), True
        elif _is_in_place(entry) and (found := token_of(entry)) and _is_rejected(entry, found):
            entry.token = found
        else:
            # With every other row in place, a token that fits no text means an edited text.
            entry.token = entry.beside or token_of(entry)


def _is_in_place(entry: Entry) -> bool:
    return entry.beside is not None and entry.beside.text == entry.text


def _by_answer(tokens: list[Token]) -> dict[frozenset[str], Token]:
    """Where a person and the model gave a text the same answer, the person's token is taken."""
    return {t.answer: t for t in sorted(tokens, key=lambda token: token.kind not in GUESSES)}


def _is_rejected(entry: Entry, found: Token) -> bool:
    """Whether two rows with one text have traded a person's label for our guess."""
    assert entry.beside is not None
    if entry.label is None or entry.beside.kind in GUESSES or found.kind not in GUESSES:
        return False
    return answer_of(entry.label, found.form) == found.answer
