"""How good a model is on labelled rows, and what `evaluate` and `count` share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing, option
from autoseq._core.progress import Progress
from autoseq._data.examples import Examples, Label
from autoseq._data.files import read_known
from autoseq._data.source import Source
from autoseq._model.estimates import CONFIDENCE
from autoseq._model.model import Model, only_classifiers
from autoseq._model.predictions import Predictions
from autoseq._tables.cells import as_text
from autoseq._tables.replacing import check_spares_inputs, replacing
from autoseq._tables.writing import check_output, write_rows
from autoseq._trust.evaluation import evaluation


def evaluate(
    model: Model,
    examples: Examples,
    other: Label | None,
    progress: Progress,
    level: float = CONFIDENCE,
    output: Path | None = None,
) -> dict[str, Any]:
    """Score the rows that the model has not seen, and count those that it was `trained_on`.

    If it has seen them all, they are scored by the answers that they got while `held_out`.
    With an `output`, also write each class's figures there as a table.
    """
    model.check_other(other)
    check_level(level)
    unseen = [row for row, text in enumerate(examples.texts) if not model.was_labelled(text)]
    if unseen:
        scored = _subset(examples, unseen)
        with progress.stage("Scoring the test rows", len(scored)) as advance:
            predictions = model.predict(scored.texts, advance)
    else:
        scored, predictions = _held_out_answers(model, examples)
    result = evaluation(predictions, scored, other, level)
    if output is not None:
        by_class = result["classes"].items()
        write_figures(output, [{"class": as_text(name), **figures} for name, figures in by_class])
    return result | {"trained_on": len(examples) - len(unseen), "held_out": not unseen}


def _held_out_answers(model: Model, examples: Examples) -> tuple[Examples, Predictions]:
    place_of = {row: place for place, row in enumerate(model.held_out.rows.tolist())}
    places = {
        row: place_of[labelled]
        for row, text in enumerate(examples.texts)
        for labelled in (model.digests.rows_with(text) if model.digests else ())
        if labelled in place_of
    }
    if not places:
        raise AutoSeqError(
            f"The model learnt from all {counted(len(examples), 'row')}, so they cannot test it. "
            "Give rows that it has not seen."
        )
    logits = model.held_out.logits[list(places.values())]
    return _subset(examples, list(places)), Predictions.of(model.task, logits)


def _subset(examples: Examples, rows: Sequence[int]) -> Examples:
    texts, targets = [examples.texts[row] for row in rows], [examples.targets[row] for row in rows]
    return replace(examples, texts=texts, targets=targets, numbers=None, selections=None, checks=())


def read_test_rows(model: Model, source: Source, other: Label | None = None) -> Examples:
    """A table's labelled rows, with the model's classes and then any new `other`."""
    task, name = model.task, None if other is None else as_text(other)
    return read_known(source, model.fields, model.classes, task.span, task.several_labels, name)


def check_level(level: object) -> None:
    if not isinstance(level, Real) or not 0.5 <= float(level) <= 0.999:
        raise AutoSeqError(
            f"{option('level')} needs a number from 0.5 to 0.999, as in 0.95, not "
            f"{listing([level])}."
        )


def check_figures(output: Path, model: Model, inputs: Iterable[Path | None]) -> None:
    only_classifiers(model.task, "A table of classes")
    check_output(output, len(model.classes))
    check_spares_inputs(output, inputs)


def write_figures(output: Path, records: Sequence[Mapping[str, Any]]) -> None:
    rows = [
        [round(cell, 4) if isinstance(cell, float) else cell for cell in record.values()]
        for record in records
    ]
    with replacing(output) as draft:
        write_rows(draft, list(records[0]), rows)
