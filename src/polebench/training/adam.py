"""Adam for a stack of networks, each with its own learning rate and its own clipping."""

import math

import torch
from torch import Tensor

BETAS = (0.9, 0.99)
"""The usual 0.999 follows too slowly the bursts of gradient that come from near a pole."""
EPSILON = 1e-8
CLIP_EPSILON = 1e-6
"""As in `torch.nn.utils.clip_grad_norm_`."""


def schedule(step: int, steps: int, warmup: float) -> float:
    """The learning rate's factor at `step`, counted from 0: a linear rise, then a half cosine."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return 0.5 * (1 + math.cos(math.pi * (step - rising) / (steps - rising)))


class StackedAdam:
    """Updates `weights` (networks, parameters) in place. No row ever reads another."""

    def __init__(self, weights: Tensor, rates: Tensor, clip: float) -> None:
        self.weights = weights
        self.rates = rates.reshape(-1, 1)
        self.clip = clip
        self.mean = torch.zeros_like(weights)
        self.square = torch.zeros_like(weights)
        self.steps = 0

    def step(self, gradient: Tensor, factor: float) -> None:
        self.steps += 1
        mean_bias, square_bias = (1 - beta**self.steps for beta in BETAS)
        self.update(gradient, factor / mean_bias, math.sqrt(square_bias))

    def update(self, gradient: Tensor, factor: float, root_bias: float) -> None:
        norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        gradient = gradient * (self.clip / (norm + CLIP_EPSILON)).clamp_max_(1.0)
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        spread = self.square.sqrt().div_(root_bias).add_(EPSILON)
        self.weights.addcdiv_(self.mean * self.rates, spread, value=-factor)
