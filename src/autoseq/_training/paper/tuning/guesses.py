"""A few more steps for a tuned T5, on rows whose labels may be another model's guesses."""

from collections.abc import Sequence

from autoseq._backbones.t5.backbone import T5Backbone
from autoseq._data.examples import Text
from autoseq._training.job import Job
from autoseq._training.paper.presets import VARIANTS, QuickPlan
from autoseq._training.paper.tuning.loop import Optimiser, balanced_batches
from autoseq._training.paper.tuning.networks import TrainableT5, rounded_steps
from autoseq._training.paper.tuning.objective import contrast_loss
from autoseq._training.paper.tuning.quick import BATCH, WARM_UP_STEPS
from autoseq._training.paper.tuning.snapshots import RunningAverage, restore, snapshot
from autoseq._training.paper.tuning.weights import Lora


def train_on_guesses(
    backbone: T5Backbone, *, texts: Sequence[Text], labels: list[int], plan: QuickPlan, job: Job
) -> None:
    """Tune the backbone's network in place, to say each text's phrase."""
    network, prompt, seed = backbone.network, backbone.prompt, job.seed + 1
    frozen = int(plan.frozen_layers * network.shape.encoder_layers)
    trainable = TrainableT5(network, prompt.tokens(texts), frozen)
    loss = contrast_loss(trainable, labels, [list(map(prompt.target, backbone.phrases))], seed)
    batches = balanced_batches(range(len(texts)), labels, BATCH, seed)
    weights, rate = Lora(network, frozen, seed), VARIANTS[job.settings.method].rate
    parameters = weights.parameters()
    optimiser, average = Optimiser(parameters, trainable, seed), RunningAverage(parameters)
    steps = min(plan.pool_steps, job.settings.most_steps or plan.pool_steps)
    with (
        rounded_steps(network),
        job.progress.stage("Learning from the unlabelled rows", steps) as advance,
    ):
        for step in range(steps):
            optimiser.step(loss, next(batches), rate * min((step + 1) / WARM_UP_STEPS, 1))
            average.update()
            advance(1)
    with average.applied():
        averaged = snapshot(parameters)
    restore(parameters, averaged)
    weights.finish()
