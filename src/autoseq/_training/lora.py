"""Low-rank corrections (LoRA) to a frozen network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from autoseq._t5.layers import Dense
from autoseq._t5.network import Network

RANK = 8


class _LowRank(nn.Module):
    def __init__(self, layer: Dense, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        outputs, inputs = layer.weight.shape
        bound = inputs**-0.5
        down = torch.empty(rank, inputs).uniform_(-bound, bound, generator=generator)
        self.down = nn.Parameter(down.to(layer.weight.device))
        self.up = nn.Parameter(layer.weight.new_zeros(outputs, rank))
        # T5's matrices differ a hundredfold in size, so one learning rate needs them in proportion.
        self.scale = float(layer.weight.norm()) / outputs**0.5

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.linear(functional.linear(inputs, self.down) * self.scale, self.up)


class Lora:
    """Corrects every linear map of the decoder, and of the encoder above its frozen layers."""

    def __init__(self, network: Network, frozen_layers: int, seed: int) -> None:
        self._generator = torch.Generator().manual_seed(seed)
        tuned = nn.ModuleList([*list(network.encoder)[frozen_layers:], *network.decoder])
        self._layers = [module for module in tuned.modules() if isinstance(module, Dense)]
        self._runs: list[list[_LowRank]] = []
        self.start_run()

    def start_run(self) -> None:
        """Set any corrections so far aside, and learn new ones from the pretrained weights."""
        self._runs.append([_LowRank(layer, RANK, self._generator) for layer in self._layers])
        for layer, correction in zip(self._layers, self._runs[-1], strict=True):
            layer.correction = correction

    def parameters(self) -> list[nn.Parameter]:
        return [weight for correction in self._runs[-1] for weight in correction.parameters()]

    @torch.no_grad()
    def finish(self) -> None:
        """Fold the runs' mean correction into the weights, so that prediction pays nothing."""
        for corrections in self._runs:
            for layer, part in zip(self._layers, corrections, strict=True):
                layer.weight.addmm_(part.up, part.down, alpha=part.scale / len(self._runs))
                layer.correction = None
