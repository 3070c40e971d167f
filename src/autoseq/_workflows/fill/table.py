"""Fit on a table's labelled rows, and write the answers into its blanks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._core.atomic import private_folder
from autoseq._core.errors import listing
from autoseq._data.examples import Label
from autoseq._data.labelling import LabellingRow
from autoseq._data.multi_label_cells import folded_set
from autoseq._data.source import Source
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.tally import Tally
from autoseq._storage.manifest import check_destination
from autoseq._storage.writing import save_model
from autoseq._tables.added_columns import FILL_COLUMNS, OURS
from autoseq._tables.cells import folded, sheet_value
from autoseq._tables.editing.edits import RowEdit, plan_for
from autoseq._tables.frames import edited_frame
from autoseq._tables.replacing import refuse_if_outdated
from autoseq._tables.write_back import check_write_back, write_back
from autoseq._training.fitting import fit_model
from autoseq._training.job import Job
from autoseq._trust.acceptance import acceptance_rule, check_precision
from autoseq._workflows.corrections import check_corrections
from autoseq._workflows.fill.answering import answered
from autoseq._workflows.fill.cells import Answer, FilledCells, Relabelled, is_labelled
from autoseq._workflows.fill.outcome import Comparison, Filled
from autoseq._workflows.fit import labelling_for
from autoseq._workflows.new_kinds import notice_new_kinds
from autoseq._workflows.other import other_class


@dataclass(frozen=True)
class FillOptions:
    # The share of the rows that are not marked for review that should be right.
    precision: float = 0.9
    # The answer for rows that fit no class.
    other: Label | None = None
    # A folder for the model, and whether it holds the labelled texts.
    save: Path | None = None
    keep_text: bool = False


def fill_table(
    job: Job,
    source: Source,
    output: Path,
    options: FillOptions,
    relabelled: Callable[[], Relabelled] = dict,
) -> Filled:
    """Write `source` to `output`, which may be the same file, with its blanks filled.

    The labelling page keeps labels outside the table. It gives them as `relabelled`, which is
    asked again just before writing.
    """
    cells, rows = _read(job, source, options)
    table = cells.labelling.table
    labels, columns = [*job.task.classes, options.other], cells.labelling.label_columns
    check_write_back(table, output, len(rows), cells.added, labels, columns, cells.renamed)
    with _filled(job, cells, rows, output, options, relabelled) as (edits, filled):
        refuse_if_outdated(table.origin.snapshot)
        with job.progress.stage(f"Writing {output}"):
            write_back(table, output, cells.added, edits, replace=True, renamed=cells.renamed)
    return filled


def fill_frame(job: Job, source: Source, frame: Any, options: FillOptions) -> tuple[Any, Filled]:
    """Return a filled copy of the pandas `frame` that `source` was made from."""
    cells, rows = _read(job, source, options)
    with (
        private_folder() as folder,
        _filled(job, cells, rows, folder / "frame", options, dict) as (edits, filled),
    ):
        plan = plan_for(cells.labelling.table, cells.added, edits, True, cells.renamed)
        return edited_frame(frame, plan), filled


def _read(job: Job, source: Source, options: FillOptions) -> tuple[FilledCells, list[LabellingRow]]:
    if job.task.has_classes:
        check_precision(options.precision, job.task)
    if options.save:
        check_destination(options.save)
    with job.progress.stage("Checking the table"):
        cells = FilledCells(labelling_for(job, source), job.task)
        rows = list(cells.labelling.rows())
    for plain, name in zip(FILL_COLUMNS, cells.fill_names, strict=True):
        if name.startswith(OURS):
            theirs = [column for column in cells.labelling.table.columns if folded(column) == plain]
            job.progress.note(
                f"Your column {listing(theirs or [plain])} stays as it is. The model's {plain} is "
                f"in {listing([name])}."
            )
    return cells, rows


@contextmanager
def _filled(
    job: Job,
    cells: FilledCells,
    rows: Sequence[LabellingRow],
    output: Path,
    options: FillOptions,
    relabelled: Callable[[], Relabelled],
) -> Iterator[tuple[Iterator[RowEdit], Filled]]:
    """Yield the rows' edits. If the block fails, the answers stay beside `output` for a rerun."""
    given = relabelled()
    texts = list(dict.fromkeys(r.text for r in rows if r.text and not is_labelled(r, given)))
    model = fit_model(job)
    if not given:
        check_corrections(job, cells.labelling, model)
    other = other_class(model, options.other)
    if options.save:
        save_model(model, options.save, options.keep_text)
    with answered(job, model, texts, output) as predictions:
        rule = acceptance_rule(model, options.precision) if job.task.has_classes else None
        doubtful = (
            predictions.unclassifiable if rule is None else ~predictions.accepted(rule.threshold)
        )
        if new := notice_new_kinds(model, texts, job.progress):
            doubtful = doubtful | new.contains(texts, ~doubtful)
        answers = dict(zip(texts, _answers(predictions, doubtful, other), strict=True))
        given = relabelled()
        blanks = [answers.get(r.text or (), Answer()) for r in rows if not is_labelled(r, given)]
        written = [answer for answer in blanks if answer.prediction is not None]
        filled = Filled(
            model,
            rule,
            labelled=len(rows) - len(blanks),
            filled=len(written),
            needs_review=sum(bool(answer.needs_review) for answer in blanks),
            left_blank=len(blanks) - len(written),
            comparison=_comparison(job, model, rows) if job.task.has_classes else None,
            label_columns=cells.labelling.label_names,
            review_column=cells.fill_names[-1],
            new_kinds=new,
        )
        yield cells.edits(rows, answers, given), filled
    Tally(model.summary.length_limit).add(predictions).report()


def _answers(
    predictions: Predictions, doubtful: np.ndarray, other: Label | None
) -> Iterator[Answer]:
    return map(
        Answer, predictions.answers(other), predictions.confidences(other), doubtful.tolist()
    )


def _comparison(job: Job, model: Model, rows: Sequence[LabellingRow]) -> Comparison | None:
    """Score the last fill and this model on the rows that the user has reviewed since."""
    held, task = model.held_out, model.task
    earlier = {row.text: row.earlier_prediction for row in rows if row.is_users_label}
    guesses = [
        earlier.get(job.train.texts[row]) if row < len(job.train) else None
        for row in held.rows.tolist()
    ]
    reviewed = [index for index, guess in enumerate(guesses) if guess is not None]
    if not reviewed:
        return None
    targets = held.targets[reviewed]
    truth = ([task.classes[label] for label in row.nonzero()[0]] for row in targets)
    before = [
        folded_set(guesses[index]) == folded_set(sheet_value(labels))
        for index, labels in zip(reviewed, truth, strict=True)
    ]
    after = task.agree(task.probabilities(held.logits[reviewed]), targets)
    return Comparison(len(reviewed), float(np.mean(before)), float(after.mean()))
