"""SOAP: Adam in the eigenbasis of each layer's gradients (Vyas et al. 2024, arXiv:2409.11321)."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from polebench.neural.cohort import Cohort
from polebench.neural.optimizers import BETAS, EPSILON, Adam, clipped

REFRESH_STEPS = 20
"""The eigenbases are brought up to date this often."""
_WIDEST = 1024
"""A wider layer steps as in Adam, since its covariances would cost more than the network."""


class _Layer:
    """The running covariances of one layer's gradient, by rows and by columns, and their bases."""

    def __init__(self, start: int, shape: torch.Size) -> None:
        self.start, self.shape = start, shape
        self.covariances: list[Tensor] = []
        self.bases: list[Tensor] = []

    def part(self, rows: Tensor) -> Tensor:
        return rows[:, self.start : self.start + self.shape.numel()].unflatten(1, self.shape)

    def observe(self, gradient: Tensor) -> None:
        sides = (gradient, gradient.mT)
        if not self.covariances:
            self.covariances = [(1 - BETAS[1]) * side @ side.mT for side in sides]
            # One network's NaN must not stop the others.
            finite = [each.nan_to_num(0, 0, 0).double() for each in self.covariances]
            self.bases = [torch.linalg.eigh(each)[1].flip(-1).to(gradient.dtype) for each in finite]
            return
        for covariance, side in zip(self.covariances, sides, strict=True):
            covariance.baddbmm_(side, side.mT, beta=BETAS[1], alpha=1 - BETAS[1])

    def rotated(self, matrix: Tensor) -> Tensor:
        return self.bases[0].mT @ matrix @ self.bases[1]

    def unrotated(self, matrix: Tensor) -> Tensor:
        return self.bases[0] @ matrix @ self.bases[1].mT

    def refresh(self, mean: Tensor, square: Tensor) -> None:
        """Take one step of power iteration on each basis, and carry Adam's moments over."""
        plain_mean = self.unrotated(mean)
        for side, (covariance, basis) in enumerate(zip(self.covariances, self.bases, strict=True)):
            pushed = covariance @ basis
            order = (basis * pushed).sum(1).argsort(dim=1, descending=True, stable=True)
            self.bases[side] = torch.linalg.qr(_sorted(pushed, order, 2))[0]
            square.copy_(_sorted(square, order, 1 + side))
        mean.copy_(self.rotated(plain_mean))


def _sorted(matrices: Tensor, order: Tensor, axis: int) -> Tensor:
    """Return the matrices with their rows (axis 1) or columns (axis 2) each in its own order."""
    return matrices.gather(axis, order.unsqueeze(3 - axis).expand_as(matrices))


class Soap(Adam):
    """Parameters that belong to no layer, such as an activation's, step as in Adam."""

    name = "SOAP"

    def __init__(self, cohort: Cohort, clip: float) -> None:
        super().__init__(cohort, clip)
        blocks = list(_blocks(cohort.views[0].shapes))
        order = torch.cat([block.flatten() for block in blocks])
        is_in_order = order.equal(torch.arange(len(order)))
        self.order = slice(None) if is_in_order else order.to(self.weights.device)
        self.layers, start = [], 0
        for block in blocks:
            if block.ndim == 2 and max(block.shape) <= _WIDEST:
                self.layers.append(_Layer(start, block.shape))
            start += block.numel()

    def update(self, gradient: Tensor, factor: float, root_bias: float) -> None:
        gradient = clipped(gradient, self.clip)[:, self.order]
        for layer in self.layers:
            part = layer.part(gradient)
            layer.observe(part)
            part.copy_(layer.rotated(part))
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        move = self.mean / self.square.sqrt().add_(EPSILON * root_bias)
        for layer in self.layers:
            part = layer.part(move)
            part.copy_(layer.unrotated(part))
            if self.steps % REFRESH_STEPS == 0:
                layer.refresh(layer.part(self.mean), layer.part(self.square))
        self.weights[:, self.order] -= move.mul_(self.rates * (factor * root_bias))


def _blocks(shapes: Sequence[torch.Size]) -> Iterator[Tensor]:
    """Yield where each parameter lies in a row of weights. A bias joins its layer."""
    sizes = [math.prod(shape) for shape in shapes]
    parts = torch.arange(sum(sizes)).split(sizes)
    places = [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
    while places:
        block = places.pop(0)
        if block.ndim == 2 and places and places[0].shape == block.shape[:1]:
            block = torch.column_stack([block, places.pop(0)])
        yield block
