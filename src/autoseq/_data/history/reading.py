"""From a table's labels and tokens to what has happened in each row."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from autoseq._data.examples import Selection
from autoseq._data.history import marks, moves, untracked
from autoseq._data.history.entries import Entry
from autoseq._data.history.matching import match_tokens
from autoseq._data.history.questions import SETTLEMENT, Questions
from autoseq._data.history.renames import (
    Renames,
    is_same_rating,
    renamed_classes,
    unchanged_ratings,
    under_new_names,
)
from autoseq._data.history.tokens import GUESSES, Answer, AnswerForm, Draw, Kind, answer_of
from autoseq._tables.cells import folded, is_blank

# A random draw stands for the rows to fill while it could have taken this share of them.
LEAST_ELIGIBLE_SHARE = 0.9


class Status(StrEnum):
    OPEN = "open"
    # A person's label that was there at the last fill, or on a row that had no guess.
    GIVEN = "given"
    GUESSED = "guessed"
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"
    # No person has answered this row, but one has answered its text in another row.
    REPEATED = "repeated"


PEOPLES_STATUSES = frozenset([Status.GIVEN, Status.CONFIRMED, Status.CORRECTED])


class RowHistory(NamedTuple):
    status: Status
    # The label's cell or, for a repeated text, the person's cell in the other row.
    label: Any = None
    # For a person's label.
    selection: Selection | None = None
    # For a guess.
    confidence: float | None = None
    needs_review: bool = False
    draw: Draw | None = None
    eligible_for: tuple[str, ...] = ()


def read_history(
    entries: Sequence[Entry],
    several_labels: bool,
    classes: Collection[Any],
    confirms_all: bool,
    ask: Questions,
) -> list[RowHistory]:
    """Return each row's history, or refuse a table in which a guess could pass for a label.

    Args:
        entries: The rows, in the table's order.
        several_labels: Whether a row can have several.
        classes: Those that exist even if no row has them.
        confirms_all: Whether the user has deleted a column to confirm every guess.
        ask: Words the refusals.
    """
    form = next((entry.beside.form for entry in entries if entry.beside), None)
    form = form or untracked.form_of_predictions(entries, several_labels)
    match_tokens(entries)
    untracked.add_missing_tokens(entries, form)
    renames = _compare_answers(entries, form, classes, ask)

    moves.refuse_displaced_changes(entries, ask)
    untracked.refuse_many_corrections(entries, ask)
    moves.refuse_moved_labels(entries, ask)
    if not confirms_all:
        guesses = [e for e in entries if e.was_guessed and e.label is not None and not e.is_changed]
        marks.refuse_typed_words(guesses, entries, ask)
        marks.refuse_moved_confirmations(entries, ask)
        _refuse_edited_predictions(guesses, entries, renames, ask)
    statuses = [_status(entry, confirms_all) for entry in entries]
    return _histories(entries, statuses)


def _compare_answers(
    entries: Sequence[Entry], form: AnswerForm, classes: Collection[Any], ask: Questions
) -> Renames:
    """Set each entry's `answer` and `expected`."""
    for entry in entries:
        if entry.label is not None:
            entry.answer = answer_of(entry.label, entry.token.form if entry.token else form)
    renames: Renames = {}
    if form is AnswerForm.NUMBER:
        for entry in unchanged_ratings(entries, ask):
            entry.answer = entry.token.answer if entry.token else None
    else:
        renames = renamed_classes(entries, answer_of(list(classes), form), ask)
    for entry in entries:
        if entry.token:
            entry.expected = under_new_names(entry.token.answer, entry.token.run, renames)
    return renames


def _refuse_edited_predictions(
    guesses: Sequence[Entry], entries: Sequence[Entry], renames: Renames, ask: Questions
) -> None:
    """A correction in the prediction column leaves the wrong guess in the label column."""
    edited = [e for e in guesses if not e.is_settled and _has_another_prediction(e, renames)]
    renamed_apart = _renamed_apart(guesses, renames)
    edited = [e for e in edited if e.token and (e.token.run, e.token.answer) not in renamed_apart]
    if edited and not _have_predictions_moved(entries, renames):
        raise ask.about(
            (entry.number for entry in edited),
            "The label is the model's own guess, and the prediction is not.",
            "If you corrected the prediction column, copy each correction to the label column.",
            SETTLEMENT,
        )


def _renamed_apart(guesses: Sequence[Entry], renames: Renames) -> set[tuple[str, Answer]]:
    """Renamed answers whose predictions all have one name, as when a class was renamed twice."""
    spellings: dict[tuple[str, Answer], set[str]] = defaultdict(set)
    for entry in guesses if renames else ():
        if (token := entry.token) and entry.expected != token.answer:
            spellings[token.run, token.answer].add(folded(entry.prediction))
    return {answer for answer, found in spellings.items() if len(found) == 1}


