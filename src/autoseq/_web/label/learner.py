"""The model in the loop. A small encoder reads the table first, and T5 takes over once it can."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain, islice

from autoseq._backbones.reader import Role
from autoseq._core.errors import AutoSeqError
from autoseq._data.examples import Text
from autoseq._training.auto import networks, sentences, subject
from autoseq._training.auto.classes import wants_zero_shot
from autoseq._training.job import Job
from autoseq._training.settings import Settings
from autoseq._web.label.advice import Advice, advise
from autoseq._web.label.download import CONFIGURATION, Download, Downloads
from autoseq._web.label.explanation import Explanation, explain
from autoseq._web.label.features import TableFeatures
from autoseq._web.label.jobs import can_learn, job_from
from autoseq._web.label.labels import Labels
from autoseq._web.label.table import LabelTable

# Rows are picked, and searched by meaning, among this many of a longer table.
MOST_ROWS = 5000
# Rows between looks at the labels: a second or two of work on one core.
ENCODER_STEP_ROWS, T5_STEP_ROWS = 64, 4
# T5 takes over once it has read the labelled rows, and this many more to pick from.
T5_LEAST_ROWS = 200
# With the same labels, it refits when it has read this many times as many rows.
GROWTH = 1.5


class Learner:
    """For the worker's thread. Others may read `advice`, `activity` and `setback`."""

    def __init__(self, settings: Settings, wake: Callable[[], None]) -> None:
        """`wake` is called from another thread when there is new work for `step`."""
        self._settings, self.downloads = replace(settings, budget=None), Downloads(wake)
        self.advice: Advice | None = None
        self.setback = ""
        self._activity = "Loading the model"
        self._encoder: TableFeatures | None = None
        self._t5: TableFeatures | None = None
        self._table: LabelTable | None = None
        self._planned_for: object = None
        self._is_t5_due = self._fill_adds_t5 = False
        self._fitted_on: tuple[Labels, TableFeatures, int] | None = None

    @property
    def activity(self) -> str:
        if download := self.downloads.running():
            return f"{download.title}: {download.count}"
        return self._activity

    def step(self, table: LabelTable, labels: Labels) -> bool:
        """Refit if there is cause to, and read a few more rows. False if there is nothing to do."""
        job = job_from(table, labels, self._settings)
        if (encoder := self._plan(table, job)) is None:
            return False
        if not can_learn(job):
            self.advice = self._fitted_on = None
        elif ready := next((f for f in (self._t5, encoder) if self._is_ready(f, job)), None):
            self._refit(job, ready, labels, len(table.rows) - len(labels.known))
        if self._read(encoder, job, "Reading the rows") or self._load_t5(table, job):
            return True
        if self._t5 and self._read(self._t5, job, "A larger model is reading the rows"):
            return True
        self._activity = ""
        return False

    def nearest(self, text: Text) -> list[Text]:
        return self._encoder.nearest(text) if self._encoder else []

    def explain(self, text: Text, guess: Sequence[str], labelled: Collection[Text]) -> Explanation:
        """Why the model would make that guess for the text."""
        advice, encoder = self.advice, self._encoder
        # After a change of classes, the last refit may rest on other networks than today's.
        if advice is None or encoder is None or advice.features not in (encoder, self._t5):
            return Explanation()
        return explain(text, guess, labelled, advice, encoder)

    def download_for(self, job: Job) -> Download | None:
        """Return the next download that a fit of this job has to wait for."""
        if subject.subject_plan(job):  # its one encoder is loaded now
            return None
        names = [*sentences.encoder_checkpoints(job)[0].values()]
        if job.settings.method == "auto":
            t5 = networks.t5_checkpoint(job)
            if download := self.downloads.pending([t5], CONFIGURATION):
                return download
            names += [t5] if networks.uses_t5(job) else []
        return self.downloads.pending(names)

    def try_again(self) -> None:
        """After a fill, which may have loaded what could not be loaded before."""
        if self.setback:
            self._planned_for = None

    def _plan(self, table: LabelTable, job: Job) -> TableFeatures | None:
        """None while an encoder is being downloaded."""
        # With too few classes, which they are makes no difference.
        needs = (
            (job.train.classes, job.descriptions, wants_zero_shot(job)) if can_learn(job) else ()
        )
        if table is not self._table:
            self._table, self._encoder = table, None
        if self._encoder and needs == self._planned_for:
            return self._encoder
        if self.downloads.pending(sentences.encoder_checkpoints(job)[0].values()):
            return None
        plan = sentences.plan(job)
        if not (self._encoder and self._encoder.reads_as(plan)):
            wanted = list(islice(table.rows, MOST_ROWS))
            self._encoder = TableFeatures(job, plan, wanted, ENCODER_STEP_ROWS)
        self._is_t5_due = self._fill_adds_t5 = job.settings.method == "auto" and can_learn(job)
        self._planned_for, self._t5 = needs, None
        return self._encoder

    def _load_t5(self, table: LabelTable, job: Job) -> bool:
        if not self._is_t5_due:
            return False

        self._activity = "Loading a larger model"
        try:
            if self.download_for(job):
                return False
            # For classes that are only codes, a search for phrases would take too long.
            plan, self.setback = networks.plan(job, searches=False), ""
        except AutoSeqError as error:
            self.setback = f"Only the small model is learning, and filling in may fail. {error}"
            self._is_t5_due = False
            return False
        self._is_t5_due, self._fill_adds_t5 = False, bool(plan.with_role(Role.PROMPTED))
        if self._fill_adds_t5:
            wanted = list(islice(table.rows, job.settings.most_pool_rows))
            self._t5 = TableFeatures(job, plan, wanted, T5_STEP_ROWS)
        elif self.advice:
            self.advice = replace(self.advice, is_stand_in=False)
        return True

    def _is_ready(self, features: TableFeatures | None, job: Job) -> bool:
        if features is None:
            return False
        least = T5_LEAST_ROWS if features is self._t5 else 1
        if features.unread(features.wanted[:least]):
            return False
        features.add(features.unread(job.train.texts))
        if features.unread(job.train.texts):
            return False
        # T5 reads only part of a long table, and the user may have labelled all of that.
        return features is self._encoder or not features.indices.keys() <= set(job.train.texts)

    def _refit(self, job: Job, features: TableFeatures, labels: Labels, blank_rows: int) -> None:
        rows = len(features.indices)
        if self._fitted_on and self._fitted_on[:2] == (labels, features):
            before = self._fitted_on[2]
            if rows == before or (rows < GROWTH * before and features.unread(features.wanted)):
                return
        is_stand_in = self._fill_adds_t5 and features is not self._t5
        self.advice = advise(job, features, labels, blank_rows, is_stand_in)
        self._fitted_on = labels, features, rows

    def _read(self, features: TableFeatures, job: Job, title: str) -> bool:
        if not (texts := features.unread(dict.fromkeys(chain(job.train.texts, features.wanted)))):
            return False
        done = sum(text in features.indices for text in features.wanted)
        self._activity = f"{title}: {done:,} of {len(features.wanted):,}"
        features.add(texts)
        return True
