"""The paper's own training: a long run for each top mapping, then a grid for the winner."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from autoseq._core.errors import counted, warn
from autoseq._core.progress import Progress, ProgressCallback, ignore
from autoseq._training.paper.tuning.loop import Optimiser, shuffled_batches
from autoseq._training.paper.tuning.objective import Objective, Tuned
from autoseq._training.paper.tuning.snapshots import restore, snapshot
from autoseq._training.paper.tuning.validation import (
    Partition,
    ValidationResult,
    choose,
    most_accurate,
    right_out_of_sample,
)
from autoseq._training.paper.tuning.weights import TunedWeights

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
    # Ends the trial early, on the same schedule of rates.
    stop: int | None = None


class PaperTuner:
    def __init__(
        self,
        weights: TunedWeights,
        partition: Partition,
        *,
        rates: Sequence[float] | None,
        seed: int,
        most_steps: int | None,
    ) -> None:
        """`rates` are the grid's learning rates. With None, one trial takes the grid's place."""
        self._weights, self._partition, self._seed = weights, partition, seed
        self._parameters, self._most_steps = weights.parameters(), most_steps
        self._mapping_trial = self._trial(MAPPING_BATCH, MAPPING_RATE)
        if rates is None:
            self._grid = [self._mapping_trial]
        else:
            self._grid = [self._trial(batch, rate) for batch, rate in product(BATCH_SIZES, rates)]
        self._pretrained = snapshot(self._parameters)

    def announce(self, timed_objective: Objective, mappings: int) -> None:
        """Time a few steps, and warn how long the trials of `mappings` and the grid will take."""
        trial = _Trial(MAPPING_BATCH, MAPPING_RATE, STEPS, stop=4)
        ends = [
            time.monotonic() for _ in self._train(timed_objective, 0, trial, self._partition.train)
        ]
        timed_objective.validate(self._partition.validation, [0], ignore)
        step = (ends[-1] - ends[0]) / (len(ends) - 1) + (time.monotonic() - ends[-1]) / CHECK_EVERY
        restore(self._parameters, self._pretrained)
        steps = self._total_steps(mappings)
        seconds = steps * step
        if seconds > 3600:
            duration = f"{seconds / 3600:.1f} hours"
        else:
            duration = counted(math.ceil(seconds / 60), "minute")
        warn(
            f"The paper's recipe is {steps:,} training steps: expect about {duration} here. "
            "The preset 'balanced' takes minutes."
        )

    def tune(self, objective: Objective, progress: Progress) -> Tuned:
        with progress.stage("Fine-tuning", self._total_steps(objective.mapping_count)) as advance:
            mapping = self._best_mapping(objective, advance)
            results: list[ValidationResult] = []
            best, best_weights = self._grid[0], self._pretrained
            for trial in self._grid:
                for steps, result in self._checks(objective, mapping, trial, advance):
                    results.append(result)
                    if choose(results, most_accurate) == len(results) - 1:
                        best, best_weights = replace(trial, stop=steps), snapshot(self._parameters)
            restore(self._parameters, best_weights)
            if self._partition.learns_validation_rows:
                for _ in self._train(objective, mapping, best, self._partition.final):
                    advance(1)
        self._weights.finish()
        return Tuned(
            mapping=mapping,
            result=results[choose(results, most_accurate)],
            right=right_out_of_sample(results, most_accurate),
            trained_further=self._partition.learns_validation_rows,
        )

    def _best_mapping(self, objective: Objective, advance: ProgressCallback) -> int:
        if objective.mapping_count == 1:
            return 0
        checks = [
            (mapping, result)
            for mapping in range(objective.mapping_count)
            for _, result in self._checks(objective, mapping, self._mapping_trial, advance)
        ]
        return checks[choose([result for _, result in checks], most_accurate)][0]

    def _trial(self, batch: int, rate: float) -> _Trial:
        rows, steps = len(self._partition.train), STEPS
        if rows > FEW_SHOT_ROWS:
            steps *= math.ceil(LEAST_EPOCHS * rows / batch / STEPS)
        return _Trial(batch, rate, min(steps, self._most_steps or steps))

    def _total_steps(self, mappings: int) -> int:
        steps = sum(trial.steps for trial in self._grid)
        if mappings > 1:
            steps += mappings * self._mapping_trial.steps
        if self._partition.learns_validation_rows:
            steps += self._mapping_trial.steps
        return steps

    def _checks(
        self, objective: Objective, mapping: int, trial: _Trial, advance: ProgressCallback
    ) -> Iterator[tuple[int, ValidationResult]]:
        for steps in self._train(objective, mapping, trial, self._partition.train):
            advance(1)
            if steps % max(1, CHECK_EVERY * trial.steps // STEPS) == 0:
                yield steps, objective.validate(self._partition.validation, [mapping], ignore)[0]

    def _train(
        self, objective: Objective, mapping: int, trial: _Trial, rows: list[int]
    ) -> Iterator[int]:
        """Start from the pretrained weights, and yield the count after every step."""
        restore(self._parameters, self._pretrained)
        loss = objective.loss([mapping], self._seed)
        batches = shuffled_batches(rows, trial.batch, self._seed)
        optimiser = Optimiser(self._parameters, objective.trainable, self._seed)
        for step in range(trial.stop or trial.steps):
            optimiser.step(loss, next(batches), trial.rate * (1 - step / trial.steps))
            yield step + 1
