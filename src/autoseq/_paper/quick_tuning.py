"""One short run in place of the paper's 29 long ones.

It trains on all the top mappings together, chooses among them on the dev rows, and finishes on
the winner alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoseq._core.progress import Progress
from autoseq._paper.holdout import Holdout
from autoseq._paper.lesson import Lesson, Tuned
from autoseq._paper.training.batches import balanced_batches
from autoseq._paper.training.loop import Optimiser
from autoseq._paper.training.student import Tunable
from autoseq._paper.validation import Marks, choose
from autoseq._paper.variants import Variant

BATCH = 8
WARM_UP_STEPS = 3
JOINT_SHARE = 0.6
# With more classes, the top mappings differ in too few of them for dev rows to tell.
MOST_CLASSES_TO_CHOOSE = 16


@dataclass(frozen=True)
class QuickPlan:
    mappings: int
    epochs: float
    least_steps: int
    most_steps: int


PLANS = {
    "thorough": QuickPlan(mappings=8, epochs=16, least_steps=200, most_steps=800),
    "balanced": QuickPlan(mappings=8, epochs=6, least_steps=32, most_steps=400),
    "fast": QuickPlan(mappings=3, epochs=2.5, least_steps=12, most_steps=150),
}


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float

    @property
    def joint_steps(self) -> int:
        return round(JOINT_SHARE * self.steps)

    def rate_at(self, step: int) -> float:
        falling = (self.steps - step) / (self.steps - self.joint_steps)
        return self.rate * min((step + 1) / WARM_UP_STEPS, 1, falling)


def plan_schedule(preset: str, variant: Variant, rows: int, most_steps: int | None) -> Schedule:
    plan = PLANS[preset]
    steps = min(max(math.ceil(plan.epochs * rows / BATCH), plan.least_steps), plan.most_steps)
    # Tuning every weight is the baseline for a full training file, so it reaches every row.
    epochs = plan.epochs / 3 if variant.tunes == "all" else 0
    steps = max(variant.patience * steps, math.ceil(epochs * rows / BATCH))
    return Schedule(min(steps, most_steps or steps), variant.rate)


def tune_quickly(
    lesson: Lesson,
    tunable: Tunable,
    holdout: Holdout,
    schedule: Schedule,
    seed: int,
    progress: Progress,
) -> Tuned:
    def train(title: str, span: range, rows: list[int], among: Sequence[int]) -> None:
        loss = lesson.loss(among, seed, paper=False)
        batches = balanced_batches(rows, lesson.labels, BATCH, seed + span.start)
        with progress.stage(title, len(span)) as advance:
            for step in span:
                optimiser.step(loss, next(batches), schedule.rate_at(step))
                advance(1)

    def check(among: Sequence[int]) -> list[Marks]:
        with progress.stage("Scoring the dev rows", len(holdout.dev)) as advance:
            return lesson.mark(holdout.dev, among, advance)

    steps, everything = range(schedule.steps), range(lesson.choices)
    optimiser = Optimiser(tunable.parameters(), lesson.student, seed)
    train("Fine-tuning", steps[: schedule.joint_steps], holdout.train, everything)
    winner, learns_dev_rows = 0, holdout.final != holdout.train
    if learns_dev_rows or lesson.choices > 1:
        trials = check(everything)
        winner, right = choose(trials)
    finishing = steps[schedule.joint_steps :]
    train("Finishing on the chosen phrases", finishing, holdout.final, [winner])
    tunable.finish()
    if learns_dev_rows:
        return Tuned(winner, trials[winner].scores, right)
    (final,) = check([winner])
    return Tuned(winner, final.scores, final.right)
