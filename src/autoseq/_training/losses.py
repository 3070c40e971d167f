"""What fine-tuning minimises."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from autoseq._t5.network import Tokens
from autoseq._t5.scoring import Scorer
from autoseq._t5.tree import Tree
from autoseq._training.loop import Loss
from autoseq._training.rows import RowEncoder

# How many other classes a row is contrasted with, so that a step's cost is flat in classes.
RIVALS = 3


def token_loss(rows: RowEncoder, labels: Sequence[int], targets: Sequence[Tokens]) -> Loss:
    """The paper's loss: cross-entropy on each token of the row's own phrase."""
    mean_length = sum(map(len, targets)) / len(targets)

    def loss(batch: list[int]) -> Tensor:
        own = [targets[labels[index]] for index in batch]
        wanted = torch.eye(len(batch), dtype=torch.bool, device=rows.network.device)
        scores = Scorer(rows.network, rows.encode(batch), Tree(own)).complete(wanted)
        return -scores.diagonal().sum() / mean_length

    return loss


def contrast_loss(
    rows: RowEncoder, labels: Sequence[int], mappings: Sequence[Sequence[Tokens]], seed: int
) -> Loss:
    """Token cross-entropy, plus cross-entropy between the classes' scores.

    Each time a row comes it draws one of `mappings`, so one run trains them all.
    """
    shuffler = random.Random(seed)
    classes = len(mappings[0])

    def draw(label: int) -> list[Tokens]:
        mapping = shuffler.choice(mappings)
        steps = shuffler.sample(range(1, classes), min(RIVALS, classes - 1))
        return [mapping[(label + step) % classes] for step in (0, *steps)]

    def loss(batch: list[int]) -> Tensor:
        drawn = [draw(labels[index]) for index in batch]
        tree = Tree(target for targets in drawn for target in targets)
        own_row = torch.eye(len(batch), dtype=torch.bool, device=rows.network.device)
        wanted = own_row.repeat_interleave(len(drawn[0]), 1)
        scores = Scorer(rows.network, rows.encode(batch), tree).complete(wanted)
        scores = scores[wanted].view(len(batch), -1)
        lengths = scores.new_tensor([len(targets[0]) for targets in drawn])
        return -(scores[:, 0] / lengths + scores.log_softmax(1)[:, 0]).sum()

    return loss
