"""`discover` on a user's table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, option
from autoseq._core.progress import Progress
from autoseq._data.columns import find_column, guess_text_columns, input_columns, row_text
from autoseq._data.examples import Fields, Text
from autoseq._data.labelling import label_columns
from autoseq._data.source import LABEL, Source
from autoseq._model.model import Model, only_classifiers
from autoseq._model.reference import LEAST_REFERENCE_ROWS
from autoseq._tables.cells import as_text
from autoseq._tables.table import Table
from autoseq._trust.new_kinds import LEAST_MEMBERS
from autoseq._workflows.discover.codebook_file import check_codebook_output, write_codebook
from autoseq._workflows.discover.proposals import (
    Proposal,
    check_class_count,
    describe_groups,
    propose_classes,
)
from autoseq._workflows.new_kinds import notice_new_kinds, sentence_encoder


@dataclass(frozen=True)
class Discovery:
    proposals: list[Proposal]
    # The columns that were read, and the rows that have a text in them.
    columns: tuple[str, ...]
    rows: int

    def as_record(self) -> dict[str, Any]:
        return {"classes": [proposal.as_record() for proposal in self.proposals]}


def discover_table(
    source: Source,
    output: Path | None,
    count: int | None,
    seed: int,
    device: str | None,
    sentence_model: str | None,
    progress: Progress,
) -> Discovery:
    """Propose classes for a table's texts, and write them to `output` as a codebook."""
    check_class_count(count)
    if output is not None:
        check_codebook_output(output)
    table = source.open()
    columns = [find_column(table, name, option("text")) for name in source.text]
    columns = columns or guess_text_columns(table, label_columns(table, [LABEL]))
    fields = Fields(tuple(table.columns[column] for column in columns), joined=True)
    rows, texts = _rows_with_text(table, columns, fields), _texts(table, columns, fields)
    proposals = propose_classes(
        texts, count, seed=seed, device=device, sentence_model=sentence_model, progress=progress
    )
    if output is not None:
        write_codebook(output, proposals)
    return Discovery(proposals, fields.names, rows)


def check_only_model(count: int | None, sentence_model: object) -> None:
    if count is not None or sentence_model is not None:
        raise AutoSeqError(
            f"With {option('model')}, that model reads the rows and decides how many groups are "
            f"new. Leave out the number of classes and {option('sentence_model')}."
        )


def discover_new_kinds(
    source: Source, model: Model, output: Path | None, progress: Progress
) -> Discovery:
    """Propose classes for the groups that `model` lacks.

    If there are any, `output` gets a codebook of the model's classes and those.
    """
    only_classifiers(model.task, "Looking for new kinds of row")
    if model.reference is None:
        raise AutoSeqError(
            "This model has no record of what its rows were like, so it cannot tell what is new. "
            "Fit it again with the default method, on one text a row and at least "
            f"{LEAST_REFERENCE_ROWS} rows. For a distilled model, give the one that it came from."
        )
    if output is not None:
        check_codebook_output(output)
    table = source.open(model.fields)
    columns = input_columns(table, source, model.fields)
    rows = _rows_with_text(table, columns, model.fields)
    if rows < LEAST_MEMBERS:
        raise AutoSeqError(
            f"{table.path} has {counted(rows, 'row')} with a text, and it takes at least "
            f"{LEAST_MEMBERS} to make a group. Give a larger batch."
        )
    proposals, known = [], [as_text(name) for name in model.classes]
    if new := notice_new_kinds(model, _texts(table, columns, model.fields), progress):
        with progress.stage("Naming the groups"):
            proposals = describe_groups(
                new.texts, new.vectors, new.groups, new.shares, sentence_encoder(model), known
            )
    if proposals and output is not None:
        write_codebook(output, [*(Proposal(name, "", 0, []) for name in known), *proposals])
    return Discovery(proposals, tuple(table.columns[column] for column in columns), rows)


def _texts(table: Table, columns: Sequence[int], fields: Fields) -> Iterator[Text]:
    return filter(None, (row_text(cells, columns, fields) for _, cells in table.rows()))


def _rows_with_text(table: Table, columns: Sequence[int], fields: Fields) -> int:
    if rows := sum(1 for _ in _texts(table, columns, fields)):
        return rows
    raise AutoSeqError(f"{table.path} has no rows with a text.")
