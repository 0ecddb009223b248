"""Optimisers. Each steps a cohort's weights by the gradients that any engine gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from polebench.neural.cohort import Cohort

BETAS = (0.9, 0.99)
"""The usual 0.999 follows too slowly the bursts of gradient that come from near a pole."""
EPSILON = 1e-8
CLIP_EPSILON = 1e-6
"""As in `torch.nn.utils.clip_grad_norm_`."""

Evaluate = Callable[[], tuple[Tensor, Tensor]]
"""Gives the losses and gradients at the cohort's weights, on this step's batch."""


def schedule(step: int, steps: int, warmup: float) -> float:
    """Return the rate's factor at `step`, counted from 0: a linear rise, then a half cosine."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return 0.5 * (1 + math.cos(math.pi * (step - rising) / (steps - rising)))


def clipped(gradient: Tensor, clip: float) -> Tensor:
    """Return each network's gradient, shrunk to a norm of at most `clip`."""
    norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
    return gradient * (clip / (norm + CLIP_EPSILON)).clamp_max_(1.0)


class Optimizer(ABC):
    """Updates a cohort's weights in place. No network ever reads another's row."""

    name: str
    """What tables call it."""

    def __init__(self, cohort: Cohort, clip: float) -> None:
        self.weights, self.rates, self.clip = cohort.weights, cohort.rates.view(-1, 1), clip
        self.steps = 0
        """The gradient evaluations so far, which are what R4 counts."""

    @abstractmethod
    def step(self, evaluate: Evaluate, factor: float) -> Tensor:
        """Move the weights at `factor` times each learning rate, and return the losses before."""


class Adam(Optimizer):
    """Stock Adam has no learning rate or clipping per network, so a cohort needs its own."""

    name = "Adam"

    def __init__(self, cohort: Cohort, clip: float) -> None:
        super().__init__(cohort, clip)
        self.mean = torch.zeros_like(self.weights)
        self.square = torch.zeros_like(self.weights)

    def step(self, evaluate: Evaluate, factor: float) -> Tensor:
        losses, gradient = evaluate()
        self.steps += 1
        mean_bias, square_bias = (1 - beta**self.steps for beta in BETAS)
        self.update(gradient, factor / mean_bias, math.sqrt(square_bias))
        return losses

    def update(self, gradient: Tensor, factor: float, root_bias: float) -> None:
        gradient = clipped(gradient, self.clip)
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        spread = self.square.sqrt().div_(root_bias).add_(EPSILON)
        self.weights.addcdiv_(self.mean * self.rates, spread, value=-factor)
