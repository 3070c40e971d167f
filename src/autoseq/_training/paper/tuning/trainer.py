"""Set up one fine-tuning, for any method and preset."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from autoseq._backbones.bert.network import Bert
from autoseq._core.batching import Tokens
from autoseq._core.progress import Progress
from autoseq._training.paper.loading import Checkpoint
from autoseq._training.paper.presets import PRESETS, VARIANTS, QuickPlan, Variant
from autoseq._training.paper.tuning.appendix_b import PaperTuner
from autoseq._training.paper.tuning.networks import Targets, Trainable, TrainableMasked, TrainableT5
from autoseq._training.paper.tuning.objective import Objective, Tuned
from autoseq._training.paper.tuning.quick import plan_schedule, tune_quickly
from autoseq._training.paper.tuning.validation import Partition
from autoseq._training.paper.tuning.weights import (
    InPlaceWeights,
    Lora,
    TunedWeights,
    add_adapters,
    add_soft_prompt,
)
from autoseq._training.settings import Settings


class Trainer:
    def __init__(
        self,
        settings: Settings,
        loaded: Checkpoint,
        *,
        rows: Sequence[Tokens],
        partition: Partition,
        names: Targets,
    ) -> None:
        """`names` are the classes' tokens, which a soft prompt starts from."""
        variant, plan = VARIANTS[settings.method], PRESETS[settings.preset].training
        seed = int(settings.seed)
        self.trainable, weights = _trainable_and_weights(
            loaded, variant, plan, rows=rows, names=names, seed=seed
        )
        self._paper: PaperTuner | None = None
        self.run: Callable[[Objective, Progress], Tuned]
        if plan is None:
            self._paper = PaperTuner(
                weights,
                partition,
                rates=None if settings.without == "grid" else variant.paper_rates,
                seed=seed,
                most_steps=settings.most_steps,
            )
            self.run = self._paper.tune
        else:
            most_steps = 0 if settings.without == "training" else settings.most_steps
            schedule = plan_schedule(
                plan, variant, partition, row_tokens=fmean(map(len, rows)), most_steps=most_steps
            )
            self.run = partial(
                tune_quickly, weights=weights, partition=partition, schedule=schedule, seed=seed
            )

    def announce(self, timed_objective: Objective, mappings: int) -> None:
        """Warn of a long run before it, and before the search that precedes it."""
        if self._paper:
            self._paper.announce(timed_objective, mappings)


def trainable_of(loaded: Checkpoint, rows: Sequence[Tokens]) -> Trainable:
    if isinstance(loaded.network, Bert):
        return TrainableMasked(loaded.network, rows, loaded.prompt.vocabulary.mask)
    return TrainableT5(loaded.network, rows, frozen_layers=0)


def _trainable_and_weights(
    loaded: Checkpoint,
    variant: Variant,
    plan: QuickPlan | None,
    *,
    rows: Sequence[Tokens],
    names: Targets,
    seed: int,
) -> tuple[Trainable, TunedWeights]:
    """The network over `rows`, and those of its weights that will learn."""
    if variant.tunes == "lora" and plan is not None:
        frozen = int(plan.frozen_layers * loaded.t5.shape.encoder_layers)
        return TrainableT5(loaded.t5, rows, frozen), Lora(loaded.t5, frozen, seed)
    if variant.tunes == "adapters":
        weights = add_adapters(loaded.t5, seed)
    elif variant.tunes == "soft prompt":
        weights = add_soft_prompt(loaded.t5, names, seed)
    else:
        weights = InPlaceWeights(list(loaded.network.parameters()))
    return trainable_of(loaded, rows), weights
