"""The Fill button, and the output that it leaves: its rows to review and the corrections in it."""

import warnings
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from autoseq._core.errors import AutoSeqError, AutoSeqWarning, counted
from autoseq._core.progress import Progress, ProgressCallback
from autoseq._data.examples import Label
from autoseq._training.job import Job
from autoseq._web.label import corrections, quality
from autoseq._web.label.jobs import final_job
from autoseq._web.label.labels import Labels
from autoseq._web.label.log import Step
from autoseq._web.label.output import Destination, Output, read_output, relabelled
from autoseq._web.label.session import Session
from autoseq._web.label.table import Stamp, stamp_of
from autoseq._web.label.worker import TICK_SECONDS, explained

if TYPE_CHECKING:
    from autoseq._workflows.fill import Filled

MOST_NAMED_ROWS = 5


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
    """The page calls `start`, `look_for_corrections` and the views. The worker does the rest."""

    def __init__(self, session: Session, destination: Destination, terminal: Progress) -> None:
        self._session, self.destination, self._terminal = session, destination, terminal
        self.state = Filling()
        self._notes: list[str] = []
        self._quality: quality.Quality | None = None
        # The output's stamp at the last poll, and when it was last read.
        self._seen_stamp: Stamp = None
        self._read_stamp: Stamp = None
        self._output_problem = ""
        log = session.log
        has_filled = log.last("write") is not None
        self._filled_from = (
            corrections.labels_of_last_fill(session.table, log) if has_filled else None
        )
        if (last := log.last("begin", "write")) is not None and log.steps[last].action == "begin":
            self.state = Filling("failed", "The last fill did not finish.", self._what_is_left())

    def start(self) -> None:
        with self._session.lock:
            if self.state.status != "running":
                self.state = Filling("running", "Waiting for the model")
                self._session.worker.submit(self._run)

    def look_for_corrections(self) -> None:
        """Quick enough for every poll, since the output is read only if it has changed."""
        with self._session.lock:
            stamp = stamp_of(self.destination.table)
            if self._filled_from and stamp != self._seen_stamp and self.state.status != "running":
                self._seen_stamp = stamp
                self._session.worker.submit(self._try_to_take_corrections)

    def view(self) -> dict[str, Any]:
        view = asdict(self.state)
        if self._output_problem and self.state.status != "running":
            view["warnings"] = (self._output_problem, *self.state.warnings)
        return view | {"has_output": self._has_output, "stale": self._staleness()}

    def quality(self) -> quality.Quality | None:
        """The filled table's own figure, for as long as the labels are those that it had."""
        return None if self._staleness() else self._quality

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

    @property
    def _has_output(self) -> bool:
        return self._filled_from is not None and self._seen_stamp is not None

    def _staleness(self) -> str:
        if not self._filled_from or not self._has_output or self.state.status == "running":
            return ""
        if not (changed := _differences(self._filled_from, self._session.labels)):
            return ""
        return (
            f"The filled table is out of date, by {counted(changed, 'new or changed label')}. "
            "Fill again to bring it up to date."
        )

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
        ours = [str(own.message) for own in caught if issubclass(own.category, AutoSeqWarning)]
        state = replace(state, warnings=tuple(dict.fromkeys(ours)))
        for line in (*state.warnings, state.headline, *state.lines):
            self._terminal.note(line)
        self.state = state

    def _fill(self) -> Filling:
        session, before = self._session, self._filled_from
        self._show("Starting", None, "")
        self._output_problem = ""
        session.reopen_table()
        try:
            return _outcome(self._fill_once(), before, self._filled_from)
        except AutoSeqError:
            snapshot = session.table.labelling.table.origin.snapshot
            if not (snapshot and snapshot.is_outdated()):
                raise
        # The table was saved meanwhile. The rows that have been read are in the cache.
        session.reopen_table()
        return _outcome(self._fill_once(), before, self._filled_from)

    def _fill_once(self) -> "Filled":
        from autoseq._workflows.fill import FillOptions, fill_table  # not needed to open the page

        session, table, to = self._session, self._session.table, self.destination
        self._take_corrections()
        with session.lock:
            learnt, steps = session.labels.copy(), len(session.log.steps)
            session.record(Step(action="begin"))

        def latest_labels() -> dict[int, list[Label] | None]:
            """Labels given meanwhile go out too, unless the guesses' classes have changed."""
            self._take_corrections()
            with session.lock:
                actions = {step.action for step in session.log.steps[steps:]}
                is_alike = learnt.classes.keys() <= session.labels.classes.keys()
                return relabelled(
                    table, session.labels if is_alike and "rename" not in actions else learnt
                )

        job = final_job(table, learnt, session.settings, self)
        self._wait_for_downloads(job)
        options = FillOptions(to.precision, to.other, to.model, to.keep_text)
        filled = fill_table(job, table.tables.train, to.table, options, latest_labels)

        stamp, output = stamp_of(to.table), read_output(table, to.table, list(learnt.classes))
        written = Step(action="write", digest=output.digest, holds=corrections.fingerprints(output))
        with session.lock:
            session.record(written)
            session.marked, self._filled_from = output.marked, learnt
            self._seen_stamp = self._read_stamp = stamp
            self._quality = quality.after_filling(filled.model, job, learnt)
        session.learner.try_again()
        return filled

    def _wait_for_downloads(self, job: Job) -> None:
        learner = self._session.learner
        learner.downloads.forget_ended()
        while download := learner.download_for(job):
            while not wait([download.future], TICK_SECONDS).done:
                self._show(download.title, download.share, download.count)

    def _try_to_take_corrections(self) -> None:
        try:
            self._output_problem = ""
            self._take_corrections()
        except Exception as error:
            self._output_problem = explained(error)

    def _take_corrections(self) -> None:
        session, path = self._session, self.destination.table
        stamp = stamp_of(path)
        if not self._filled_from or stamp in (None, self._read_stamp):
            return
        try:
            output = read_output(session.table, path, list(self._filled_from.classes))
            with session.lock:
                changes = corrections.changes_in(output, session.table, session.labels, session.log)
                self._record(output, changes)
        except AutoSeqError as error:
            raise AutoSeqError(
                f"Any corrections in {path.name} cannot be read. {error} To fill without them, "
                "rename that file."
            ) from error
        self._read_stamp = stamp
        if changes.is_older:
            self._output_problem = (
                f"An older copy seems to have been saved over {path.name}. Your labels are safe "
                "here. Close that file, and fill again."
            )
        elif numbers := sorted(session.table.rows[text].number for text in changes.conflicts):
            rows = ", ".join(map(str, numbers[:MOST_NAMED_ROWS]))
            self._output_problem = (
                f"You labelled {counted(len(numbers), 'row')} one way here and another way in "
                f"{path.name}, such as row {rows}. The labels that you gave here stand."
            )

    def _record(self, output: Output, changes: corrections.Changes) -> None:
        session = self._session
        session.marked = output.marked
        if changes.corrections:
            session.record(Step(action="correct", corrections=tuple(changes.corrections)))
        if output.digest != session.log.steps[session.log.last("write", "read") or 0].digest:
            holds = corrections.fingerprints(output)
            session.record(Step(action="read", digest=output.digest, holds=holds))


def _outcome(filled: "Filled", before: Labels | None, now: Labels | None) -> Filling:
    """The estimate is left out, since the page shows it above."""
    labels, lines = counted(filled.labelled, "label"), list[str]()
    if before and now and (new := _differences(before, now)):
        lines.append(f"The model learnt from {counted(new, 'new or changed label')}.")
    if filled.filled:
        lines.append(filled.review())
    if filled.new_kinds:
        lines.append(f"{filled.new_kinds.in_words()} Add a class for them as you review.")
    if filled.needs_review:
        lines.append("Next: review the marked rows, here or in the file, and then fill again.")
    details = list(filled.model.summary.notes)
    if filled.left_blank:
        details.append(f"Left {counted(filled.left_blank, 'row')} blank, with no text to read.")
    headline = f"Filled {counted(filled.filled, 'row')}, beside your {labels}."
    return Filling("done", headline, tuple(lines), details=tuple(details))


def _differences(then: Labels, now: Labels) -> int:
    if then.known == now.known:
        return 0
    return sum(then.known.get(text) != now.known.get(text) for text in {*then.known, *now.known})
