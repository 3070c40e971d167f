"""The training of the quick presets: one run in place of the paper's 29.

It trains on all the top mappings together and chooses among them on the validation rows. Any steps
that remain train the winner alone, on the validation rows too if they came from the training rows.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from torch import nn

from autoseq._core.progress import Progress
from autoseq._training.paper.presets import FEW_CLASSES, QuickPlan, Variant
from autoseq._training.paper.tuning.loop import Optimiser, balanced_batches
from autoseq._training.paper.tuning.networks import rounded_steps
from autoseq._training.paper.tuning.objective import Objective, Tuned
from autoseq._training.paper.tuning.snapshots import (
    RunningAverage,
    Snapshot,
    restore,
    snapshot,
    swap,
)
from autoseq._training.paper.tuning.validation import (
    Partition,
    ValidationResult,
    choose,
    first_unless_beaten,
    first_unless_less_accurate,
    readable_unless_beaten,
    right_out_of_sample,
)
from autoseq._training.paper.tuning.weights import TunedWeights

BATCH = 8
WARM_UP_STEPS = 3
SHORT_ROW_TOKENS = 48
# Where the winner goes on to train alone, the fraction of the run that comes before the choice.
JOINT_FRACTION = 0.6


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    # After how many steps all the mappings are validated. Past the last, the winner trains alone.
    stops: list[int]
    averages: bool
    validates_untrained: bool

    def rate_at(self, step: int) -> float:
        rising = min((step + 1) / WARM_UP_STEPS, 1)
        joint_steps = self.stops[-1]
        if self.averages or step < joint_steps:  # an average settles without a falling rate
            return self.rate * rising
        return self.rate * min(rising, (self.steps - step) / (self.steps - joint_steps))


def plan_schedule(
    plan: QuickPlan,
    variant: Variant,
    partition: Partition,
    *,
    row_tokens: float,
    most_steps: int | None,
) -> Schedule:
    """How long to train and when to validate. `row_tokens` is the rows' mean length."""
    steps = _steps(plan, variant, len(partition.final), row_tokens)
    if most_steps is not None:
        steps = min(steps, most_steps)
    if plan.averages and not partition.learns_validation_rows:
        stops = sorted({math.ceil(fraction * steps) for fraction in plan.stops})
    else:
        stops = [round(JOINT_FRACTION * steps)]
    return Schedule(
        steps=steps,
        rate=variant.rate,
        stops=stops,
        averages=plan.averages,
        validates_untrained=plan.validates_untrained,
    )


def _steps(plan: QuickPlan, variant: Variant, rows: int, row_tokens: float) -> int:
    least = max(plan.least_steps, plan.least_short_steps if row_tokens <= SHORT_ROW_TOKENS else 0)
    steps = min(max(math.ceil(plan.epochs * rows / BATCH), least), plan.most_steps)
    if variant.tunes == "soft prompt":
        return round(plan.soft_prompt_stretch * steps)
    if variant.tunes == "all":  # a baseline that must reach every row of a large file
        return max(steps, math.ceil(plan.epochs / 3 * rows / BATCH))
    return steps


def tune_quickly(
    objective: Objective,
    progress: Progress,
    *,
    weights: TunedWeights,
    partition: Partition,
    schedule: Schedule,
    seed: int,
) -> Tuned:
    parameters = weights.parameters()
    run = _QuickRun(
        objective, progress, parameters, partition=partition, schedule=schedule, seed=seed
    )
    untrained = snapshot(parameters) if _validates_untrained(objective, schedule) else None
    with rounded_steps(objective.trainable.network):
        tuned = run.trained()
    if untrained is not None:
        tuned = run.unless_worse_than(untrained, tuned)
    weights.finish()
    return tuned


def _validates_untrained(objective: Objective, schedule: Schedule) -> bool:
    return schedule.validates_untrained and len(set(objective.labels)) <= FEW_CLASSES


