"""From a table to a page that is open for labelling."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._core.progress import Progress
from autoseq._data.label_tasks import separate_tasks
from autoseq._storage.manifest import check_destination
from autoseq._tables.replacing import beside
from autoseq._training.methods import METHODS
from autoseq._training.settings import Settings
from autoseq._web.label.app import make_app
from autoseq._web.label.filler import Filler
from autoseq._web.label.log import opened_log
from autoseq._web.label.output import Destination, check_output
from autoseq._web.label.session import Session
from autoseq._web.label.table import LabelTable
from autoseq._web.server import Running, listen, running
from autoseq._workflows.fit import TrainingTables

HOST = "127.0.0.1"
# The same one each time, so that a tab that was left open goes on working.
USUAL_PORT = 8765


@dataclass(frozen=True)
class Page:
    session: Session
    filler: Filler
    server: Running

    def work(self) -> None:
        """Learn and fill in this thread, until Ctrl-C or the server's end."""
        with suppress(KeyboardInterrupt):
            self.session.worker.run(until=self.server.stopped)


@contextmanager
def labelling_page(
    tables: TrainingTables,
    settings: Settings,
    to: Destination,
    port: int | None,
    terminal: Progress,
) -> Iterator[Page]:
    """The page takes labels at once. Call `work` on it to have a model learn from them."""
    with (
        opened_session(tables, settings, to, terminal) as (session, filler),
        _listen(port) as listener,
        running(make_app(session, filler), listener) as server,
    ):
        try:
            yield Page(session, filler, server)
        finally:
            session.is_closing = True


@contextmanager
def opened_session(
    tables: TrainingTables, settings: Settings, to: Destination, terminal: Progress
) -> Iterator[tuple[Session, Filler]]:
    """All that could stop the fill is checked first, so that no labelling is done in vain."""
    if not METHODS[settings.method].frozen:
        raise AutoSeqError(
            f"`label` learns again after every answer, and the method {settings.method!r} is too "
            "slow for that. Use 'auto' or 'encoder', and then `fit` the output with any method."
        )
    if not 0 < to.precision < 1:
        raise AutoSeqError(f"The precision needs a number between 0 and 1, not {to.precision:g}.")
    if len(separate_tasks(tables.train, ())) > 1:
        raise AutoSeqError(
            f"`label` does one column at a time, and {option('label')} names "
            f"{listing(tables.train.label)}. Label and fill one, and then run it on that output."
        )
    table = LabelTable.open(tables, settings)
    check_output(table, to.table)
    check_destination(to.model)
    with opened_log(beside(to.table, ".labels.jsonl")) as log:
        session = Session(table, log, settings)
        filler = Filler(session, to, terminal)
        filler.output.take_edits()
        if session.wants_proposals and not session.proposals.found:
            session.worker.submit(session.propose_classes)
        yield session, filler


def _listen(port: int | None) -> socket.socket:
    if port is not None:
        return listen(HOST, port)
    try:
        return listen(HOST, USUAL_PORT)
    except AutoSeqError:
        return listen(HOST, 0)
