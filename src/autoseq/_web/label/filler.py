"""The Fill button."""

import warnings
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from autoseq._core.errors import AutoSeqError, AutoSeqWarning, counted
from autoseq._core.progress import Progress, ProgressCallback
from autoseq._data.examples import Label
from autoseq._training.job import Job
from autoseq._web.label import quality
from autoseq._web.label.corrections import OutputFile, differences
from autoseq._web.label.jobs import final_job
from autoseq._web.label.labels import Labels
from autoseq._web.label.log import Step
from autoseq._web.label.output import Destination, relabelled
from autoseq._web.label.session import Session
from autoseq._web.label.worker import TICK_SECONDS, explained

if TYPE_CHECKING:
    from autoseq._workflows.fill import Filled


@dataclass(frozen=True)
class Filling:
    status: Literal["idle", "running", "done", "failed"] = "idle"
    headline: str = ""
    lines: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    # While it runs: how far the stage in the headline has come, as a share and in words.
    share: float | None = None
    count: str = ""


class Filler(Progress):
    """The page calls `start` and the views. The worker does the rest."""

    def __init__(self, session: Session, destination: Destination, terminal: Progress) -> None:
        self._session, self.destination, self._terminal = session, destination, terminal
        self.state = Filling()
        self._notes: list[str] = []
        self.output, log = OutputFile(session, destination.table), session.log
        if (last := log.last("begin", "write")) is not None and log.steps[last].action == "begin":
            self.state = Filling("failed", "The last fill did not finish.", self._what_is_left())

    def start(self) -> None:
        with self._session.lock:
            if self.state.status != "running":
                self.state = Filling("running", "Waiting for the model")
                self._session.worker.submit(self._run)

    def view(self) -> dict[str, Any]:
        view, output = asdict(self.state) | {"has_output": self.output.exists}, self.output
        if self.state.status == "running":
            return view | {"stale": ""}
        problem = [] if output.problem in ("", *self.state.lines) else [output.problem]
        warnings = [*problem, *output.notices, *self.state.warnings]
        return view | {"warnings": warnings, "stale": output.staleness()}

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[ProgressCallback]:
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            self._show(
                title, done / total if total else None, f"{done:,} of {total:,}" if total else ""
            )

        advance(0)
        yield advance

    def note(self, message: str) -> None:
        self._notes.append(message)

    def _show(self, title: str, share: float | None, count: str) -> None:
        self.state = Filling("running", title, tuple(self._notes[-1:]), share=share, count=count)

    def _what_is_left(self) -> tuple[str, ...]:
        output = self.destination.table
        return (f"{output.name} is as it was before.",) if output.exists() else ()

    def _run(self) -> None:
        self._notes.clear()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AutoSeqWarning)
            try:
                state = self._fill()
            except Exception as error:
                lines = explained(error), *self._what_is_left()
                state = Filling("failed", "The table was not filled.", lines)
        ours = [
            str(found.message) for found in caught if issubclass(found.category, AutoSeqWarning)
        ]
        state = replace(state, warnings=tuple(dict.fromkeys([*state.warnings, *ours])))
        for line in (*state.warnings, state.headline, *state.lines):
            self._terminal.note(line)
        self.state = state

    def _fill(self) -> Filling:
        session = self._session
        self._show("Starting", None, "")
        session.reopen_table()
        try:
            return self._fill_once()
        except AutoSeqError:
            snapshot = session.table.labelling.table.origin.snapshot
            if not (snapshot and snapshot.is_outdated()):
                raise
        # The table was saved meanwhile. The rows that have been read are in the cache.
        session.reopen_table()
        return self._fill_once()

    def _fill_once(self) -> Filling:
        from autoseq._workflows.fill import FillOptions, fill_table  # not needed to open the page

        session, table, to = self._session, self._session.table, self.destination
        with self.output.held(), session.lock:
            learnt, steps = session.labels.copy(), len(session.log.steps)
            session.record(Step(action="begin"))
        job = final_job(table, learnt, session.settings, self)
        self._wait_for_downloads(job)
        options = FillOptions(to.precision, to.other, to.model, to.keep_text)
        first_labels = [relabelled(table, learnt)]

        def latest_labels() -> dict[int, list[Label] | None]:
            """Labels given meanwhile go out too, unless the guesses' classes have changed."""
            if first_labels:
                return first_labels.pop()
            writing.enter_context(self.output.held())
            with session.lock:
                actions = {step.action for step in session.log.steps[steps:]}
                is_alike = learnt.classes.keys() <= session.labels.classes.keys()
                return relabelled(
                    table, session.labels if is_alike and "rename" not in actions else learnt
                )

        with ExitStack() as writing:
            filled = fill_table(job, table.tables.train, to.table, options, latest_labels)
            outcome = _outcome(filled, self.output, learnt)
            self.output.note_writing(learnt, quality.after_filling(filled))
        session.learner.try_again()
        return outcome

    def _wait_for_downloads(self, job: Job) -> None:
        learner = self._session.learner
        learner.downloads.forget_ended()
        while download := learner.download_for(job):
            while not wait([download.future], TICK_SECONDS).done:
                self._show(download.title, download.share, download.count)


def _outcome(filled: "Filled", replaced: OutputFile, learnt: Labels) -> Filling:
    """Only what was done. The figure and the advice have their own places in the page."""
    lines, details = list[str](), list(filled.model.summary.notes)
    if replaced.filled_from and (new := differences(replaced.filled_from, learnt)):
        lines.append(f"The model learnt from {counted(new, 'new or changed label')}.")
    if filled.new_kinds:
        lines.append(f"{filled.new_kinds.in_words()} They are among the rows to review.")
    if filled.left_blank:
        details.append(f"Left {counted(filled.left_blank, 'row')} blank, with no text to read.")
    labels = counted(filled.labelled, "label")
    headline = f"Filled {counted(filled.filled, 'row')}, beside your {labels}."
    return Filling("done", headline, tuple(lines), tuple(replaced.notices), tuple(details))
