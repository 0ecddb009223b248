"""Losses between pairs. None divides by Q, and none changes when a pair is scaled.

Below, (p, q) is the prediction and (u, w) the target, both of unit length. All but
`coverage_loss` return one value per sample, of shape (...).
"""

import torch
from torch import Tensor

from polebench.scm._decode import TAU_INFER, TAU_TRAIN
from polebench.scm._pair import Pair


def fit_loss(prediction: Pair, target: Pair) -> Tensor:
    """min ‖(p, q) ∓ (u, w)‖: the distance between the two as lines through the origin.

    It is smooth across a pole, where y jumps from +∞ to −∞. For a pole of unknown direction,
    the target (0, 0), it is |q|.
    """
    a, b = prediction.unit(), target.unit()
    agreement = torch.addcmul((a.p.detach() * b.p).sum(-1, True), a.q.detach(), b.q)
    side = torch.copysign(torch.ones_like(agreement), agreement)
    directed = b.p.abs().sum(-1, True) + b.q.abs() > 0
    p_gap = torch.addcmul(a.p, side, b.p, value=-1) * directed
    q_gap = torch.addcmul(a.q, side, b.q, value=-1)
    squared = torch.addcmul((p_gap * p_gap).sum(-1, True), q_gap, q_gap)
    return squared.clamp_min(torch.finfo(squared.dtype).tiny).sqrt().squeeze(-1)


def margin_loss(prediction: Pair, target: Pair, tau_train: Tensor | float = TAU_TRAIN) -> Tensor:
    """max(0, τ_train − |q|), on the targets that lie outside the gap themselves."""
    outside = target.unit().q.abs() >= tau_train
    return (torch.relu(tau_train - prediction.unit().q.abs()) * outside).squeeze(-1)


def sign_loss(prediction: Pair, target: Pair, signed: Tensor | None = None) -> Tensor:
    """Make a large answer point the right way, which `fit_loss` hardly sees near a pole.

    On a finite target it is max(0, −q w̃ p·u), w̃ being the sign of w: zero when P/Q points along
    y. On a pole it is max(0, −p·u) where the mask `signed` is set, and zero on the other poles.
    """
    a, b = prediction.unit(), target.unit()
    orientation = a.q * b.q.sign()
    if signed is not None:
        orientation = orientation + (signed.unsqueeze(-1) & (b.q == 0))
    return torch.relu(orientation * (a.p * -b.p).sum(-1, True)).squeeze(-1)


def coverage_loss(
    prediction: Pair, target: Pair, tau_infer: Tensor | float = TAU_INFER, allowed: float = 0.05
) -> Tensor:
    """max(0, r − allowed), r being the share of finite targets that are refused.

    A refusal counts as τ/(τ + |q|), a smooth step at τ_infer, so that r has a gradient. The share
    is taken over the last axis of samples: pairs of shape (..., B, n) give shape (...).
    """
    finite = target.q != 0
    weights = finite * (tau_infer / finite.sum(-2, True).clamp_min(1).to(prediction.q.dtype))
    refused = (weights / (tau_infer + prediction.unit().q.abs())).sum((-2, -1))
    return torch.relu(refused - allowed)
