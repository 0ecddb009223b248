"""Decoding: turning a pair (P, Q) into the value P/Q, for inference or for a loss."""

from typing import NamedTuple

import torch
from torch import Tensor

from polebench.scm._pair import Pair

TAU_INFER = 1e-6
TAU_TRAIN = 1e-4


class Decoded(NamedTuple):
    """Answers of shape (..., n), with their flags and confidences, each of shape (...)."""

    value: Tensor
    """The answers. They are NaN where not valid."""
    valid: Tensor
    """False where the model refuses to answer."""
    gap: Tensor | None = None
    """True where a valid answer is larger than any that `soft_decode` returns in training."""
    confidence: Tensor | None = None
    """Higher where the answer is more reliable. For a pair it is |Q|/‖(P, Q)‖."""


def strict_decode(
    pair: Pair, tau_infer: Tensor | float = TAU_INFER, tau_train: Tensor | float = TAU_TRAIN
) -> Decoded:
    """Return P/Q, or ⊥ (an invalid answer) where the confidence |Q|/‖(P, Q)‖ is below `tau_infer`.

    Valid answers with a confidence below `tau_train` are flagged in `gap`.
    """
    usable = ~pair.is_bottom.unsqueeze(-1)
    confidence = torch.where(usable, pair.unit().q.abs(), 0.0)
    valid = usable & (confidence >= tau_infer)
    gap = valid & (confidence < tau_train)
    value = torch.where(valid, pair.p / torch.where(valid, pair.q, 1.0), torch.nan)
    return Decoded(value, valid.squeeze(-1), gap.squeeze(-1), confidence.squeeze(-1))


def soft_decode(pair: Pair, tau_train: Tensor | float = TAU_TRAIN) -> Tensor:
    """Return P/Q, with Q clamped so that |Q|/‖(P, Q)‖ is at least `tau_train`.

    The result is always finite, so an ordinary loss can be applied to it in training.
    """
    unit = pair.unit()
    q = unit.q.detach()
    held = torch.copysign(q.abs().clamp_min(tau_train), q)
    return unit.p / torch.where(held == q, unit.q, held)
