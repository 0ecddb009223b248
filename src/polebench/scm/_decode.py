"""From pairs to values."""

from typing import NamedTuple

import torch
from torch import Tensor

from polebench.scm._pair import Pair

TAU_INFER = 1e-6
TAU_TRAIN = 1e-4


class Decoded(NamedTuple):
    """Answers of shape (..., n), with masks of shape (...)."""

    value: Tensor
    """NaN where not valid."""
    valid: Tensor
    gap: Tensor | None = None
    """Valid, but nearer to the pole than training could hold it."""
    confidence: Tensor | None = None
    """Higher is surer. For a pair it is |Q|/‖(P, Q)‖."""


def strict_decode(
    pair: Pair, tau_infer: Tensor | float = TAU_INFER, tau_train: Tensor | float = TAU_TRAIN
) -> Decoded:
    """P/Q; ⊥ where |Q|/‖(P, Q)‖ < τ_infer; in the gap from there up to τ_train."""
    usable = ~pair.is_bottom.unsqueeze(-1)
    confidence = torch.where(usable, pair.unit().q.abs(), 0.0)
    valid = usable & (confidence >= tau_infer)
    gap = valid & (confidence < tau_train)
    value = torch.where(valid, pair.p / torch.where(valid, pair.q, 1.0), torch.nan)
    return Decoded(value, valid.squeeze(-1), gap.squeeze(-1), confidence.squeeze(-1))


def soft_decode(pair: Pair, tau_train: Tensor | float = TAU_TRAIN) -> Tensor:
    """P/Q with |Q|/‖(P, Q)‖ held above τ_train: always finite, for a loss on decoded values."""
    unit = pair.unit()
    q = unit.q.detach()
    held = torch.copysign(q.abs().clamp_min(tau_train), q)
    return unit.p / torch.where(held == q, unit.q, held)
