"""The filled rows that are drawn at random, for the user to answer."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from autoseq._data.examples import Check, Selection
from autoseq._data.history import Draw, text_key
from autoseq._data.history.tokens import digest
from autoseq._workflows.fill.column import Assignment


@dataclass(frozen=True)
class Draws:
    """By row number."""

    drawn: dict[int, Draw]
    eligible_for: dict[int, tuple[str, ...]]


def draw_checks(
    assignments: Sequence[Assignment],
    guessed: Sequence[int],
    earlier: Sequence[Check],
    wanted: int,
    seed: str,
) -> Draws:
    """Keep the earlier draws, and draw more of the `guessed` rows until `wanted` await an answer.

    `earlier` may hold draws that the table does not know yet, which the labelling page made.
    """
    rows = [assignment.row for assignment in assignments]
    draws = Draws(
        {row.number: row.draw for row in rows if row.draw},
        {row.number: row.eligible_for for row in rows},
    )
    _add_draws_from_elsewhere(draws, assignments, earlier)

    undrawn = [number for number in guessed if number not in draws.drawn]
    size = min(len(undrawn), wanted - (len(guessed) - len(undrawn)))
    if size > 0:
        draw = digest(repr((seed, sorted({draw.id for draw in draws.drawn.values()}))), 6)
        for order, number in enumerate(random.Random(draw).sample(undrawn, size)):
            draws.drawn[number] = Draw(draw, order, size / len(undrawn))
        for number in undrawn:
            draws.eligible_for[number] += (draw,)
    return draws


def _add_draws_from_elsewhere(
    draws: Draws, assignments: Sequence[Assignment], checks: Sequence[Check]
) -> None:
    known = {draw.id for draw in draws.drawn.values()}
    new = {
        text_key(check.text): Draw(digest(check.draw, 6), check.order, check.chance)
        for check in checks
        if known.isdisjoint([check.draw, digest(check.draw, 6)])
    }
    if not (ids := tuple(sorted({draw.id for draw in new.values()}))):
        return
    for row, _, _, selection in assignments:
        if row.text_key in new and row.number not in draws.drawn:
            draws.drawn[row.number] = new.pop(row.text_key)
        if row.text and selection is not Selection.GIVEN:
            draws.eligible_for[row.number] += ids
