"""Rows that were filled with no token: version 1 of a filled table, from releases 0.4 and 0.5.

There, a label is a guess while it equals the prediction beside it. Each such row is given the
token that it would have had, and is then read as any other.
"""

from collections.abc import Sequence

from autoseq._core.errors import counted
from autoseq._data.history.entries import Entry
from autoseq._data.history.marks import marks_of_doubt
from autoseq._data.history.questions import Questions
from autoseq._data.history.tokens import AnswerForm, Kind, Token, answer_of
from autoseq._tables.cells import folded, is_blank
from autoseq._tables.numbers import number_in

UNTRACKED = "untracked"
MOST_CORRECTIONS = 5


def form_of_predictions(entries: Sequence[Entry], several_labels: bool) -> AnswerForm:
    """A regressor's answers are numbers that have no confidence."""
    answered = [entry for entry in entries if not is_blank(entry.prediction)]
    numbers = [number_in(entry.prediction) for entry in answered if entry.confidence is None]
    if len(numbers) == len(answered) and None not in numbers and any((n or 0) % 1 for n in numbers):
        return AnswerForm.NUMBER
    return AnswerForm.SEVERAL if several_labels else AnswerForm.CLASS


def add_missing_tokens(entries: Sequence[Entry], form: AnswerForm) -> None:
    rows = [entry for entry in entries if not entry.beside and not entry.is_displaced]
    guesses = [entry for entry in rows if not is_blank(entry.prediction)]
    if not guesses:
        return
    doubt = marks_of_doubt([entry for entry in guesses if entry.has_flag])
    has_confidences = any(entry.confidence is not None for entry in guesses)
    for entry in guesses:
        kind = Kind.GUESS if entry.mark and folded(entry.mark) not in doubt else Kind.MARKED_GUESS
        if has_confidences and entry.confidence is None:
            kind = Kind.OTHER_GUESS
        answer = answer_of(entry.prediction, form)
        entry.token = entry.beside = Token(kind, form, "", UNTRACKED, entry.text or 0, answer)


def refuse_many_corrections(entries: Sequence[Entry], ask: Questions) -> None:
    """Nothing ties such a prediction to its text, so a partial sort looks like a review.

    It is a review if it kept to the marked rows, in a table where most rows are not marked.
    """
    rows = [entry for entry in entries if entry.token and entry.token.run == UNTRACKED]
    changed = [entry for entry in rows if entry.is_changed and entry.has_flag]
    unmarked = [entry for entry in rows if entry.token and entry.token.kind is Kind.GUESS]
    is_review = 2 * len(unmarked) >= len(rows) and not any(e.is_changed for e in unmarked)
    if len(changed) > MOST_CORRECTIONS and not is_review:
        raise ask.about_moved_cells(
            (entry.number for entry in changed),
            f"In {counted(len(changed), 'row')} the label is not the prediction, and the table has "
            "no column autoseq_history to show whether they still stand beside their texts.",
        )
