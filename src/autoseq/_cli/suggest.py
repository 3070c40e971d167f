"""`autoseq suggest`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autoseq._cli import options
from autoseq._core.errors import AutoSeqError, counted
from autoseq._core.terminal import TerminalProgress
from autoseq._data.cells import folded
from autoseq._data.columns import LABEL
from autoseq._data.examples import only_classifiers
from autoseq._data.files import Source, input_columns, row_text
from autoseq._data.writing import check_output, write_csv, write_table
from autoseq._storage.locate import locate


def suggest(
    model_dir: options.ModelFolder,
    pool: Annotated[Path, Argument(metavar="POOL", help="A table of unlabelled texts.")],
    count: Annotated[int, Option("-n", metavar="N", help="How many rows to pick.")] = 20,
    output: options.TableOutput = None,
    text: options.TextColumns = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Pick the rows to label next, as a table to fill in."""
    manifest, source = locate(model_dir), Source(pool, text or (), None, encoding)
    only_classifiers(manifest.span, "Suggesting rows")
    table = source.open(manifest.fields)
    columns = input_columns(table, source, manifest.fields)
    if output is not None:
        check_output(output, count)
        if output.exists() and output.samefile(pool):
            raise AutoSeqError(f"-o would replace the pool, {pool}. Name another file.")

    from autoseq._storage.folder import load_classifier
    from autoseq._trust import suggestion

    suggestion.check_count(count)
    model, progress = load_classifier(manifest, device), TerminalProgress()
    picks = suggestion.suggest(
        model, table.rows(), lambda row: row_text(row[1], columns), count, seed, progress
    )
    label = manifest.fields.label or LABEL
    kept = [place for place, name in enumerate(table.columns) if folded(name) != folded(label)]
    header = [*(table.columns[place] for place in kept), label]
    rows = [[*(cells[place] for place in kept), None] for _, cells in picks]
    if output is None:
        write_csv(sys.stdout, header, rows)
    else:
        write_table(output, header, rows)
    progress.note(
        f"Picked {counted(len(rows), 'row')}. Fill in {label!r}, add them to the training table "
        "and fit again."
    )
