"""Fit on a table's labelled rows, and write the answers into its blanks."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoseq._core.atomic import private_folder
from autoseq._core.errors import AutoSeqError, listing, option, task_option
from autoseq._data.source import Source
from autoseq._storage.manifest import check_destination
from autoseq._tables.added_columns import OURS
from autoseq._tables.editing.edits import Highlight, RowEdit, plan_for
from autoseq._tables.frames import edited_frame
from autoseq._tables.replacing import refuse_if_outdated
from autoseq._tables.write_back import check_write_back, write_back
from autoseq._training.job import Job
from autoseq._trust.acceptance import check_precision
from autoseq._workflows.fill.answering import Answered, answered
from autoseq._workflows.fill.cells import FilledCells, RowCells
from autoseq._workflows.fill.class_columns import ClassColumns
from autoseq._workflows.fill.column import FillOptions, LabelColumn, Relabelled, Supply
from autoseq._workflows.fill.outcome import Filled
from autoseq._workflows.fill.results import results
from autoseq._workflows.fit import labelling_for
from autoseq._workflows.opinion.consulting import Consultation


def fill_table(
    job: Job,
    source: Source,
    output: Path,
    options: FillOptions,
    relabelled: Callable[[], Relabelled] = dict,
) -> Filled:
    """Fill the one label column that `job` was planned from."""
    column = LabelColumn(job, labelling_for(job, source))
    return fill_columns([column], output, options, relabelled)[0]


def fill_columns(
    columns: Sequence[LabelColumn],
    output: Path,
    options: FillOptions,
    relabelled: Callable[[], Relabelled] = dict,
) -> list[Filled]:
    """Write the columns' table to `output`, which may be the same file, with its blanks filled.

    The labelling page keeps labels outside the table. It gives them as `relabelled`, which is
    asked again just before writing.
    """
    parts, table = _prepared(columns, options, output.parent), columns[0].labelling.table
    added, renamed = _added(parts), _renamed(parts)
    places = [place for column in columns for place in column.labelling.label_columns]
    labels = [options.other, *(name for column in columns for name in column.job.task.classes)]
    check_write_back(table, output, len(columns[0].rows), added, labels, places, renamed)
    with _filled(parts, output, options, relabelled) as (edits, filled):
        refuse_if_outdated(table.origin.snapshot)
        with columns[0].job.progress.stage(f"Writing {output}"):
            write_back(table, output, added, edits, True, renamed, label_columns=places)
    return filled


def fill_frame(
    columns: Sequence[LabelColumn], frame: Any, options: FillOptions
) -> tuple[Any, list[Filled]]:
    """Return a filled copy of the pandas `frame` that the columns were read from."""
    parts, table = _prepared(columns, options, Path()), columns[0].labelling.table
    with (
        private_folder() as folder,
        _filled(parts, folder / "frame", options, dict) as (edits, filled),
    ):
        plan = plan_for(table, _added(parts), edits, True, _renamed(parts))
        return edited_frame(frame, plan), filled


def model_folders(save: Path, names: Sequence[str]) -> list[Path]:
    """With several label columns, each one's model gets a folder of its name inside `save`."""
    if len(names) == 1:
        return [save]
    folders: list[Path] = []
    for place, name in enumerate(names, 1):
        safe = re.sub(r"[^\w -]+", "_", name).strip()[:100] or "_"
        is_taken = safe.casefold() in (folder.name.casefold() for folder in folders)
        folders.append(save / (f"{safe}-{place}" if is_taken else safe))
    return folders


def _prepared(
    columns: Sequence[LabelColumn], options: FillOptions, folder: Path
) -> list[FilledCells]:
    """Refuse what can be refused before any model loads."""
    if options.save:
        for destination in model_folders(options.save, [column.name for column in columns]):
            check_destination(destination)
    if options.class_columns and not any(column.job.task.has_classes for column in columns):
        raise AutoSeqError(
            f"{option('class_columns', True)} adds a column for each class, and these labels are "
            f"numbers. Leave it out or, if they are codes, use {task_option(False)}."
        )
    parts = []
    for column in columns:
        job, placeholders = column.job, column.labelling.placeholders
        if job.task.has_classes:
            check_precision(options.precision, job.task)
        with job.progress.stage("Checking the table"):
            has_blanks = any(row.text and not row.is_users_label for row in column.rows)
        if placeholders.question and not has_blanks:
            raise AutoSeqError(placeholders.question)
        has_checks = bool(options.check or job.train.checks)
        has_reasons = has_checks or bool(column.disputed) or job.task.several_labels
        answers = [*job.task.classes, options.other] if job.task.has_classes else []
        by_class = ClassColumns(
            column.labelling, answers, job.task.several_labels, options.class_columns
        )
        by_class.refuse_edits()
        cells = FilledCells(column, len(columns) > 1, has_reasons, by_class)
        if options.ask and has_blanks:
            name = cells.usual_name(options.ask.column)
            asking = Consultation(options.ask, job, column.labelling, name, folder)
            cells = replace(cells, consultation=asking)
        parts.append(cells)
        for role, name in cells.names.items():
            if name == OURS + (usual := cells.usual_name(role)):
                job.progress.note(
                    f"Your column {listing([usual])} stays as it is. The model's is "
                    f"{listing([name])}."
                )
    return parts


def _added(parts: Sequence[FilledCells]) -> list[str]:
    return [name for cells in parts for name in cells.added]


def _renamed(parts: Sequence[FilledCells]) -> dict[int, str]:
    return {place: name for cells in parts for place, name in cells.renamed.items()}


@contextmanager
def _filled(
    parts: Sequence[FilledCells],
    output: Path,
    options: FillOptions,
    relabelled: Callable[[], Relabelled],
) -> Iterator[tuple[Iterator[RowEdit], list[Filled]]]:
    """Yield the rows' edits. If the block fails, the answers stay beside `output` for a rerun."""
    names = [cells.column.name for cells in parts]
    folders = model_folders(options.save, names) if options.save else [None] * len(parts)
    with ExitStack() as journals:
        answers: list[Answered] = []
        for place, cells in enumerate(parts):
            column = cells.column
            if len(parts) > 1:
                column.job.progress.note(f"Filling {listing([column.name])}.")
            blanks = column.assignments(relabelled())
            texts = [row.text for row, supply, *_ in blanks if supply is Supply.MODEL and row.text]
            own_options = replace(options, save=folders[place])
            answering = answered(column.job, texts, output, place, own_options, cells.consultation)
            answers.append(journals.enter_context(answering))
        latest = relabelled()
        done = [
            results(cells, cells.column.assignments(latest), answer, options.check)
            for cells, answer in zip(parts, answers, strict=True)
        ]
        yield _edits(parts, [rows for rows, _ in done]), [filled for _, filled in done]


def _edits(parts: Sequence[FilledCells], rows: Sequence[Iterator[RowCells]]) -> Iterator[RowEdit]:
    """Join the label columns' cells, row by row."""
    labelling, width = parts[0].column.labelling, len(_added(parts))
    for number in labelling.numbers:
        if number in labelling.rejected:
            yield RowEdit([None] * width)
            continue
        added, changed, highlight = list[Any](), dict[int, Any](), Highlight([], [])
        for cells in map(next, rows):
            if cells.is_marked:
                highlight = Highlight(
                    [*highlight.added, *range(len(added), len(added) + len(cells.added))],
                    [*highlight.changed, *cells.changed],
                )
            added += [*cells.added, *cells.by_class]
            changed |= cells.changed
        yield RowEdit(added, changed, highlight if highlight.added else False)
