"""One pass of a table through the model."""

import tempfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoseq._core.errors import counted
from autoseq._core.progress import Progress
from autoseq._data.examples import Label
from autoseq._model.model import Model
from autoseq._model.tally import Tally
from autoseq._trust.counting.parts import Answers
from autoseq._trust.counting.table import Apart
from autoseq._workflows.bulk import CHUNK_ROWS
from autoseq._workflows.count.columns import Columns
from autoseq._workflows.count.tables import CountedRows
from autoseq._workflows.new_kinds import notice_new_kinds, remembering

# Arrays with more numbers than this are kept in a temporary file.
MOST_NUMBERS_IN_MEMORY = 10_000_000
# Upper limits for `Apart`, where rows are found as a new kind, and one at a time as for `other`.
NEW_KIND_STRAYS, NEW_KIND_MISSED = 0.06, 0.8
UNFAMILIAR_STRAYS, UNFAMILIAR_MISSED = 0.15, 1.0


@dataclass(frozen=True)
class TableAnswers:
    answers: Answers
    confidence: np.ndarray  # [rows]
    # The rows that fit no class, and how they are counted.
    is_apart: np.ndarray
    apart: Apart | None = None


def people_answers(table: CountedRows, columns: Columns) -> TableAnswers:
    shape = len(table), columns.width
    answers = Answers(_zeros(shape, np.float32), _zeros(shape, bool), _zeros(shape, bool))
    for row, labels in table.labels.items():
        answers.truth[row] = columns.from_labels(labels)
    return TableAnswers(answers, np.zeros(len(table)), np.zeros(len(table), dtype=bool))


def with_model_answers(
    found: TableAnswers,
    model: Model,
    table: CountedRows,
    columns: Columns,
    in_frame: np.ndarray,
    other: Label | None,
    progress: Progress,
) -> TableAnswers:
    """Answer the unlabelled rows and the frame. In the frame, the checks say what a row can be."""
    is_unchecked = ~table.mask(table.labels) & ~in_frame
    model, unchecked = remembering(model), np.flatnonzero(is_unchecked)
    new = notice_new_kinds(model, (table.texts[row] for row in unchecked), progress)
    apart_column = columns.no_class if other is None else columns.column_of(other)
    answers, is_apart = found.answers, np.zeros(len(table), dtype=bool)
    rows, tally = np.flatnonzero(is_unchecked | in_frame), Tally(model.summary.length_limit)
    with progress.stage(f"Predicting {counted(len(rows), 'row')}", len(rows)) as advance:
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[start : start + CHUNK_ROWS]
            predictions = model.predict_quietly([table.texts[row] for row in chunk], advance)
            tally.add(predictions)
            answers.probabilities[chunk] = columns.from_classes(predictions.probabilities)
            answers.chosen[chunk] = columns.from_classes(predictions.decisions()) > 0.5
            found.confidence[chunk] = predictions.confidence
            is_apart[chunk] = (
                predictions.unreadable if other is None else predictions.unclassifiable
            )
    tally.report()
    if other is not None:
        only_other = np.arange(columns.width) == apart_column
        answers.probabilities[is_apart & in_frame] = answers.chosen[is_apart & in_frame] = (
            only_other
        )
    if new:
        is_apart |= new.contains(table.texts, is_unchecked & ~is_apart)
    if other is not None:
        apart = Apart(apart_column, UNFAMILIAR_STRAYS, UNFAMILIAR_MISSED)
    else:
        apart = Apart(apart_column, *((NEW_KIND_STRAYS, NEW_KIND_MISSED) if new else (0, 0)))
    return TableAnswers(answers, found.confidence, is_apart & is_unchecked, apart)


def _zeros(shape: tuple[int, int], dtype: Any) -> np.ndarray:
    if shape[0] * shape[1] <= MOST_NUMBERS_IN_MEMORY:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
