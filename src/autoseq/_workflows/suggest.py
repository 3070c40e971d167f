"""Which unlabelled rows would teach the most."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import TypeVar

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._core.progress import Progress, ignore
from autoseq._data.examples import Text
from autoseq._data.sampling import sample
from autoseq._model.backbone import unit_length
from autoseq._model.model import Model, only_classifiers
from autoseq._model.similarity import directions
from autoseq._tables.cells import folded
from autoseq._trust.picking import pick

# A larger pool is sampled, since every row costs a prediction.
POOL_ROWS = 2000
MOST_SUGGESTIONS = 1000
Row = TypeVar("Row")


def check_count(count: object) -> None:
    if not isinstance(count, Integral) or not 1 <= int(count) <= MOST_SUGGESTIONS:
        raise AutoSeqError(
            f"n needs a whole number from 1 to {MOST_SUGGESTIONS:,}, not {listing([count])}."
        )


def suggest_rows(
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
    if model.digests and not model.knows_its_rows:
        warn(
            "This model holds no record of its labelled texts, so it may suggest some of them. "
            f"Give the labelled table with {option('train')}."
        )
    new = sample(_new_rows(model, pool, text_of), POOL_ROWS, seed)
    with progress.stage("Scoring the pool", len(new)) as advance:
        predictions = model.predict_quietly([text for _, text in new], advance)
    # An unreadable row is as uncertain as can be, and would teach nothing.
    readable = np.flatnonzero(~predictions.unreadable)
    new, probabilities = [new[row] for row in readable], predictions.probabilities[readable]
    if len(new) < count:
        warn(f"The pool has only {counted(len(new), 'row')} whose text is new and readable.")
    if not new:
        return []
    doubts = model.task.doubt(probabilities)
    picks = pick(doubts, *_vectors(model, [text for _, text in new], seed), count)
    return [new[row][0] for row in sorted(picks, key=lambda row: -doubts[row])]


def _vectors(model: Model, texts: list[Text], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors of these texts, and those of the labelled rows or of their centres."""
    if model.kept is None and model.digests and (rows := model.digests.vectors):
        return directions(model, texts), rows.vectors.astype(np.float32)
    if model.kept is None and (stored := model.novelty):
        points = model.backbones[stored.backbone].get().read(texts, ignore)[stored.feature]
        return points, unit_length(stored.examples.astype(points.dtype))
    labelled = sample(filter(None, model.kept.texts if model.kept else []), POOL_ROWS, seed)
    points = directions(model, [*texts, *labelled])
    return points[: len(texts)], points[len(texts) :]


def _new_rows(
    model: Model, pool: Iterable[Row], text_of: Callable[[Row], Text | None]
) -> Iterator[tuple[Row, Text]]:
    def key(text: Sequence[str]) -> int:
        return hash(tuple(map(folded, text)))

    seen = set[int]()
    for row in pool:
        if (text := text_of(row)) and key(text) not in seen and not model.was_labelled(text):
            seen.add(key(text))
            yield row, text
