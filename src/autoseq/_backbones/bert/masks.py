"""Phrases scored by a masked language model: as many masks as a phrase has tokens."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor

from autoseq._backbones.bert.network import Bert
from autoseq._core.batching import Tokens, batches_by_length


def filled(network: Bert, rows: Sequence[Tokens], mask: int, count: int) -> Tensor:
    """[rows, count, vocabulary]: log-probabilities once each row's mask has become `count`."""
    widened = [_widened(row, mask, count) for row in rows]
    return _at_masks(network, widened, mask).unflatten(0, (-1, count))


def mask_scores(
    network: Bert, rows: Sequence[Tokens], mask: int, targets: Sequence[Tokens]
) -> Tensor:
    """[rows, targets]: the sum over a target's tokens, from one pass for each length of target."""
    scores = torch.empty(len(rows), len(targets), device=network.device)
    for count in sorted(set(map(len, targets))):
        places = [place for place, target in enumerate(targets) if len(target) == count]
        tokens = torch.tensor([targets[place] for place in places], device=network.device)
        lengths = [len(row) + count for row in rows]
        for batch in batches_by_length(lengths, network.hardware.batch_tokens, len(rows)):
            every = filled(network, [rows[index] for index in batch], mask, count)
            scores[torch.tensor(batch)[:, None], places] = every[:, range(count), tokens].sum(2)
    return scores


def scores_by_row(
    network: Bert, rows: Sequence[Tokens], mask: int, targets: Sequence[Sequence[Tokens]]
) -> list[Tensor]:
    """Like `mask_scores`, where each row has its own targets.

    All take one pass, because in training every pass writes a gradient for every weight.
    """
    blanks = sorted({(row, len(target)) for row, of_row in enumerate(targets) for target in of_row})
    every = _at_masks(network, [_widened(rows[row], mask, count) for row, count in blanks], mask)
    of_blank = dict(zip(blanks, every.split([count for _, count in blanks]), strict=True))
    return [
        torch.stack([of_blank[row, len(t)][range(len(t)), list(t)].sum() for t in of_row])
        for row, of_row in enumerate(targets)
    ]


def _widened(row: Tokens, mask: int, count: int) -> Tokens:
    return [t for token in row for t in [token] * (count if token == mask else 1)]


def _at_masks(network: Bert, rows: Sequence[Tokens], mask: int) -> Tensor:
    is_mask = torch.tensor(list(chain(*rows)), device=network.device) == mask
    return network.word_scores(network.encode(rows)[0][is_mask])
