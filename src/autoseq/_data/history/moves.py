"""Refuses labels that have changed because cells were moved, and not because of a review."""

import math
from collections import Counter
from collections.abc import Sequence

from autoseq._data.history.entries import Entry
from autoseq._data.history.questions import SETTLEMENT, Questions
from autoseq._data.history.tokens import Answer, answer_of
from autoseq._tables.cells import is_blank

# A move of the label column alone leaves every token in place, and shows only by its pattern.
_LONGEST_SHIFT = 5
_FEWEST_SHIFTED, _FEWEST_SHIFTED_BY_A_GAP = 5, 2
_FEWEST_SHUFFLED, _FEWEST_SHUFFLED_PEOPLES, _FEWEST_WITH_PREDICTIONS = 8, 3, 4
# A shuffle changes about as many labels as chance would, and each class gains what it loses.
_SHARE_OF_CHANCE, _SHARE_TRADED = 0.6, 0.75


def refuse_displaced_changes(entries: Sequence[Entry], ask: Questions) -> None:
    """Away from its token, a label is trusted only while it is the one that its text had."""
    if doubtful := [
        entry.number
        for entry in entries
        if entry.is_displaced and not entry.is_settled and _is_unlike_its_token(entry)
    ]:
        raise ask.about_moved_cells(
            doubtful,
            "The texts are no longer beside all of the added columns, and this row's label is not "
            "the one that its text had after the last fill.",
            SETTLEMENT,
        )


def refuse_moved_labels(entries: Sequence[Entry], ask: Questions) -> None:
    tracked = [entry for entry in entries if entry.token]
    changed = [entry for entry in tracked if entry.is_changed and not entry.says_ok]
    if not changed:
        return
    if shifted := _shifted(entries, len(changed)):
        finding = "The labels here are those that the rows just above or below had."
        raise ask.about_moved_cells((entry.number for entry in shifted), finding)
    span = [entry for entry in tracked if changed[0].number <= entry.number <= changed[-1].number]
    if _are_shuffled(changed, span):
        finding = "These rows have traded their labels among themselves, as after a sort."
        raise ask.about_moved_cells((entry.number for entry in changed), finding)


def _is_unlike_its_token(entry: Entry) -> bool:
    if entry.label is None:
        return entry.was_a_persons
    return entry.token is None or entry.is_changed


def _shifted(entries: Sequence[Entry], changes: int) -> list[Entry]:
    """Return the changed rows of a stretch whose labels all came from the same distance away.

    A long review forms short stretches by chance, so more changes call for a longer one. A gap
    where a label used to be is what inserting or deleting a cell leaves, and is evidence too.
    """
    for distance in (d for step in range(1, _LONGEST_SHIFT + 1) for d in (step, -step)):
        rows = entries if distance > 0 else entries[::-1]
        stretch, score, has_gap = list[Entry](), 0, False
        for place, entry in enumerate(rows):
            source = rows[place - abs(distance)] if place >= abs(distance) else None
            if entry.token and entry.label is None and not stretch:
                has_gap = True
            elif source is None or entry.answer != source.expected:
                score = max(0, score - 2)
                if not score:
                    stretch, has_gap = [], False
            elif entry.answer != entry.expected and entry.label is not None and not entry.says_ok:
                stretch.append(entry)
                score += 1
            fewest = _FEWEST_SHIFTED_BY_A_GAP if has_gap else _FEWEST_SHIFTED
            if score >= fewest + math.log2(changes):
                return stretch
    return []


def _came_with_its_prediction(entry: Entry) -> bool:
    """A review changes the label alone. A person's label comes with a blank prediction."""
    if entry.token is None or is_blank(entry.prediction):
        return entry.was_guessed
    return answer_of(entry.prediction, entry.token.form) == entry.answer


def _are_shuffled(changed: Sequence[Entry], span: Sequence[Entry]) -> bool:
    before = {name for entry in span for name in entry.expected or ()}
    lasting = before & {name for entry in span for name in entry.answer or ()}

    def traded(answer: Answer | None, other: Answer | None) -> list[str]:
        """A shuffle hides a renamed class, so names that came or went all count as one."""
        return [n if n in lasting else "" for n in (answer or set()) - (other or set())]

    lost = Counter(name for e in changed for name in traded(e.expected, e.answer))
    gained = Counter(name for e in changed for name in traded(e.answer, e.expected))
    is_trade = (lost & gained).total() >= _SHARE_TRADED * max(lost.total(), gained.total())
    peoples = sum(entry.was_a_persons for entry in changed)
    # Rows that were deleted after the move can upset the trade.
    is_most = 2 * len(changed) > len(span) and 2 * peoples > sum(e.was_a_persons for e in span)
    if peoples >= _FEWEST_SHUFFLED_PEOPLES and (is_trade or is_most):
        return True
    if not is_trade:
        return False
    has_predictions = not all(is_blank(entry.prediction) for entry in span)
    if (
        has_predictions
        and len(changed) >= _FEWEST_WITH_PREDICTIONS
        and all(map(_came_with_its_prediction, changed))
    ):
        return True
    sizes = Counter(entry.expected for entry in span)
    by_chance = sum(1 - sizes[entry.expected] / len(span) for entry in span)
    foreseen = sum(1 - entry.confidence for entry in span if entry.confidence is not None)
    return len(changed) >= max(_FEWEST_SHUFFLED, _SHARE_OF_CHANCE * by_chance, 2 * foreseen)
