"""How the kinds of evidence add up to each class's logit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Head:
    """A linear classifier on one view of a row, such as the decoder's first state."""

    weight: Tensor  # [classes, width]
    bias: Tensor  # [classes]

    def __call__(self, view: Tensor) -> Tensor:
        return functional.linear(functional.normalize(view, dim=1), self.weight, self.bias)


@dataclass(frozen=True)
class Blend:
    """logits = phrase_weight * (phrase scores - centres) + the heads' outputs + log_prior."""

    phrase_weight: float
    centres: Tensor  # [classes]: what a phrase scores whatever the text
    log_prior: Tensor  # [classes]
    heads: Mapping[str, Head] = field(default_factory=dict)
    # If set, phrases are scored only for this many classes: those that the heads rank highest.
    shortlist: int | None = None


def shortlisted(logits: Tensor, count: int | None) -> Tensor:
    """[rows, classes], true for each row's `count` highest logits."""
    best = logits.topk(min(count or logits.shape[1], logits.shape[1])).indices
    return torch.zeros_like(logits, dtype=torch.bool).scatter_(1, best, True)


def phrase_evidence(scores: Tensor, centres: Tensor, listed: Tensor) -> Tensor:
    """Centred scores. A class that is not listed gets the lowest of those that are."""
    centred = scores - centres
    return centred.where(listed, centred.where(listed, torch.inf).amin(1, keepdim=True))
