"""`autoseq export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.display import print_json
from autoseq._cli.models import open_model
from autoseq._core.errors import counted
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.files import read_unlabelled
from autoseq._data.source import Source


def export(
    model_dir: options.ModelFolder,
    output: Annotated[Path, Option("-o", "--output", metavar="EXPORT_DIR", help="Where to save.")],
    standalone: Annotated[
        bool,
        Option(
            "--standalone",
            help="A folder with a predict.py that runs without autoseq. For the method encoder, "
            "and students.",
        ),
    ] = False,
    int8: Annotated[
        bool, Option("--int8", help="Round 32-bit weights to 8 bits, as the default's already are.")
    ] = False,
    check: Annotated[
        Path | None,
        Option(metavar="FILE", help="Real texts to check the export on. Advised with --int8."),
    ] = None,
    text: options.TextColumns = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Write a model to ship: ONNX graphs, and no training text.

    Example: autoseq export model -o shipped
    """
    from autoseq._storage.export import CHECKED_ROWS, export_model
    from autoseq._storage.standalone.export import export_standalone

    model, texts = open_model(model_dir, "cpu"), []
    if check:
        source = Source(check, text or (), encoding=encoding)
        texts = read_unlabelled(source, model.fields, CHECKED_ROWS, 0)
    write = export_standalone if standalone else export_model
    agreement = write(model, output, int8, texts, TerminalProgress())
    if as_json:
        print_json(agreement)
        return
    print(
        f"Agreement with the source: the same answer on {agreement['same_label']:.1%} of "
        f"{counted(int(agreement['rows']), 'row')}, and probabilities within "
        f"{agreement['largest_difference']:.1g}.\nSaved to {printable(output)}."
    )
    if standalone:
        print("There, install requirements.txt, and call predict(texts) from predict.py.")
