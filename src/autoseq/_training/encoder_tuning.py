"""Tuning a sentence encoder and its head towards given probabilities."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from autoseq._backbones.sentence.bert import BertSentenceEncoder
from autoseq._core.batching import Tokens
from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._model.heads import Linear
from autoseq._model.tasks import Task

EPOCHS, BATCH_ROWS = 3, 16
ENCODER_RATE, HEAD_RATE = 1e-4, 2e-3
WARM_UP_SHARE = 0.1
# Rows of like length share a batch, but from this many batches' worth, so that batches vary.
SORTED_BATCHES = 8
# The head's inputs have unit length, and would need a thousand steps to give sure answers unscaled.
HEAD_SCALE = 10.0


def tune(
    encoder: BertSentenceEncoder,
    task: Task,
    texts: Sequence[Text],
    targets: np.ndarray,
    start: Linear,
    seed: int,
    progress: Progress,
    title: str = "Teaching the student",
    epochs: int = EPOCHS,
) -> Linear:
    """Change the encoder in place, apart from its token vectors, and return its head."""
    network, rows = encoder.network, encoder.tokenizer.tokens(texts)
    weight, bias = (
        nn.Parameter(torch.tensor(array, dtype=torch.float32, device=network.device))
        for array in (start.weight / HEAD_SCALE, start.bias)
    )
    layers = [
        layer.requires_grad_() for n, layer in network.weights.items() if n.startswith("encoder.")
    ]
    groups = [{"params": layers, "lr": ENCODER_RATE}, {"params": [weight, bias], "lr": HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
    rng = random.Random(seed)
    batches = [batch for _ in range(epochs) for batch in _batches(rows, rng)]
    warm_up = max(1.0, WARM_UP_SHARE * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / len(batches))
    )
    # With no dropout: the teacher's soft targets do its job, and a step takes a quarter less.
    with progress.stage(title, len(batches)) as advance, torch.enable_grad():
        for batch in batches:
            states, packing = network.encode([rows[index] for index in batch])
            vectors = HEAD_SCALE * functional.normalize(packing.row_means(states))
            logits = functional.linear(vectors, weight, bias)
            errors = task.probabilities(logits.numpy(force=True)) - targets[batch]
            # For every task, d(loss)/d(logits) = probabilities - targets.
            logits.backward(logits.new_tensor(errors / len(batch)))
            if not nn.utils.clip_grad_norm_([*layers, weight, bias], 1.0).isfinite():
                raise AutoSeqError("Tuning the encoder diverged. Try another seed.")
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            advance(1)
    network.requires_grad_(False)
    return Linear(HEAD_SCALE * weight.numpy(force=True), bias.numpy(force=True))


def _batches(rows: Sequence[Tokens], rng: random.Random) -> list[list[int]]:
    order, batches = rng.sample(range(len(rows)), len(rows)), []
    for start in range(0, len(order), SORTED_BATCHES * BATCH_ROWS):
        window = order[start : start + SORTED_BATCHES * BATCH_ROWS]
        window.sort(key=lambda index: len(rows[index]))
        batches += [window[at : at + BATCH_ROWS] for at in range(0, len(window), BATCH_ROWS)]
    return rng.sample(batches, len(batches))
