"""One fine-tuning from start to end, under any method and preset."""

from collections.abc import Sequence

from autoseq._core.batching import Tokens
from autoseq._core.progress import Progress
from autoseq._job.settings import Settings
from autoseq._paper.holdout import Holdout
from autoseq._paper.lesson import Lesson, Tuned
from autoseq._paper.paper_tuning import PaperTuner
from autoseq._paper.quick_tuning import plan_schedule, tune_quickly
from autoseq._paper.startup import Start
from autoseq._paper.training.student import Targets
from autoseq._paper.variants import VARIANTS, enrol


class Course:
    def __init__(
        self,
        settings: Settings,
        begun: Start,
        rows: Sequence[Tokens],
        holdout: Holdout,
        names: Targets,
    ) -> None:
        self._preset, self._seed, self._holdout = settings.preset, int(settings.seed), holdout
        self._variant, self._most_steps = VARIANTS[settings.method], settings.most_steps
        self.student, self._tunable = enrol(
            self._variant, self._preset, begun.network, begun.prompt, rows, names, self._seed
        )
        self._paper = None
        if self._preset == "paper":
            rates = self._variant.paper_rates
            self._paper = PaperTuner(self._tunable, holdout, rates, self._seed, self._most_steps)

    def announce(self, stand_in: Lesson, mappings: int) -> None:
        """Warn of a long run before it, and before the search that precedes it."""
        if self._paper:
            self._paper.announce(stand_in, mappings)

    def run(self, lesson: Lesson, progress: Progress) -> Tuned:
        if self._paper:
            return self._paper.tune(lesson, progress)
        holdout = self._holdout
        schedule = plan_schedule(self._preset, self._variant, len(holdout.final), self._most_steps)
        return tune_quickly(lesson, self._tunable, holdout, schedule, self._seed, progress)
