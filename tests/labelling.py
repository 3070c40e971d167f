"""The labelling page as its tests use it."""

import threading
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

from autoseq._core.progress import Progress
from autoseq._data.source import Source
from autoseq._training.settings import Settings
from autoseq._web.label.output import Destination
from autoseq._web.label.proposals import Proposals
from autoseq._web.label.start import labelling_page, opened_session
from autoseq._workflows.fit import TrainingTables
from pages import wait_until

ENCODER = Settings("encoder")
# So high that even the tests' easy rows are marked for review.
PRECISION = 0.9999


def files_of(path, codebook=None, output="out.csv", **reading):
    tables = TrainingTables(Source(path, **reading), codebook=codebook)
    return tables, Destination(path.with_name(output), path.with_name("model"), PRECISION)


@contextmanager
def labelling(
    path, codebook=None, settings=ENCODER, port=0, output="out.csv", proposes=False, **reading
):
    """The page on a port, with its worker in a thread."""
    tables, to = files_of(path, codebook, output, **reading)
    proposing = nullcontext() if proposes else patch.object(Proposals, "find", return_value=None)
    with proposing, labelling_page(tables, settings, to, port, Progress()) as opened:
        worker = threading.Thread(target=opened.work, daemon=True)
        worker.start()
        yield opened
    worker.join()


@contextmanager
def driven(path, codebook=None, settings=ENCODER, output="out.csv", **reading):
    """The page's actions, with no browser, server, thread or model in the loop."""
    tables, to = files_of(path, codebook, output, **reading)
    with (
        patch.object(Proposals, "find", return_value=None),
        opened_session(tables, settings, to, Progress()) as (session, filler),
    ):
        yield Driver(session, filler)


class Driver:
    """Like the page, it takes in any save of the output before each action."""

    def __init__(self, session, filler):
        self.session, self.filler, self.output = session, filler, filler.destination.table

    def look(self):
        self.filler.output.take_edits()

    @property
    def known(self):
        self.look()
        return {text: names for (text,), names in self.session.labels.known.items()}

    def label(self, text, *names):
        self.look()
        give(self.session, *self._row(text), *names)

    def clear(self, text):
        self.look()
        self.session.clear(self._row(text))

    def skip(self, text):
        self.look()
        self.session.skip(self._row(text))

    def rename(self, old, new):
        self.look()
        self.session.rename_class(old, new)

    def remove(self, name):
        self.look()
        self.session.remove_class(name)

    def undo(self):
        self.look()
        self.session.undo(len(self.session.steps))

    def fill(self):
        """Returns the words of a refusal, or nothing."""
        self.filler.start()
        self.session.worker.run_tasks()
        state = self.filler.state
        return " ".join(state.lines) if state.status == "failed" else ""

    def _row(self, text):
        return self.session.table.text_like((text,))


def give(session, text, *names):
    names = tuple(map(session.add_class, names))
    session.label((text,), names, session.labels.known.get((text,)))


def fill(opened, status="done"):
    opened.filler.start()
    wait_until(lambda: opened.filler.state.status != "running")
    assert opened.filler.state.status == status, opened.filler.state
    return opened.filler.state
