"""The `autoseq` command. Its modules import anything slow only once a command runs."""

import io
import logging
import sys
import warnings
from importlib import metadata
from typing import Annotated, Any

import typer

from autoseq._cli.audit import audit
from autoseq._cli.bench import bench
from autoseq._cli.demo import demo
from autoseq._cli.evaluate import evaluate
from autoseq._cli.export import export
from autoseq._cli.fit import fit
from autoseq._cli.predict import predict
from autoseq._cli.report import report
from autoseq._cli.search import search
from autoseq._cli.serve import serve
from autoseq._cli.suggest import suggest
from autoseq._core.errors import AutoSeqError, AutoSeqWarning
from autoseq._core.terminal import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, fit, predict, evaluate, report, audit, suggest, export, serve, search, bench):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"autoseq {metadata.version('autoseq')}")
        raise typer.Exit


@app.callback()
def _overview(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn a table with a few labelled rows per class into a text classifier."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    logging.getLogger("huggingface_hub").addFilter(lambda record: record.levelno >= logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", AutoSeqWarning)
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="autoseq")
        except (AutoSeqError, OSError) as error:
            print(f"error: {printable(error)}", file=sys.stderr)
            sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)
