"""Appendix B to the letter: a long run for each top mapping, then a grid for the winner."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

from autoseq._core.errors import counted, warn
from autoseq._core.progress import Progress, ProgressCallback, ignore
from autoseq._paper.holdout import Holdout
from autoseq._paper.lesson import Lesson, Tuned
from autoseq._paper.training.batches import shuffled_batches
from autoseq._paper.training.loop import Optimiser
from autoseq._paper.training.student import Tunable
from autoseq._paper.validation import Marks, choose

STEPS = 1000
CHECK_EVERY = 100
BATCH_SIZES = (2, 4, 8)
MAPPING_BATCH, MAPPING_RATE = 8, 6e-5
# The appendix covers few-shot runs. With more rows than these, a trial lasts a few epochs.
FEW_SHOT_ROWS, LEAST_EPOCHS = 2000, 3


@dataclass(frozen=True)
class _Trial:
    batch: int
    rate: float
    steps: int
    stop: int | None = None


class PaperTuner:
    def __init__(
        self,
        tunable: Tunable,
        holdout: Holdout,
        rates: Sequence[float],
        seed: int,
        most_steps: int | None,
    ) -> None:
        self._tunable, self._holdout, self._seed = tunable, holdout, seed
        self._most_steps = most_steps
        self._grid = [self._trial(batch, rate) for batch, rate in product(BATCH_SIZES, rates)]
        self._mapping_trial = self._trial(MAPPING_BATCH, MAPPING_RATE)
        self._pretrained = self._snapshot()

    def announce(self, stand_in: Lesson, mappings: int) -> None:
        """Time a few steps, and say how long the whole recipe will take."""
        trial = _Trial(MAPPING_BATCH, MAPPING_RATE, STEPS, stop=4)
        ends = [time.monotonic() for _ in self._train(stand_in, 0, trial, self._holdout.train)]
        stand_in.mark(self._holdout.dev, [0], ignore)
        step = (ends[-1] - ends[0]) / (len(ends) - 1) + (time.monotonic() - ends[-1]) / CHECK_EVERY
        self._restore(self._pretrained)
        steps = self._total_steps(mappings)
        seconds = steps * step
        duration = (
            f"{seconds / 3600:.1f} hours"
            if seconds > 3600
            else counted(math.ceil(seconds / 60), "minute")
        )
        warn(
            f"The paper's recipe is {steps:,} training steps: expect about {duration} here. "
            "The preset 'balanced' takes minutes."
        )

    def tune(self, lesson: Lesson, progress: Progress) -> Tuned:
        holdout, winner = self._holdout, 0
        with progress.stage("Fine-tuning", self._total_steps(lesson.choices)) as advance:
            if lesson.choices > 1:
                checks = [
                    marks
                    for mapping in range(lesson.choices)
                    for _, marks in self._checks(lesson, mapping, self._mapping_trial, advance)
                ]
                winner = choose(checks)[0] // (len(checks) // lesson.choices)
            checks, best, weights = [], self._grid[0], self._pretrained
            for trial in self._grid:
                for steps, marks in self._checks(lesson, winner, trial, advance):
                    checks.append(marks)
                    if choose(checks)[0] == len(checks) - 1:
                        best = _Trial(trial.batch, trial.rate, trial.steps, stop=steps)
                        weights = self._snapshot()
            self._restore(weights)
            if holdout.final != holdout.train:
                for _ in self._train(lesson, winner, best, holdout.final):
                    advance(1)
        self._tunable.finish()
        chosen, right = choose(checks)
        return Tuned(winner, checks[chosen].scores, right)

    def _trial(self, batch: int, rate: float) -> _Trial:
        rows = len(self._holdout.train)
        rounds = math.ceil(LEAST_EPOCHS * rows / batch / STEPS) if rows > FEW_SHOT_ROWS else 1
        return _Trial(batch, rate, min(STEPS * rounds, self._most_steps or STEPS * rounds))

    def _total_steps(self, mappings: int) -> int:
        retraining = self._mapping_trial.steps * (self._holdout.final != self._holdout.train)
        choosing = self._mapping_trial.steps * mappings * (mappings > 1)
        return choosing + sum(trial.steps for trial in self._grid) + retraining

    def _checks(
        self, lesson: Lesson, mapping: int, trial: _Trial, advance: ProgressCallback
    ) -> Iterator[tuple[int, Marks]]:
        for steps in self._train(lesson, mapping, trial, self._holdout.train):
            advance(1)
            if steps % max(1, CHECK_EVERY * trial.steps // STEPS) == 0:
                yield steps, lesson.mark(self._holdout.dev, [mapping], ignore)[0]

    def _train(self, lesson: Lesson, mapping: int, trial: _Trial, rows: list[int]) -> Iterator[int]:
        """Start from the pretrained weights, and yield the count after every step."""
        self._restore(self._pretrained)
        loss = lesson.loss([mapping], self._seed, paper=True)
        batches = shuffled_batches(rows, trial.batch, self._seed)
        optimiser = Optimiser(self._tunable.parameters(), lesson.student, self._seed)
        for step in range(trial.stop or trial.steps):
            optimiser.step(loss, next(batches), trial.rate * (1 - step / trial.steps))
            yield step + 1

    def _snapshot(self) -> list[Tensor]:
        return [weight.detach().to("cpu", copy=True) for weight in self._tunable.parameters()]

    @torch.no_grad()
    def _restore(self, snapshot: list[Tensor]) -> None:
        for weight, saved in zip(self._tunable.parameters(), snapshot, strict=True):
            weight.copy_(saved)
