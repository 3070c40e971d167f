"""Appendix B to the letter: full fine-tuning of each top mapping, then a grid for the winner."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from torch import Tensor

from autoseq._core.errors import counted, warn
from autoseq._core.progress import Advance
from autoseq._methods.holdout import Holdout
from autoseq._methods.job import Job
from autoseq._methods.tuning import Targets, Tuned, score_mappings
from autoseq._methods.validation import choose
from autoseq._t5.network import Network
from autoseq._text.prompt import Prompt
from autoseq._training.loop import Optimiser
from autoseq._training.losses import token_loss
from autoseq._training.rows import RowEncoder, shuffled_batches

STEPS = 1000
CHECK_EVERY = 100
BATCH_SIZES = (2, 4, 8)
PROMPT_RATES = (2e-5, 6e-5, 9e-5)
PLAIN_RATES = (7e-5, 1e-4, 2e-4)
MAPPING_BATCH, MAPPING_RATE = 8, 6e-5


@dataclass(frozen=True)
class _Trial:
    batch: int
    rate: float
    steps: int


class PaperTuner:
    def __init__(
        self, job: Job, network: Network, prompt: Prompt, holdout: Holdout, rates: Sequence[float]
    ) -> None:
        self._job, self._network, self._holdout = job, network, holdout
        self._encoder = RowEncoder(network, prompt.tokens(holdout.rows.texts), 0)
        self._dev_labels = np.array([holdout.rows.labels[row] for row in holdout.dev], dtype=int)
        self._grid = [_Trial(batch, rate, STEPS) for batch, rate in product(BATCH_SIZES, rates)]
        self._pretrained = self._snapshot()

    def announce(self, mappings: int, stand_in: Targets) -> None:
        """Time a few steps, and say how long the whole recipe will take."""
        trial = _Trial(MAPPING_BATCH, MAPPING_RATE, 4)
        ends = [time.monotonic() for _ in self._train(stand_in, trial, self._holdout.train)]
        score_mappings(self._encoder, self._holdout.dev, [stand_in])
        step = (ends[-1] - ends[0]) / (len(ends) - 1) + (time.monotonic() - ends[-1]) / CHECK_EVERY
        self._network.load_state_dict(self._pretrained)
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

    def tune(self, mappings: Sequence[Targets]) -> Tuned:
        holdout, winner = self._holdout, 0
        with self._job.progress.stage("Fine-tuning", self._total_steps(len(mappings))) as advance:
            if len(mappings) > 1:
                trial = _Trial(MAPPING_BATCH, MAPPING_RATE, STEPS)
                checks = [s for m in mappings for _, s in self._checks(m, trial, advance)]
                winner = self._best(checks) // (STEPS // CHECK_EVERY)
            checks, best, weights = [], self._grid[0], self._pretrained
            for trial in self._grid:
                for steps, scores in self._checks(mappings[winner], trial, advance):
                    checks.append(scores)
                    if self._best(checks) == len(checks) - 1:
                        best, weights = _Trial(trial.batch, trial.rate, steps), self._snapshot()
            self._network.load_state_dict(weights)
            if holdout.final != holdout.train:
                for _ in self._train(mappings[winner], best, holdout.final):
                    advance(1)
                advance(STEPS - best.steps)
        chosen, right = choose(np.stack(checks), self._dev_labels)
        return Tuned(winner, checks[chosen], right, np.zeros(len(mappings[winner])))

    def _total_steps(self, mappings: int) -> int:
        retrains = self._holdout.final != self._holdout.train
        return STEPS * (mappings * (mappings > 1) + len(self._grid) + retrains)

    def _best(self, checks: list[np.ndarray]) -> int:
        return choose(np.stack(checks), self._dev_labels)[0]

    def _checks(
        self, targets: Targets, trial: _Trial, advance: Advance
    ) -> Iterator[tuple[int, np.ndarray]]:
        for steps in self._train(targets, trial, self._holdout.train):
            advance(1)
            if steps % CHECK_EVERY == 0:
                yield steps, score_mappings(self._encoder, self._holdout.dev, [targets])[0]

    def _train(self, targets: Targets, trial: _Trial, rows: list[int]) -> Iterator[int]:
        """Start from the pretrained weights, and yield the count after every step."""
        network = self._network
        network.load_state_dict(self._pretrained)
        loss = token_loss(self._encoder, self._holdout.rows.labels, targets)
        batches = shuffled_batches(rows, trial.batch, self._job.seed)
        optimiser = Optimiser(
            list(network.requires_grad_().parameters()), self._encoder, self._job.seed
        )
        for step in range(trial.steps):
            optimiser.step(loss, next(batches), trial.rate * (1 - step / STEPS))
            yield step + 1
        network.requires_grad_(False)

    def _snapshot(self) -> dict[str, Tensor]:
        return {name: w.to("cpu", copy=True) for name, w in self._network.state_dict().items()}
