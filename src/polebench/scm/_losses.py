"""Losses that compare a predicted pair with a target pair, without dividing by Q.

In the equations below, (p, q) is the prediction and (u, w) the target, both scaled to length 1. So
the size of a pair does not matter. All losses except `coverage_loss` return one value per sample.
"""

import torch
from torch import Tensor

from polebench.scm._decode import TAU_INFER, TAU_TRAIN
from polebench.scm._pair import Pair


def fit_loss(prediction: Pair, target: Pair) -> Tensor:
    """Return min ‖(p, q) ∓ (u, w)‖, the distance between the pairs up to a common sign.

    It is continuous across a pole, where the value jumps from +∞ to −∞. For a pole of unknown
    direction, whose target is (0, 0), it is |q|.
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
    """Return max(0, `tau_train` − |q|), which keeps a predicted denominator away from zero.

    The loss is zero where the target itself is near a pole, that is, where |w| < `tau_train`.
    """
    outside = target.unit().q.abs() >= tau_train
    return (torch.relu(tau_train - prediction.unit().q.abs()) * outside).squeeze(-1)


def sign_loss(prediction: Pair, target: Pair, signed: Tensor | None = None) -> Tensor:
    """Penalise an answer that points in the opposite direction to its target.

    Near a pole, `fit_loss` hardly penalises such an answer. On a finite target, this loss is max(0,
    −q sign(w) p·u), which is zero when P/Q points along the target. On a pole, it is max(0, −p·u)
    if the mask `signed` says that the sign of the pole's direction is known, and otherwise zero.
    """
    a, b = prediction.unit(), target.unit()
    orientation = a.q * b.q.sign()
    if signed is not None:
        orientation = orientation + (signed.unsqueeze(-1) & (b.q == 0))
    return torch.relu(orientation * (a.p * -b.p).sum(-1, True)).squeeze(-1)


def coverage_loss(
    prediction: Pair, target: Pair, tau_infer: Tensor | float = TAU_INFER, allowed: float = 0.05
) -> Tensor:
    """Return max(0, r − `allowed`), where r is the share of finite targets that would be refused.

    To give r a gradient, each sample counts as τ/(τ + |q|) of a refusal, with τ = `tau_infer`. The
    share is taken over the last axis of samples: pairs of shape (..., B, n) give shape (...).
    """
    finite = target.q != 0
    weights = finite * (tau_infer / finite.sum(-2, True).clamp_min(1).to(prediction.q.dtype))
    refused = (weights / (tau_infer + prediction.unit().q.abs())).sum((-2, -1))
    return torch.relu(refused - allowed)
