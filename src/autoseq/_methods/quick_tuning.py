"""One short LoRA run in place of the paper's 29 long ones.

It trains on all the top mappings together, chooses among them on the dev rows, and finishes on
the winner alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._methods.holdout import Holdout
from autoseq._methods.job import Job
from autoseq._methods.tuning import Targets, Tuned, score_mappings
from autoseq._methods.validation import choose
from autoseq._t5.network import Network
from autoseq._text.prompt import Prompt
from autoseq._training.loop import Optimiser
from autoseq._training.lora import Lora
from autoseq._training.losses import contrast_loss
from autoseq._training.rows import RowEncoder, balanced_batches

BATCH = 8
RANK = 8
RATE = 1.5e-3
WARM_UP_STEPS = 3
JOINT_SHARE = 0.6


@dataclass(frozen=True)
class QuickPlan:
    mappings: int
    epochs: float
    least_steps: int
    most_steps: int
    frozen_share: float  # of the encoder's layers, from the bottom


PLANS = {
    "balanced": QuickPlan(mappings=8, epochs=6, least_steps=32, most_steps=400, frozen_share=0.5),
    "fast": QuickPlan(mappings=3, epochs=2.5, least_steps=12, most_steps=150, frozen_share=0.75),
}


def tune_quickly(
    job: Job, network: Network, prompt: Prompt, holdout: Holdout, mappings: Sequence[Targets]
) -> Tuned:
    plan, labels = PLANS[job.settings.preset], holdout.rows.labels
    steps = math.ceil(plan.epochs * len(holdout.final) / BATCH)
    steps = min(max(steps, plan.least_steps), plan.most_steps)
    joint_steps = round(JOINT_SHARE * steps)
    frozen = int(plan.frozen_share * network.shape.encoder_layers)
    encoder = RowEncoder(network, prompt.tokens(holdout.rows.texts), frozen)
    lora = Lora(network, RANK, frozen, job.seed)
    optimiser = Optimiser(lora.parameters(), encoder, job.seed)

    def train(title: str, span: range, rows: list[int], among: Sequence[Targets]) -> None:
        loss = contrast_loss(encoder, labels, among, job.seed)
        batches = balanced_batches(rows, labels, BATCH, job.seed + span.start)
        with job.progress.stage(title, len(span)) as advance:
            for step in span:
                share = min((step + 1) / WARM_UP_STEPS, 1, (steps - step) / (steps - joint_steps))
                optimiser.step(loss, next(batches), RATE * share)
                advance(1)

    def check(among: Sequence[Targets]) -> np.ndarray:
        with job.progress.stage("Scoring the dev rows", len(holdout.dev)) as advance:
            return score_mappings(encoder, holdout.dev, among, advance)

    train("Fine-tuning", range(joint_steps), holdout.train, mappings)
    dev_labels = np.array([labels[row] for row in holdout.dev], dtype=int)
    scores = check(mappings)
    winner, right = choose(scores, dev_labels)
    train(
        "Finishing on the chosen phrases",
        range(joint_steps, steps),
        holdout.final,
        [mappings[winner]],
    )
    lora.merge()
    dev_scores = scores[winner]
    if holdout.final == holdout.train:
        dev_scores = check([mappings[winner]])[0]
        right = dev_scores.argmax(1) == dev_labels
    shares = np.bincount(job.train.labels) / len(job.train)
    return Tuned(winner, dev_scores, right, np.log(shares))
