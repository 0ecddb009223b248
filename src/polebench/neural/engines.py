"""Engines compute a cohort's losses and gradients. They are independent of the optimiser."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from polebench.errors import InputError
from polebench.methods.batch import Batch
from polebench.neural.cohort import Cohort


class Engine(ABC):
    name: str
    """The engine's name in the record and in the banner that a study prints."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort

    @abstractmethod
    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return each network's loss, and the gradients in the shape of the cohort's weights."""


class StackedEngine(Engine):
    """Runs all networks at once through autograd, on any device."""

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(cohort)
        self.name, self._losses = cohort.stacked_engine, cohort.stacked()

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        weights = self.cohort.weights.detach().requires_grad_()
        losses = self._losses(weights, batch)
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        return losses.detach(), gradient


class LoopEngine(Engine):
    """Runs each network by itself, as a plain PyTorch loop would."""

    name = "loop"

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(cohort)
        named = (each for network in cohort.networks for each in network.named_parameters())
        self._frozen = [(name, tensor) for name, tensor in named if not tensor.requires_grad]

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        cohort, losses, gradients = self.cohort, [], []
        for index, (view, row) in enumerate(zip(cohort.views, cohort.weights, strict=True)):
            view.write(row)
            loss, gradient = cohort.loss_and_gradient(index, batch)
            row.copy_(view.read())  # A module may change its own parameters, as by a clamp.
            losses.append(loss.to(row.dtype))
            gradients.append(gradient)
        for name in (name for name, tensor in self._frozen if tensor.requires_grad):
            raise InputError(
                f"it unfreezes {name.removeprefix('network.module.')!r}, which was not counted "
                "among its parameters; leave it trainable in __init__, and freeze it in forward"
            )
        return torch.stack(losses), torch.stack(gradients)
