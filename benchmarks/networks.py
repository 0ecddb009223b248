"""Modules as users write them, for `steps.py` to time."""

import torch
from torch import nn

from polebench.methods import RationalActivation


class Mlp(nn.Sequential):
    def __init__(self, inputs, outputs, width):
        hidden = [nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()]
        super().__init__(*hidden, nn.Linear(width, outputs))


class Siren(nn.Module):
    space = {"frequency": (3.0, 1.0, 30.0)}

    def __init__(self, inputs, outputs, width, frequency):
        super().__init__()
        self.frequency = frequency
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.last = nn.Linear(width, outputs)

    def forward(self, x):
        hidden = torch.sin(self.frequency * self.first(x))
        return self.last(torch.sin(self.frequency * self.second(hidden)))


class Rational(nn.Sequential):
    def __init__(self, inputs, outputs, width):
        first, second = nn.Linear(inputs, width), nn.Linear(width, width)
        last = nn.Linear(width, outputs)
        super().__init__(first, RationalActivation(), second, RationalActivation(), last)


class Residual(nn.Module):
    """One block with layer norm, a GELU and a skip connection."""

    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        layers = [nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)]
        self.block = nn.Sequential(nn.LayerNorm(width), *layers)

    def forward(self, x):
        hidden = nn.functional.gelu(self.first(x))
        return self.last(hidden + self.block(hidden))
