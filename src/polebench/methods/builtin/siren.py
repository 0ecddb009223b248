"""A network with sine activations, h ↦ sin(ω(Wh + b)).

Sitzmann, Martel, Bergman, Lindell and Wetzstein 2020, "Implicit neural representations with
periodic activation functions".
"""

import math

import torch
from torch import Tensor, nn

from polebench.methods import Log


class Siren(nn.Module):
    """An MLP with sine activations, whose first layer's frequency ω is a hyperparameter.

    Later layers use ω = 1. The paper uses a larger ω in those layers, but divides their initial
    weights by it, so its only effect is to multiply the learning rate. It is left out because all
    methods must search the same learning rates.
    """

    name = "SIREN"
    from_ground = ("depth",)
    own_start = True
    learning_rate = 2.5e-2
    space = {"frequency": Log(12.0, 2.0, 60.0)}

    def __init__(self, inputs: int, outputs: int, width: int, depth: int, frequency: float) -> None:
        super().__init__()
        self.frequency = frequency
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.inner = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        nn.init.uniform_(self.first.weight, -1 / inputs, 1 / inputs)
        for weight in (each for each in self.inner.parameters() if each.ndim == 2):
            nn.init.uniform_(weight, -math.sqrt(6 / width), math.sqrt(6 / width))

    def forward(self, x: Tensor) -> Tensor:
        hidden = torch.sin(self.frequency * self.first(x))
        for layer in self.inner:
            hidden = torch.sin(layer(hidden))
        return self.last(hidden)
