"""`autoseq distill`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autoseq._cli import options
from autoseq._cli.display import as_argument, print_json, program
from autoseq._cli.fit import show_quality
from autoseq._cli.models import locate, with_texts
from autoseq._core.errors import AutoSeqError
from autoseq._core.terminal import TerminalProgress
from autoseq._data.files import read_unlabelled
from autoseq._data.source import Source

# Some of a table's rows are repeats, or were trained on.
SAMPLED_ROWS = 20_000


def distill(
    model_dir: options.ModelFolder,
    pool: Annotated[Path, Argument(metavar="POOL", help="A table of texts like the real ones.")],
    output: Annotated[Path, Option("-o", "--output", metavar="SMALL", help="Where to save.")],
    token_table: Annotated[
        bool,
        Option(
            "--token-table",
            help="Average a vector for each token: many times as quick, but blind to word order.",
        ),
    ] = False,
    train: options.TrainingTable = None,
    text: options.TextColumns = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Teach a small, quick model to answer as yours does.

    The small model predicts without PyTorch.

    Example: autoseq distill model tickets.csv -o small
    """
    from autoseq._storage.manifest import check_destination
    from autoseq._storage.reading import load_model
    from autoseq._storage.writing import save_model
    from autoseq._workflows import distill as workflow

    folder = locate(model_dir)
    check_destination(output)
    if output.exists() and output.samefile(folder.path):
        raise AutoSeqError(f"A student cannot replace its teacher, {output}. Name another folder.")
    teacher = with_texts(
        load_model(folder, None if folder.runs_on_cpu else device), train, encoding
    )
    source = Source(pool, text or (), encoding=encoding, sheet=sheet)
    texts = read_unlabelled(source, teacher.fields, SAMPLED_ROWS, seed)
    student = workflow.distill(teacher, texts, seed, device, TerminalProgress(), token_table)
    save_model(student.model, output)
    megabytes = round(sum(file.stat().st_size for file in output.iterdir()) / 1e6, 1)
    if as_json:
        print_json(
            {
                "agreement": student.agreement,
                "rows_per_second": student.model.rows_per_second,
                "estimate": student.model.summary.estimate,
                "megabytes": megabytes,
            }
        )
        return
    show_quality(student.model)
    if not token_table and workflow.would_a_token_table_do(student):
        print(
            f"With --token-table it would agree on {student.token_table_agreement:.0%}, "
            "and predict many times as quickly."
        )
    small = as_argument(output)
    print(f"\nSaved to {small} ({megabytes:.0f} MB). Next:")
    print(f"  {program()} evaluate {small} test.csv\n  {program()} serve {small}")
