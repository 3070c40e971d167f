"""Which unlabelled rows would teach the most."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import TypeVar

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._core.progress import Progress
from autoseq._data.cells import folded
from autoseq._data.examples import Text
from autoseq._data.files import sample
from autoseq._model.likeness import directions
from autoseq._model.model import Model, only_classifiers

# A larger pool is sampled, since every row costs a prediction.
POOL_ROWS = 2000
MOST_SUGGESTIONS = 1000
# The picks are spread over this many times as many of the least certain rows.
SHORTLIST = 5
Row = TypeVar("Row")


def check_count(count: object) -> None:
    if not isinstance(count, Integral) or not 1 <= int(count) <= MOST_SUGGESTIONS:
        raise AutoSeqError(
            f"n needs a whole number from 1 to {MOST_SUGGESTIONS:,}, not {listing([count])}."
        )


def suggest(
    model: Model,
    pool: Iterable[Row],
    text_of: Callable[[Row], Text | None],
    count: int,
    seed: int,
    progress: Progress,
) -> list[Row]:
    """Uncertain rows that are unlike each other, the least certain first."""
    check_count(count)
    only_classifiers(model.task, "Suggesting rows")
    new = sample(_new_rows(model, pool, text_of), POOL_ROWS, seed)
    with progress.stage("Scoring the pool", len(new)) as advance:
        predictions = model.predict_quietly([text for _, text in new], advance)
    # An unreadable row is as uncertain as can be, and would teach nothing.
    readable = np.flatnonzero(~predictions.unreadable)
    new, ranked = [new[row] for row in readable], np.sort(predictions.probabilities[readable], 1)
    if len(new) < count:
        warn(f"The pool has only {counted(len(new), 'row')} whose text is new and readable.")
    if not new:
        return []
    doubt = 1 - (ranked[:, -1] - ranked[:, -2])
    doubtful = np.argsort(-doubt, kind="stable")[: SHORTLIST * count]
    picks = spread_over(directions(model, [new[i][1] for i in doubtful]), doubt[doubtful], count)
    return [new[doubtful[pick]][0] for pick in sorted(picks)]


def spread_over(points: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """Each pick in turn is the one that best stands for the rows that earlier picks do not."""
    likeness, covered = points @ points.T, np.full(len(points), -1.0, dtype=points.dtype)
    weights, picks = weights.astype(points.dtype), list[int]()
    for _ in range(min(count, len(points))):
        gains = np.maximum(likeness - covered, 0) @ weights
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[picks[-1]])
    return picks


def _new_rows(
    model: Model, pool: Iterable[Row], text_of: Callable[[Row], Text | None]
) -> Iterator[tuple[Row, Text]]:
    def key(text: Sequence[str]) -> int:
        return hash(tuple(map(folded, text)))

    seen = set(map(key, model.kept.texts if model.kept else ()))
    for row in pool:
        if (text := text_of(row)) and key(text) not in seen:
            seen.add(key(text))
            yield row, text
