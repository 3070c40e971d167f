"""Takes each save of the output into the log, so that the latest edit wins wherever it was made."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoseq._core.errors import AutoSeqError, counted, listing, row_numbers
from autoseq._data.examples import Text
from autoseq._data.history import Status
from autoseq._tables.cells import folded
from autoseq._web.label import checks, versions
from autoseq._web.label.labels import Labels
from autoseq._web.label.log import Correction, Step
from autoseq._web.label.output import Output, OutputRow, read_output
from autoseq._web.label.quality import Quality
from autoseq._web.label.session import Session
from autoseq._web.label.table import Guess, Names, Stamp, stamp_of
from autoseq._web.label.worker import explained


class OutputFile:
    def __init__(self, session: Session, path: Path) -> None:
        self._session, self.path = session, path
        # Held while the file is read or written. Take it before the session's lock.
        self._lock = threading.RLock()
        # The file's and the table's stamps at the last reading.
        self._read_at: tuple[Stamp, Stamp] | None = None
        fills = versions.fill_count(session.log)
        # What the file's guesses were learnt from. None before the first fill.
        self.filled_from = (
            versions.labels_at(fills - 1, session.table, session.log) if fills else None
        )
        self._is_older_copy = False
        # The guesses that it marks for review, the least sure first.
        self.marked: dict[Text, Guess] = {}
        # Why it cannot be read, and which edits in it were not taken.
        self.problem, self.notices = "", list[str]()

    @property
    def exists(self) -> bool:
        return self.filled_from is not None and self.path.exists()

    def to_review(self) -> list[Text]:
        session = self._session
        with session.lock:
            return [t for t in self.marked if session.labels.is_open(t) and t in session.table.rows]

    def guess_for(self, text: Text) -> Guess | None:
        """Under the names that its classes have now. None if one of them was removed."""
        if (guess := self.marked.get(text)) is None or self.filled_from is None:
            return None
        names = [_name_now(name, self.filled_from, self._session.labels) for name in guess.labels]
        kept = tuple(dict.fromkeys(filter(None, names)))
        return Guess(kept, guess.confidence) if all(names) else None

    def staleness(self) -> str:
        """Why the file is out of date, if it is. The caller holds the session's lock."""
        then, now, table = self.filled_from, self._session.labels, self._session.table
        if then is None or not self.exists:
            return ""
        if self._is_older_copy:
            return f"An older copy was saved over {self.path.name}. Your labels are safe here."
        if set(then.taught(table)) != set(now.taught(table)):
            return "The filled table is out of date, since the classes have changed."
        if changed := differences(then, now):
            return (
                f"The filled table is out of date, by {counted(changed, 'new or changed label')}."
            )
        return ""

    def quality(self) -> Quality | None:
        """The fill's own figure, for as long as the labels are those that it had."""
        log = self._session.log
        if not self.exists or self.staleness() or (index := log.last("write")) is None:
            return None
        words = log.steps[index].quality
        return Quality(words[0], list(words[1:])) if words else None

    def take_edits(self, waits: bool = True) -> None:
        """Quick enough for every request, since the file is read only if it has changed."""
        if not self._lock.acquire(blocking=waits):
            return
        try:
            stamps = stamp_of(self.path), self._session.table.stamp
            if stamps != self._read_at:
                self.problem = ""
                if self.filled_from and stamps[0]:
                    self._take_edits(self.filled_from)
        except Exception as error:
            self.problem = (
                f"Your edits of {self.path.name} cannot be taken in. {explained(error)} To fill "
                "without them, rename that file."
            )
        finally:
            self._read_at = stamps
            self._lock.release()

    @contextmanager
    def held(self) -> Iterator[None]:
        """For writing. It refuses to replace a file whose edits could not be read."""
        with self._lock:
            if self.problem:
                self._read_at = None
            self.take_edits()
            if self.problem:
                raise AutoSeqError(self.problem)
            yield

    def note_writing(self, learnt: Labels, quality: Quality) -> None:
        """The caller has `held` the file since before it was written."""
        session, stamp = self._session, stamp_of(self.path)
        output = read_output(session.table, self.path, list(learnt.classes))
        with session.lock:
            version, words = versions.version_of(output.rows), (quality.score, *quality.lines)
            session.record(Step(action="write", labelled=version, run=output.run, quality=words))
            self.marked, self.filled_from = output.marked, learnt
            self._read_at, self._is_older_copy, self.notices = (
                (stamp, session.table.stamp),
                False,
                [],
            )

    def _take_edits(self, filled_from: Labels) -> None:
        session = self._session
        table, log = session.table, session.log
        output = read_output(table, self.path, list(filled_from.classes))
        with session.lock:
            fill = versions.fill_that_wrote(output, table, log)
            corrections, notices = self._corrections(output, fill)
            if corrections:
                session.record(Step(action="correct", corrections=tuple(corrections)))
            if (version := versions.updated(fill.last_seen, output)) != fill.last_seen:
                session.record(Step(action="read", labelled=version, fill=fill.number))
            self.marked, self.filled_from = output.marked, fill.labels
            is_last = fill.number == versions.fill_count(log) - 1
            self._is_older_copy = not (is_last and versions.is_whole(fill, output))
            self.notices = [*notices, *self._edited_texts(output, fill)]

    def _corrections(
        self, output: Output, fill: versions.Fill
    ) -> tuple[list[Correction], list[str]]:
        """The changes that are news to the page, and words on any that cannot be taken."""
        known, spellings = self._session.labels.known, dict[str, str]()
        corrections, of_removed_classes, at_odds = list[Correction](), list[int](), list[int]()
        for change in versions.changes_since(fill, output):
            answers = dict[frozenset[str], Names]()
            for row in change.rows:
                found = [self._class_meant(name, row, fill.labels) for name in row.labels or ()]
                names = tuple(dict.fromkeys(spellings.setdefault(folded(n), n) for n in found if n))
                if not all(found):
                    of_removed_classes.append(row.number)
                if names or not found:
                    answers[frozenset(names)] = names
            before = known.get(change.text)
            if len(answers) > 1:
                at_odds += [row.number for row in change.rows]
            elif before is not None and not change.rows:
                corrections.append(Correction(text=change.text))
            elif answers and (before is None or frozenset(before) not in answers):
                (labels,), edited = answers.values(), change.rows[0].edited_text
                corrections.append(Correction(text=change.text, labels=labels, edited_text=edited))
        reasons = {
            "That guess is of a class that you have since removed.": of_removed_classes,
            "These rows have the same text and different labels.": at_odds,
        }
        return corrections, [
            f"{self.path.name}, {row_numbers(numbers)}: the label was not taken. {reason}"
            for reason, numbers in reasons.items()
            if numbers
        ]

    def _class_meant(self, name: str, row: OutputRow, filled_from: Labels) -> str | None:
        """A removed class comes back if typed alone, and never as the rest of a guess."""
        session = self._session
        if now := _name_now(name, filled_from, session.labels):
            return now
        if now is None and (row.status is Status.CONFIRMED or session.table.multi_label):
            return None
        try:
            return checks.class_name(session.table, session.labels, name)
        except AutoSeqError as error:
            raise AutoSeqError(
                f"Row {row.number} has the label {listing([name])}. {error}"
            ) from error

    def _edited_texts(self, output: Output, fill: versions.Fill) -> Iterator[str]:
        file, table = self.path.name, self._session.table.path.name
        if numbers := [row.number for row in output.rows if row.edited_text]:
            yield (
                f"{file}, {row_numbers(numbers)}: you changed the text. The next fill takes the "
                f"texts from {table}, so change it there too. Any label here is kept."
            )
        if numbers := [r.number for r in output.strays if not versions.holds(fill.last_seen, r)]:
            yield (
                f"{file}, {row_numbers(numbers)}: the label was not taken, since {table} has no "
                "such text. Add the text there, and fill again."
            )


def differences(then: Labels, now: Labels) -> int:
    if then.known == now.known:
        return 0
    return sum(then.known.get(text) != now.known.get(text) for text in {*then.known, *now.known})


def _name_now(name: str, then: Labels, now: Labels) -> str | None:
    """What a class in the file is called now. None if it was removed, and "" if it is new."""
    firsts = [first for first, was in then.current_names.items() if folded(was) == folded(name)]
    names = [now.current_names[first] for first in firsts if first in now.current_names]
    alike = [other for other in (names or now.classes) if folded(other) == folded(name)]
    return next(iter([*alike, *names]), None if firsts else "")
