"""Dropout for processors, where PyTorch spends a tenth of a training step on drawing masks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """One 64-bit draw serves four values, so the rate is kept to one part in `LEVELS`."""
    if not rate:
        return values
    if not values.is_cpu:
        return functional.dropout(values, rate)
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    # Compared as floats and in place, which is six times as quick as through a boolean mask.
    return values * levels.float().ge_(round((rate - 0.5) * LEVELS)).mul_(1 / (1 - rate))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p if self.training else 0.0)


def attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, rate: float) -> Tensor:
    """Unscaled, as in T5. Of the fused kernels, only CUDA's always take dropout."""
    if not rate or queries.is_cuda:
        return functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=bias, dropout_p=rate, scale=1.0
        )
    return dropout((queries @ keys.mT + bias).softmax(-1), rate) @ values