def _has_another_prediction(entry: Entry, renames: Renames) -> bool:
    assert entry.token is not None
    if is_blank(entry.prediction):
        return entry.has_flag and not entry.is_displaced
    if entry.token.form is AnswerForm.NUMBER:
        is_rounded = any(is_same_rating(entry.prediction, entry, n) for n in (None, *range(1, 7)))
        return not is_rounded and answer_of(entry.prediction, entry.token.form) != answer_of(
            entry.label, entry.token.form
        )
    return _predicted(entry, renames) != entry.expected


def _predicted(entry: Entry, renames: Renames) -> Answer | None:
    token = entry.token or entry.beside
    if token is None or is_blank(entry.prediction):
        return None
    answer = answer_of(entry.prediction, token.form)
    return answer if answer == entry.expected else under_new_names(answer, token.run, renames)


def _have_predictions_moved(entries: Sequence[Entry], renames: Renames) -> bool:
    """Whether they are still the ones that we wrote, and some stand on rows that had none."""
    written = Counter(
        under_new_names(token.answer, token.run, renames)
        for entry in entries
        if (token := entry.beside) and token.kind in GUESSES
    )
    found = Counter(filter(None, (_predicted(entry, renames) for entry in entries)))
    has_strays = any(
        entry.is_displaced or not (entry.was_guessed or is_blank(entry.prediction))
        for entry in entries
    )
    return has_strays and found <= written


def _status(entry: Entry, confirms_all: bool) -> Status:
    if entry.label is None:
        return Status.OPEN
    if entry.token is None or entry.was_a_persons:
        return Status.GIVEN
    if entry.is_changed:
        return Status.CORRECTED
    if entry.token.kind is Kind.REPEATED:
        if marks.is_confirmed(entry):
            return Status.GIVEN
        return Status.REPEATED if entry.token.text == entry.text else Status.GUESSED
    return Status.CONFIRMED if confirms_all or marks.is_confirmed(entry) else Status.GUESSED


def _histories(entries: Sequence[Entry], statuses: Sequence[Status]) -> list[RowHistory]:
    labels: dict[int | None, dict[Answer | None, Any]] = defaultdict(dict)
    for entry, status in zip(entries, statuses, strict=True):
        if status in PEOPLES_STATUSES and entry.text is not None:
            labels[entry.text].setdefault(entry.answer, entry.label)
    cleared = {entry.text for entry in entries if entry.was_a_persons and entry.label is None}
    to_fill = [
        entry
        for entry, status in zip(entries, statuses, strict=True)
        if status in (Status.OPEN, Status.GUESSED) and entry.text and entry.text not in labels
    ]
    standing = _standing_draws(entries, to_fill)

    def history(entry: Entry, status: Status) -> RowHistory:
        token, label, answered = entry.token, entry.label, labels.get(entry.text, {})
        if status not in PEOPLES_STATUSES and len(answered) == 1:
            status, label = Status.REPEATED, next(iter(answered.values()))
        elif status is Status.REPEATED:
            # The copy outlives a deleted row, but not a label that was withdrawn or disputed.
            status = Status.GUESSED if answered or entry.text in cleared else Status.GIVEN
        if token is None:
            return RowHistory(status, label, Selection.GIVEN if status is Status.GIVEN else None)
        draw = token.draw if token.draw and token.draw.id in standing else None
        eligible_for = tuple(draw_id for draw_id in token.eligible_for if draw_id in standing)
        if status in PEOPLES_STATUSES:
            selection = _selection(token.kind, bool(token.draw), bool(draw))
            return RowHistory(status, label, selection, None, False, draw, eligible_for)
        if status is not Status.GUESSED:
            return RowHistory(status, label, draw=draw, eligible_for=eligible_for)
        confidence = None if entry.is_displaced else entry.confidence
        return RowHistory(status, label, None, confidence, _is_marked(entry), draw, eligible_for)

    return list(map(history, entries, statuses))


def _standing_draws(entries: Sequence[Entry], to_fill: Sequence[Entry]) -> set[str]:
    eligible = Counter(draw for e in to_fill if e.token for draw in e.token.eligible_for)
    draws = {entry.token.draw.id for entry in entries if entry.token and entry.token.draw}
    return {draw for draw in draws if eligible[draw] >= LEAST_ELIGIBLE_SHARE * len(to_fill)}


def _selection(kind: Kind, was_drawn: bool, draw_stands: bool) -> Selection:
    if draw_stands:
        return Selection.RANDOM
    # A draw from fewer rows than there are now was still chosen blindly.
    return Selection.GIVEN if kind is Kind.GIVEN or was_drawn else Selection.PICKED


def _is_marked(entry: Entry) -> bool:
    assert entry.token is not None
    if entry.is_displaced or folded(entry.mark) not in {*marks.TRUE_SPELLINGS, "false", "0"}:
        return entry.token.kind is not Kind.GUESS
    return folded(entry.mark) in marks.TRUE_SPELLINGS
