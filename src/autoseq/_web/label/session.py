"""The labelling of one table. Each step is checked, saved and only then applied."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._data.examples import Text
from autoseq._training.settings import Settings
from autoseq._web.label import checks, proposals, quality
from autoseq._web.label.labels import Labels
from autoseq._web.label.learner import Learner
from autoseq._web.label.log import Log, NewClass, Step, in_force
from autoseq._web.label.sample import Sample
from autoseq._web.label.table import LabelTable, Names, Row, stamp_of
from autoseq._web.label.worker import Worker

if TYPE_CHECKING:
    from autoseq._web.label.advice import Advice


class Session:
    def __init__(self, table: LabelTable, log: Log, settings: Settings) -> None:
        self.log, self.settings = log, settings
        # Held by whoever reads or changes `table`, `steps` or `labels`.
        self.lock = threading.RLock()
        self.steps = in_force(log.steps)
        self.worker = Worker(self.learn)
        self.learner = Learner(settings, self.worker.wake)
        self.proposals = proposals.Proposals(log)
        # The number of labels since which every refit has changed few guesses.
        self._calm_since: int | None = None
        self.is_closing = False
        log.keep_to(tuple(table.labelling.label_names))
        self._use(table)

    def reopen_table(self) -> None:
        """Take in any edit of the table. The labels follow their texts."""
        stamp = stamp_of(self.table.path)
        if stamp is None:
            raise AutoSeqError(
                f"{self.table.path} has been moved or deleted. Put it back, and fill again. Your "
                "labels are safe."
            )
        if stamp != self.table.stamp:
            self._use(self.table.reopened(self.settings))

    def learn(self) -> bool:
        """One step of the model's work. False if there was none to do."""
        with self.lock:
            table, labels = self.table, self.labels.copy()
        before = self.learner.advice
        has_more = self.learner.step(table, labels)
        advice = self.learner.advice
        if advice and advice is not before:
            self._watch_for_settling(advice, tuple(labels.taught(table)))
        return has_more

    def _watch_for_settling(self, advice: "Advice", classes: Names) -> None:
        if not quality.is_calm(advice):
            self._calm_since = None
        elif self._calm_since is None:
            self._calm_since = advice.labelled
        elif advice.labelled >= self._calm_since + quality.CALM_LABELS and not self.is_settled:
            self.record(Step(action="settle", labels=classes, count=advice.labelled))

    @property
    def is_settled(self) -> bool:
        """Whether the page has advised to stop. Only a real change takes that advice back."""
        with self.lock:
            if (index := self.log.last("settle")) is None:
                return False
            step, labels = self.log.steps[index], self.labels
            has_lost_labels = len(labels.known) < quality.KEPT_SHARE * step.count
            return len(step.labels) == len(labels.taught(self.table)) and not has_lost_labels

    @property
    def wants_proposals(self) -> bool:
        return proposals.are_wanted(self.table, self.labels, self.steps)

    def next_row(self) -> Row | None:
        """From the model as it is, which may not have seen the last few answers."""
        with self.lock:
            rows, labels = self.table.rows, self.labels
            sample, advice = Sample.of(self.table, labels), self.learner.advice
            text = sample.following
            if advice and not sample.is_due(labels):
                text = next((t for t in advice.queue if labels.is_open(t) and t in rows), text)
            return rows[text] if text else None

    def label(self, text: Text, names: Names, was: Names | None, new: str | None = None) -> None:
        """`was` is the label that the user saw on the row. `new` is a class that they typed."""
        with self.lock:
            chosen = [checks.existing_class(self.labels, name) for name in names]
            if new is not None:
                chosen.append(checks.class_name(self.table, self.labels, new))
            names, now = tuple(dict.fromkeys(chosen)), self.labels.known.get(text)
            if len(names) != 1 and not self.table.multi_label:
                raise AutoSeqError("Choose one class.")
            if now is not None and now not in (was, names):
                raise AutoSeqError(
                    f"This row was labelled {listing(now) or 'with no class'} meanwhile, in "
                    "another tab or in the output. To change that, answer again."
                )
            self.record(Step(action="label", text=text, labels=names, reached=self._reached(text)))

    def clear(self, text: Text) -> None:
        with self.lock:
            if text in self.labels.known:
                self.record(Step(action="clear", text=text))

    def skip(self, text: Text) -> None:
        with self.lock:
            if self.labels.is_open(text) or any(row.text == text for row in self.labels.to_split):
                self.record(Step(action="skip", text=text, reached=self._reached(text)))

    def _reached(self, text: Text) -> str:
        is_drawn = text == Sample.of(self.table, self.labels).following
        return self.table.rows[text].key if is_drawn else ""

    def add_class(self, name: str) -> str:
        """Returns the class's name, which is that of an existing class if it is spelt alike."""
        with self.lock:
            name = checks.class_name(self.table, self.labels, name)
            if name not in self.labels.classes:
                self.record(Step(action="add", name=name))
            return name

    def propose_classes(self) -> None:
        """For the worker's thread."""
        if step := self.proposals.find(self.table, self.settings):
            self.record(step)

    def draft_proposals(self, names: Mapping[str, str]) -> None:
        with self.lock:
            found = {proposal.name for proposal in self.proposals.found}
            if (names := {n: names[n] for n in names if n in found}) != self.proposals.draft:
                self.record(Step(action="draft", names=names))

    def accept_proposals(self, names: Mapping[str, str]) -> None:
        """`names` gives the user's name for each proposal to keep. The others are dropped."""
        with self.lock:
            self.draft_proposals(names)
            trial, classes = self.labels.copy(), []
            for proposal in self.proposals.found:
                if proposal.name in names:
                    name = checks.class_name(self.table, trial, names[proposal.name])
                    trial.classes.setdefault(name, "")
                    description, examples = proposal.description, proposal.examples
                    classes.append(NewClass(name=name, description=description, examples=examples))
            self.record(Step(action="accept", classes=tuple(classes)))

    def describe_class(self, name: str, description: str) -> None:
        with self.lock:
            description = checks.description(description)
            if description != self.labels.classes[checks.existing_class(self.labels, name)]:
                self.record(Step(action="describe", name=name, description=description))

    def rename_class(self, name: str, to: str) -> str:
        """Merges the two if `to` exists. Returns the name that the class has now."""
        with self.lock:
            self._check_may_change(name)
            to = checks.class_name(self.table, self.labels, to, replacing=name)
            if to != name:
                self.record(Step(action="rename", name=name, to=to))
            return to

    def split_class(self, name: str, to: str) -> None:
        """Adds the class `to`. The rows of `name` keep their label until they are answered."""
        with self.lock:
            self._check_may_change(name)
            if (to := checks.class_name(self.table, self.labels, to)) == name:
                raise AutoSeqError("Give the new class another name than the old one.")
            self.record(Step(action="split", name=name, to=to))

    def remove_class(self, name: str) -> None:
        with self.lock:
            self._check_may_change(name)
            self.record(Step(action="remove", name=name, with_rows=True))

    def undo(self, steps: int) -> Step:
        """`steps` is how many the user knew of, so that one tab never undoes another's unseen."""
        with self.lock:
            if not self.steps:
                raise AutoSeqError("There is nothing to undo.")
            if steps != len(self.steps):
                raise AutoSeqError(
                    "Another tab, or a save of the output, came since. Undo again for that."
                )
            undone = self.steps[-1]
            self.record(Step(action="undo"))
            return undone

    def record(self, step: Step) -> None:
        with self.lock:
            self.log.append(step)
            if step.action == "undo":
                self.steps.pop()
                self._replay()
            elif not step.is_record:
                self.steps.append(step)
                self._classes_before_last_step = set(self.labels.classes)
                self.labels.apply(step, self.table)
                if len(self.labels.classes) != len(self._classes_before_last_step):
                    self._calm_since = None
        self.worker.wake()

    @property
    def last_step_merged(self) -> bool:
        step = self.steps[-1]
        return step.action == "rename" and step.to in self._classes_before_last_step

    def _replay(self) -> None:
        self.labels = Labels.after(self.table, self.steps[:-1])
        self._classes_before_last_step = set(self.labels.classes)
        if self.steps:
            self.labels.apply(self.steps[-1], self.table)

    def _check_may_change(self, name: str) -> None:
        checks.check_classes_may_change(self.table)
        checks.existing_class(self.labels, name)

    def _use(self, table: LabelTable) -> None:
        with self.lock:
            self.table = table
            self._replay()
        path = self.log.path
        if not table.multi_label and any(len(names) != 1 for names in self.labels.known.values()):
            raise AutoSeqError(f"{path} gives rows several labels. Add {option('multi_label')}.")
        stored = {step.text for step in self.steps if step.action == "label"}
        if absent := [text for text in stored if not table.text_like(text)]:
            warn(
                f"{path} has labels for {counted(len(absent), 'text')} that the table lacks. They "
                "stay there, unused. Check that the table and its --text columns are the same as "
                "before."
            )
