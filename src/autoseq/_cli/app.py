"""The `autoseq` command. Its modules import anything slow only once a command runs."""

import io
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Annotated, Any

import typer

from autoseq._cli.commands import COMMANDS, CommandsByJob
from autoseq._core.errors import (
    AutoSeqError,
    AutoSeqWarning,
    explaining_a_full_gpu,
    speaking_of_flags,
)
from autoseq._core.extras import explaining_missing_libraries
from autoseq._core.installed import version
from autoseq._core.terminal import printable

app = typer.Typer(
    cls=CommandsByJob,
    epilog="New here? Run: autoseq demo\n\nFor a command's flags, run: autoseq COMMAND --help",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in chain.from_iterable(COMMANDS.values()):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"autoseq {version()}")
        raise typer.Exit


@app.callback()
def _overview(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Label the rest of a table from a few labelled rows, and get a classifier to ship."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    logging.getLogger("huggingface_hub").addFilter(lambda record: record.levelno >= logging.ERROR)
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:  # a table that is read twice warns twice
            shown.add(str(message))
            print(f"warning: {printable(message)}", file=sys.stderr)

    with warnings.catch_warnings(), speaking_of_flags(), _tidy_termination():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", AutoSeqWarning)
        warnings.showwarning = show_once
        try:
            with explaining_missing_libraries(), explaining_a_full_gpu():
                app(arguments, prog_name="autoseq")
        except (AutoSeqError, OSError) as error:
            print(f"error: {printable(error)}", file=sys.stderr)
            sys.exit(2)


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so that no half-written output stays."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