class _QuickRun:
    def __init__(
        self,
        objective: Objective,
        progress: Progress,
        parameters: Sequence[nn.Parameter],
        *,
        partition: Partition,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self._objective, self._progress, self._parameters = objective, progress, parameters
        self._partition, self._schedule, self._seed = partition, schedule, seed
        self._optimiser = Optimiser(parameters, objective.trainable, seed)
        self._average = RunningAverage(parameters) if schedule.averages else None
        self._steps_done = 0

    def trained(self) -> Tuned:
        *early, last = self._schedule.stops
        tried = [(self._results_after(steps), self._snapshot()) for steps in early]
        results = self._results_after(last)
        if last < self._schedule.steps:
            return self._finished(self._choice(results))
        # The longest run stands, unless it has clearly begun to overfit.
        tried.insert(0, (results, self._snapshot()))
        leaders = [at_stop[choose(at_stop, first_unless_beaten)] for at_stop, _ in tried]
        results, weights = tried[choose(leaders, first_unless_beaten)]
        restore(self._parameters, weights)
        return self._choice(results)

    def unless_worse_than(self, untrained: Snapshot, tuned: Tuned) -> Tuned:
        """Go back to the untrained weights if, with the same phrases, they are clearly better."""
        swap(self._parameters, untrained)
        (result,) = self._validate([tuned.mapping])
        right = right_out_of_sample(
            [replace(tuned.result, right=tuned.right), result], first_unless_less_accurate
        )
        if choose([tuned.result, result], first_unless_less_accurate) == 0:
            swap(self._parameters, untrained)
            return replace(tuned, right=right)
        self._progress.note("Fine-tuning clearly lowered the held-out accuracy, and is undone.")
        return Tuned(mapping=tuned.mapping, result=result, right=right)

    def _results_after(self, steps: int) -> list[ValidationResult]:
        every = range(self._objective.mapping_count)
        self._train("Fine-tuning", until=steps, rows=self._partition.train, mapping_indices=every)
        with self._averaged():
            return self._validate(every)

    def _choice(self, results: list[ValidationResult]) -> Tuned:
        rule = partial(readable_unless_beaten, self._objective.more_readable)
        mapping = choose(results, rule)
        return Tuned(mapping, results[mapping], right=right_out_of_sample(results, rule))

    def _finished(self, chosen: Tuned) -> Tuned:
        title, mapping_indices = "Finishing on the chosen phrases", [chosen.mapping]
        self._train(
            title,
            until=self._schedule.steps,
            rows=self._partition.final,
            mapping_indices=mapping_indices,
        )
        if self._average:
            restore(self._parameters, self._snapshot())
        if self._partition.learns_validation_rows:
            return replace(chosen, trained_further=True)
        (result,) = self._validate(mapping_indices)
        return Tuned(mapping=chosen.mapping, result=result, right=result.right)

    def _train(
        self, title: str, *, until: int, rows: list[int], mapping_indices: Sequence[int]
    ) -> None:
        steps, seed = range(self._steps_done, until), self._seed + self._steps_done
        loss = self._objective.loss(mapping_indices, seed)
        batches = balanced_batches(rows, self._objective.labels, BATCH, seed)
        with self._progress.stage(title, len(steps)) as advance:
            for step in steps:
                self._optimiser.step(loss, next(batches), self._schedule.rate_at(step))
                if self._average:
                    self._average.update()
                advance(1)
        self._steps_done = until

    def _validate(self, mapping_indices: Sequence[int]) -> list[ValidationResult]:
        rows = self._partition.validation
        with self._progress.stage("Scoring the held-out rows", len(rows)) as advance:
            return self._objective.validate(rows, mapping_indices, advance)

    def _snapshot(self) -> Snapshot:
        with self._averaged():
            return snapshot(self._parameters)

    def _averaged(self) -> AbstractContextManager[None]:
        return self._average.applied() if self._average else nullcontext()
