"""A training batch, and the loss on decoded values that all methods share."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from polebench.scm import Pair

_TINY = 1e-30


@dataclass(frozen=True)
class Batch:
    """B training rows. Targets are in the scaled units that networks answer in."""

    features: Tensor
    """(B, F)."""
    drive: Tensor
    """(B, K): what the network's matrix multiplies; a column of ones if the task has no drive."""
    targets: Tensor
    """(B, outputs); zero where the truth is ⊥."""
    weights: Tensor
    """(B,): equal on finite truths, zero on ⊥, and summing to 1."""
    lifted: Pair
    """The targets as pairs."""
    signed: Tensor
    """(B,): poles whose direction has a sign."""
    near: Tensor
    """(B,): 1 in the buckets B0 to B2, else 0."""
    side: Mapping[str, Tensor]
    relative_floor: Tensor | None
    """(B,): ‖y‖ + s while the loss is the relative error, else None."""

    def error(self, value: Tensor) -> Tensor:
        """The study's loss on answers of shape (..., B, outputs); shape (...).

        It is the mean relative error, or the root of the MSE: the root has the same minimum, and
        a gradient that neither fades as the fit improves nor drowns in other terms.
        """
        gap = value - self.targets
        if self.relative_floor is None:
            weights = self.weights.unsqueeze(-1) / value.shape[-1]
            return ((gap * gap * weights).sum((-2, -1)) + _TINY).sqrt()
        return (_norm(gap) / (_norm(value) + self.relative_floor) * self.weights).sum(-1)


def _norm(vectors: Tensor) -> Tensor:
    return torch.sqrt((vectors * vectors).sum(-1) + _TINY)


def apply_drive(matrix: Tensor, drive: Tensor) -> Tensor:
    """Multiply flattened matrices (..., B, outputs · K) by the drive (B, K)."""
    if drive.shape[-1] == 1:
        return matrix * drive
    return (matrix.unflatten(-1, (-1, drive.shape[-1])) * drive.unsqueeze(-2)).sum(-1)
