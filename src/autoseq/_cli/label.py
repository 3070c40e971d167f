"""`autoseq label`."""

import os
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autoseq._cli import options
from autoseq._cli.fit_flags import FitFlags, with_fit_flags
from autoseq._core.errors import counted
from autoseq._core.terminal import TerminalProgress
from autoseq._tables.replacing import beside, check_spares_inputs


@with_fit_flags
def label(
    flags: FitFlags,
    table: Annotated[Path, Argument(metavar="TABLE", help="Texts, with some labels or none.")],
    output: Annotated[Path, Option("-o", "--output", metavar="OUT", help="The table to write.")],
    save: Annotated[
        Path | None,
        Option(metavar="MODEL_DIR", help="Where to save the model. Default: beside OUT."),
    ] = None,
    precision: Annotated[
        float, Option(metavar="P", help="The share of unreviewed rows that should be right.")
    ] = 0.9,
    other: options.Other = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Default: 8765, or a free one.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Label rows in a browser while a model learns from you, and have it fill in the rest.

    Example: autoseq label tickets.xlsx -o filled.xlsx
    """
    settings, tables, terminal = flags.settings(), flags.tables(table), TerminalProgress()
    check_spares_inputs(output, [table, flags.classes, flags.pool, flags.dev])

    from autoseq._web.label.output import Destination
    from autoseq._web.label.start import labelling_page

    to = Destination(output, save or beside(output, "-model"), precision, flags.keep_text, other)
    with labelling_page(tables, settings, to, port, terminal) as page:
        stored_in = page.session.log.path
        terminal.note(f"Label the rows at {page.server.address}. Ctrl-C stops it.")
        terminal.note(f"Each label is saved at once, in {stored_in}.")
        if browser and _has_screen():
            # Some browsers do not return until they are closed.
            threading.Thread(
                target=webbrowser.open, args=[page.server.address], daemon=True
            ).start()
        page.work()
        if page.filler.state.status == "running":
            terminal.note("Stopped before the table was filled.")
    if answered := len(page.session.labels.answered):
        terminal.note(f"Kept {counted(answered, 'label')}. The same command goes on from there.")


def _has_screen() -> bool:
    """With none, Python would start a text browser in this terminal."""
    is_graphical = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return sys.stderr.isatty() and (sys.platform in ("win32", "darwin") or is_graphical)
