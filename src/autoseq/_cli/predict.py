"""`autoseq predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autoseq._cli import options
from autoseq._cli.models import locate, other_class, with_texts
from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._core.terminal import TerminalProgress
from autoseq._data.source import Source


def predict(
    model_dir: options.ModelFolder,
    data: Annotated[Path, Argument(metavar="DATA", help="A table of texts, or - for the input.")],
    output: options.TableOutput = None,
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Add `accepted`, so that this share of accepted rows is right."),
    ] = None,
    cut_off: Annotated[
        float | None,
        Option(metavar="C", help="Add `accepted` for this confidence and above, as `report` says."),
    ] = None,
    hint: options.Hint = None,
    other: options.Other = None,
    top_k: Annotated[
        int, Option("--top-k", metavar="K", min=1, help="Add the runners-up, as far as the Kth.")
    ] = 1,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    explain: Annotated[
        bool,
        Option("--explain", help="Add the most similar labelled row, and the words that decided."),
    ] = False,
    train: options.TrainingTable = None,
    text: options.TextColumns = None,
    sheet: options.Sheet = None,
    ray: options.Ray = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
) -> None:
    """Add a prediction and its confidence to every row of a table.

    Example: autoseq predict model new.csv -o predictions.csv
    """
    from autoseq._model.tally import Tally
    from autoseq._storage.reading import load_model
    from autoseq._trust.explanation import Explainer
    from autoseq._trust.second_opinion import for_hints
    from autoseq._workflows import bulk
    from autoseq._workflows.journal import model_digest
    from autoseq._workflows.new_kinds import remembering
    from autoseq._workflows.predict import TextTable, predict_table
    from autoseq._workflows.prediction_columns import Columns

    if train and not explain:
        raise AutoSeqError("--train gives the texts for --explain. Add that, or leave --train out.")
    folder = locate(model_dir)
    model, threshold = remembering(load_model(folder, "cpu" if ray else device)), None
    source = Source(data, text or (), encoding=encoding, sheet=sheet)
    table = TextTable.open(source, model.fields, hint)
    hinted = for_hints(model, table.each_hint()) if hint else model
    if precision is not None or cut_off is not None:
        from autoseq._trust.acceptance import threshold_for

        threshold = threshold_for(hinted, precision, cut_off)
    explainer = Explainer(with_texts(model, train, encoding)) if explain else None
    other_label = other_class(model, other)
    columns = Columns(model.task, other_label, threshold, top_k, probabilities, explainer)
    if explainer:
        explainer.warn_if_no_rows()
    predictor = bulk.on_cluster(ray, folder, device) if ray else bulk.local_predictor(model)
    if output is None and not ray:
        model.load_backbones()  # so that a damaged model prints no header
    # Bars would break up rows that go to the same screen.
    progress = Progress() if output is None and sys.stdout.isatty() else TerminalProgress()
    tally = Tally(model.summary.length_limit)
    predict_table(table, output, columns, predictor, model_digest(folder), tally, progress, model)
    if explainer and explainer.model.kept is None and model.digests:
        TerminalProgress().note(
            "Similar rows are named by number. For their texts, add --train TABLE."
        )
    if output is not None:
        progress.note(f"Wrote {output}.")
