"""From a user's tables to a job for each label column, with earlier answers carried over."""

from dataclasses import replace

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._core.progress import Progress
from autoseq._data.carry_over import CarryOver, carry_over, warn_of_repeated_ids
from autoseq._data.columns import has_column
from autoseq._data.examples import Codebook, Examples
from autoseq._data.files import examples_of, read_training, refuse_unlearnable, with_checks
from autoseq._data.label_tasks import separate_tasks
from autoseq._data.labelled_rows import LabelledRows, labelled_rows, warn_of_conflicts
from autoseq._data.labelling import Labelling
from autoseq._data.source import Source
from autoseq._data.training_columns import open_labelling, training_labelling
from autoseq._training.settings import Settings
from autoseq._workflows.fill.column import LabelColumn
from autoseq._workflows.fit import TrainingTables, labelling_for, plan_with_rows, what_was_read


def plan_columns(
    tables: TrainingTables, settings: Settings, progress: Progress
) -> list[LabelColumn]:
    """Check every label column before any of them is fitted."""
    source = tables.train
    if tables.id_column:
        source = replace(source, not_text=[*source.not_text, tables.id_column])
        for table in (source, *tables.earlier):
            warn_of_repeated_ids(table.open(), tables.id_column)
    tasks = separate_tasks(source, tables.earlier)
    if len(tasks) > 1:
        _refuse_settings_for_one_column(tables, settings)
        tasks = _with_one_text(tasks)
    columns = [_plan(replace(tables, train=task), settings, progress) for task in tasks]
    for column in columns:
        name = f"{column.name}: " if len(columns) > 1 else ""
        progress.note(name + what_was_read(column.job.train))
    return columns


def _plan(tables: TrainingTables, settings: Settings, progress: Progress) -> LabelColumn:
    codebook, carried = tables.read_codebook(), None
    if tables.earlier:
        train, carried = _with_earlier_answers(tables, codebook)
    else:
        train = read_training(tables.train, tables.regression, codebook)
    job = plan_with_rows(tables, train, codebook, settings, progress)
    return LabelColumn(job, labelling_for(job, tables.train), carried)


def _with_earlier_answers(
    tables: TrainingTables, codebook: Codebook | None
) -> tuple[Examples, CarryOver]:
    labelling = open_labelling(tables.train, codebook)
    earlier = [_opened_like(source, tables.train, labelling, codebook) for source in tables.earlier]
    if not any(table.label_columns for table in (labelling, *earlier)):
        training_labelling(replace(tables.earlier[0], label=tables.train.label), None, False)
    if lacking := [table for table in earlier if not table.label_columns]:
        raise AutoSeqError(
            f"{lacking[0].table.path} has no column called {listing(labelling.label_names)}, so "
            f"it has no labels to carry over. Its columns are "
            f"{listing(lacking[0].table.columns, 20)}. Rename the right one."
        )
    read = [(table, _checked_rows(table, tables, codebook)) for table in (labelling, *earlier)]
    carried = carry_over(read, tables.id_column)
    train = examples_of(labelling, carried.rows, tables.regression, codebook)
    if not codebook:
        refuse_unlearnable(earlier[0], train)
    return with_checks(replace(train, selections=carried.selections), labelling), carried


def _opened_like(
    earlier: Source, source: Source, labelling: Labelling, codebook: Codebook | None
) -> Labelling:
    """Open an earlier table by the new one's columns, or else find its text afresh."""
    fields = labelling.fields
    has_texts = all(has_column(earlier.open(fields), name) for name in fields.names)
    earlier = replace(
        earlier,
        text=fields.names if has_texts or source.text else (),
        label=labelling.label_names,
        join=fields.joined,
        multi_label=source.multi_label,
        hint=source.hint,
        not_text=source.not_text,
    )
    opened = open_labelling(earlier, codebook)
    if len(opened.fields.text_names) != len(fields.text_names):
        raise AutoSeqError(
            f"{opened.table.path} has its text in {listing(opened.fields.names)}, and "
            f"{labelling.table.path} in {listing(fields.names)}. Give both the same columns, and "
            f"name them with {option('text')}."
        )
    return opened


def _checked_rows(
    labelling: Labelling, tables: TrainingTables, codebook: Codebook | None
) -> LabelledRows:
    """A table's labels are read once by themselves, so that a message names the right file."""
    rows = labelled_rows(labelling, warn_of_unlabelled=False)
    if len(set(map(str, rows.cells))) > 1:
        examples = examples_of(labelling, rows, tables.regression, codebook)
        if not examples.span:
            warn_of_conflicts(rows.path, examples)
    return rows


def _with_one_text(tasks: list[Source]) -> list[Source]:
    """Every task reads the same text, so that its sentence vector is computed once."""
    fields = open_labelling(tasks[0], None).fields
    return [replace(task, text=fields.names, join=fields.joined) for task in tasks]


def _refuse_settings_for_one_column(tables: TrainingTables, settings: Settings) -> None:
    given = {
        "classes": tables.codebook,
        "hint": tables.train.hint,
        "phrases": settings.phrases,
        "descriptions": settings.descriptions,
        "class_shares": settings.class_shares,
    }
    if name := next((name for name, value in given.items() if value is not None), None):
        raise AutoSeqError(
            f"{option(name)} is about one label column's classes, and {option('label')} names "
            f"{listing(tables.train.label)}. Fill one column with it, and then fill that output "
            "for the others."
        )
