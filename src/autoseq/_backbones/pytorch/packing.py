"""Rows of uneven length, laid end to end so that no matrix product is spent on padding."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Packing:
    """Moves values between the padded layout [rows, width, ...] and the packed one [items, ...]."""

    def __init__(self, present: Tensor) -> None:
        self.present = present
        self._places = None if present.all() else present.flatten().nonzero().squeeze(1)

    @classmethod
    def of_lengths(cls, lengths: Sequence[int], device: torch.device) -> "Packing":
        return cls((torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(device))

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self._places is None else flat.index_select(0, self._places)

    def pad(self, packed: Tensor) -> Tensor:
        if self._places is not None:
            empty = packed.new_zeros(self.present.numel(), *packed.shape[1:])
            packed = empty.index_copy_(0, self._places, packed)
        return packed.unflatten(0, self.present.shape)

    def row_means(self, packed: Tensor) -> Tensor:
        present = self.present[:, :, None]
        return (self.pad(packed) * present).sum(1) / present.sum(1)
