"""`auto`: phrase scores and two linear heads, from one pass of a frozen T5 and a sentence encoder.

Class names, descriptions and searched phrases compete by cross-validation.
"""

import math
import time
from collections import Counter
from os import fspath

import numpy as np
import torch

from autoseq._core.errors import counted, warn
from autoseq._methods.auto.blending import SHORTLISTED_ROWS, Blending, make_folds
from autoseq._methods.auto.reading import Reading
from autoseq._methods.holdout import DEV_ROWS, in_turns, joined
from autoseq._methods.job import Job
from autoseq._methods.searching import searched_mappings
from autoseq._methods.startup import MODEL, describe, start
from autoseq._methods.validation import estimate_accuracy
from autoseq._model.classifier import Classifier
from autoseq._model.sentence import load_sentence_encoder
from autoseq._model.summary import HeldOut
from autoseq._search.candidates import SearchPlan
from autoseq._text.instruction import open_question, with_options
from autoseq._text.names import described_phrases, is_meaningful, name_phrases
from autoseq._text.prompt import Phrase

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_ROWS = {"balanced": 20_000, "fast": 2_000}
# Choices of phrases are compared on this many rows, or two a class. The winner reads the rest.
TRIAL_ROWS = 128
# How many nats of cross-validated loss a choice must gain to oust a more natural one.
HEAD_START = 4.0
# The share of a budget that passes of T5 may use. The heads need the rest.
READING_SHARE = 0.8


def fit_auto(job: Job) -> Classifier:
    return _AutoFit(job).run()


class _AutoFit:
    def __init__(self, job: Job) -> None:
        self._job, train = job, job.train
        self._begun = start(job, MODEL, open_question(len(train.fields.names)))
        self._network = self._begun.checkpoint.network
        name = fspath(job.settings.sentence_model or SENTENCE_MODEL)
        with job.progress.stage(f"Loading {name}"):
            self._encoder = load_sentence_encoder(name, self._network.hardware)
        self._rows = joined(train, job.dev)
        labels = self._rows.labels
        self._order = in_turns(range(len(train)), labels, job.seed)[
            : MOST_ROWS[job.settings.preset]
        ]
        self._dev = in_turns(range(len(train), len(self._rows)), labels, job.seed)[:DEV_ROWS]
        self._sentences = torch.empty(len(self._rows), self._encoder.width)
        self._embedded: set[int] = set()
        self._log_prior = np.log(np.bincount(train.labels) / len(train))
        self._deadline = job.started + READING_SHARE * (job.settings.budget_seconds or math.inf)
        self._seconds_a_row = 0.0

    def run(self) -> Classifier:
        job, train = self._job, self._job.train
        used, best = self._choose_phrases()
        if more := self._read(best.reading, self._order[len(used) :], "Reading the other rows", 0):
            used += more
            best = self._blending(best.reading, used)
        self._warn_of_limits(len(used))

        logits, truth = best.held_out_logits(), [self._rows.labels[row] for row in best.judged]
        estimate = estimate_accuracy(logits.argmax(1) == truth, truth, (job.dev or train).labels)
        return Classifier(
            train.fields,
            train.classes,
            best.reading.prompt,
            best.reading.phrases,
            self._network,
            best.blend(),
            describe(job, self._begun.checkpoint, estimate, best.shares()),
            HeldOut(logits, np.array(truth, dtype=int), np.array(best.judged, dtype=int)),
            self._encoder,
        )

    def _choose_phrases(self) -> tuple[list[int], Blending]:
        job, question, classes = self._job, self._begun.prompt, self._job.train.classes
        names = name_phrases(question, classes)
        first = self._begun.phrases or described_phrases(question, names, job.descriptions)
        told = [place in job.descriptions or is_meaningful(c) for place, c in enumerate(classes)]
        meaningful = 2 * sum(told) > len(classes)

        reading = self._reading(first)
        # Where phrases are too many to list, they are not compared, so all rows are read at once.
        listed = with_options(question, first) != question or question.template.after is not None
        compares = self._begun.phrases is None and (
            not meaningful or (listed and job.settings.preset == "balanced")
        )
        trial = self._order[: max(TRIAL_ROWS, 2 * len(classes)) if compares else None]
        least = sum(min(2, size) for size in Counter(job.train.labels).values())
        self._read(reading, self._dev, "Reading the dev rows", len(self._dev))
        used = self._read(reading, trial, "Reading the rows", least)
        trials = [self._blending(reading, used)]
        if not compares:
            return used, trials[0]

        def attempt(phrases: list[Phrase], title: str) -> None:
            if all(phrases != earlier.reading.phrases for earlier in trials):
                reading, rows = self._reading(phrases), used + self._dev
                self._read(reading, rows, title, len(rows))
                trials.append(self._blending(reading, used))

        if sum(map(is_meaningful, classes)) > len(classes) / 2 and self._has_time(len(used)):
            attempt(names, "Trying the class names")
        # A search costs about two readings, and trying its phrases one more.
        if self._has_time(3 * len(used)):
            attempt(self._searched(used), "Trying the searched phrases")
        favourite = trials[0] if meaningful else trials[-1]
        return used, min(trials, key=lambda t: t.loss - HEAD_START * (t is favourite))

    def _searched(self, rows: list[int]) -> list[Phrase]:
        classes = len(self._job.train.classes)
        plan = SearchPlan(6, 4, rows_per_class=max(4, 32 // classes), rivals=5, openers=6)
        texts = self._rows.texts_by_class(rows)
        return searched_mappings(self._job, self._begun, texts, plan, most=1)[0]

    def _reading(self, phrases: list[Phrase]) -> Reading:
        return Reading(self._network, self._begun.prompt, phrases, self._rows.texts)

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
                fresh = [row for row in chunk if row not in self._embedded]
                self._sentences[fresh] = self._encoder.embed([self._rows.texts[r] for r in fresh])
                self._embedded.update(fresh)
                done += len(chunk)
                self._seconds_a_row = (time.monotonic() - started) / done
        return rows[:done]

    def _blending(self, reading: Reading, rows: list[int]) -> Blending:
        labels = self._rows.labels
        folds = make_folds(rows, self._dev, labels)
        return Blending(
            reading, self._sentences, labels, folds, self._log_prior, self._job.progress
        )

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
