"""`auto`: phrase scores and linear heads, from one pass of a frozen T5 and a sentence encoder.

Class names, descriptions and searched phrases compete by cross-validation.
"""

import math
import time
from collections import Counter

import numpy as np

from autoseq._core.errors import counted, warn
from autoseq._methods.auto.blending import SHORTLISTED_ROWS, Blending
from autoseq._methods.auto.folds import Folds, make_folds
from autoseq._methods.auto.heads import Part, cross_validated
from autoseq._methods.auto.phrases import PhraseChoices
from autoseq._methods.auto.reading import Reading
from autoseq._methods.auto.sentences import SentenceView
from autoseq._methods.holdout import DEV_ROWS, in_turns
from autoseq._methods.job import Job
from autoseq._methods.record import describe, held_out
from autoseq._methods.startup import model_name, start
from autoseq._methods.validation import true_distribution
from autoseq._model.classifier import Classifier
from autoseq._search.candidates import Candidate
from autoseq._text.instruction import open_question
from autoseq._text.prompt import Phrase

MOST_ROWS = {"balanced": 20_000, "fast": 2_000}
# Choices of phrases are compared on this many rows, or two a class. The winner reads the rest.
TRIAL_ROWS = 128
# How many nats of cross-validated loss a choice must gain to oust a more natural one.
HEAD_START = 4.0
# The share of a budget that passes of the networks may use. The heads need the rest.
READING_SHARE = 0.8


def fit_auto(job: Job) -> Classifier:
    return _AutoFit(job).run()


class _AutoFit:
    def __init__(self, job: Job) -> None:
        self._job, train, rows = job, job.train, job.rows
        self._begun = start(job, model_name(job.settings), open_question(len(train.fields.names)))
        self._choices = PhraseChoices(job, self._begun)
        self._sentences = SentenceView(job, self._begun.t5.hardware, self._choices.meanings)
        most = MOST_ROWS[job.settings.preset]
        self._order = in_turns(range(len(train)), rows.labels, job.seed)[:most]
        self._dev = in_turns(range(len(train), len(rows)), rows.labels, job.seed)[:DEV_ROWS]
        self._truth = true_distribution(rows, range(len(rows)))
        self._log_prior = np.log(self._truth[: len(train)].mean(0, dtype=float))
        self._candidates: list[list[Candidate]] = []
        self._deadline = job.started + READING_SHARE * (job.settings.budget_seconds or math.inf)
        self._seconds_a_row = 0.0

    def run(self) -> Classifier:
        job, train = self._job, self._job.train
        reading, used = self._choose_phrases()
        used += self._read(reading, self._order[len(used) :], "Reading the other rows", 0)
        folds = make_folds(used, self._dev, job.rows.labels)
        best = self._blending(reading, self._sentences.part(self._truth, folds), folds)
        self._warn_of_limits(len(used))

        judged = held_out(job, best.judged, best.held_out_logits())
        right, others = judged.logits.argmax(1) == judged.labels, [self._sentences.model_name]
        return Classifier(
            train.fields,
            train.classes,
            reading.prompt,
            reading.phrases,
            reading.engine,
            best.blend(),
            describe(job, self._begun, judged, right, best.shares(), self._candidates, others),
            judged,
            self._sentences.encoder,
        )

    def _choose_phrases(self) -> tuple[Reading, list[int]]:
        """The best reading, and the rows that it has read so far."""
        train, choices = self._job.train, self._choices
        trial = self._order[: max(TRIAL_ROWS, 2 * len(train.classes)) if choices.compares else None]
        least = sum(min(2, size) for size in Counter(train.labels).values())
        readings = [self._reading(choices.first)]
        self._read(readings[0], self._dev, "Reading the dev rows", len(self._dev))
        used = self._read(readings[0], trial, "Reading the rows", least)
        if not choices.compares:
            return readings[0], used

        def attempt(phrases: list[Phrase], title: str) -> None:
            if all(phrases != earlier.phrases for earlier in readings):
                readings.append(self._reading(phrases))
                self._read(readings[-1], used + self._dev, title, len(used + self._dev))

        if choices.names and self._has_time(len(used)):
            attempt(choices.names, "Trying the class names")
        # A search costs about two readings, and trying its phrases one more.
        if self._has_time(3 * len(used)):
            searched = choices.search(used)
            self._candidates = searched.candidates
            attempt(searched.mappings[0], "Trying the searched phrases")
        favourite = readings[0] if choices.first_means_something else readings[-1]
        return self._best(readings, favourite, used), used

    def _best(self, readings: list[Reading], favourite: Reading, rows: list[int]) -> Reading:
        # With a shortlist the phrases count for too little to be worth a second pass each.
        if len(readings) == 1 or favourite.shortlist:
            return favourite
        folds = make_folds(rows, self._dev, self._job.rows.labels)
        sentence = self._sentences.part(self._truth, folds)
        return min(
            readings,
            key=lambda r: self._blending(r, sentence, folds).loss - HEAD_START * (r is favourite),
        )

    def _blending(self, reading: Reading, sentence: Part, folds: Folds) -> Blending:
        parts = {name: cross_validated(v, self._truth, folds) for name, v in reading.views.items()}
        parts["sentence"] = sentence
        return Blending(reading, parts, self._truth, folds, self._log_prior, self._job.progress)

    def _reading(self, phrases: list[Phrase]) -> Reading:
        return Reading(self._begun.t5, self._begun.prompt, phrases, self._job.rows.texts)

    def _read(self, reading: Reading, rows: list[int], title: str, least: int) -> list[int]:
        """Read the first `least` of `rows`, and as many more as the budget allows."""
        if not rows:
            return []
        size = 512 if math.isinf(self._deadline) else 16
        # A shortlist's second pass costs about three times the first.
        owed = 3 * SHORTLISTED_ROWS * bool(reading.shortlist)
        done, started = 0, time.monotonic()
        with self._job.progress.stage(title, len(rows)) as advance:
            while done < len(rows) and (done < least or self._has_time(size + min(3 * done, owed))):
                chunk = rows[done : done + size]
                reading.read(chunk, advance)
                self._sentences.read(chunk)
                done += len(chunk)
                self._seconds_a_row = (time.monotonic() - started) / done
        return rows[:done]

    def _has_time(self, rows: int) -> bool:
        return time.monotonic() + rows * self._seconds_a_row < self._deadline

    def _warn_of_limits(self, used: int) -> None:
        job, budget = self._job, self._job.settings.budget_seconds
        if used < len(job.train):
            limit = (
                "The budget" if used < len(self._order) else f"The preset {job.settings.preset!r}"
            )
            warn(
                f"{limit} allowed {used:,} of the {counted(len(job.train), 'row')}, "
                "taken from each class in turn."
            )
        if budget and (spent := time.monotonic() - job.started) > budget:
            warn(
                f"Fitting took {spent:.0f} s, over the budget of {budget:g} s: loading the models "
                "and reading any dev rows and two rows a class cannot be cut short. "
                "A smaller --model is quicker."
            )
