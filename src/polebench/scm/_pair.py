"""Fractions kept as a numerator and a denominator, and their arithmetic."""

from functools import cached_property

import torch
from torch import Tensor


class Pair:
    """The fraction P/Q, with P of shape (..., n) and one Q of shape (..., 1) for all n components.

    A pair is ⊥ (undefined) where Q = 0 or an entry is not finite. `+`, `-`, `*` and `/` work
    between pairs, componentwise, and give ⊥ wherever an operand is ⊥. You can divide only by a
    pair with one component.
    """

    def __init__(self, p: Tensor, q: Tensor) -> None:
        if p.ndim == 0 or q.shape != (*p.shape[:-1], 1):
            raise ValueError(
                f"a pair needs P of shape (..., n) and Q of shape (..., 1), "
                f"not {tuple(p.shape)} and {tuple(q.shape)}"
            )
        self.p = p
        self.q = q

    @property
    def is_bottom(self) -> Tensor:
        """A mask of shape (...) that is true where the pair is ⊥."""
        return ~(self.p.isfinite().all(-1) & (self.q.isfinite() & (self.q != 0)).squeeze(-1))

    def unit(self) -> "Pair":
        """Return the same fraction scaled to ‖(P, Q)‖ = 1. The pair (0, 0) is left as it is."""
        return self._unit

    @cached_property
    def _unit(self) -> "Pair":
        # Dividing by the largest entry first keeps the squares from overflowing or vanishing.
        # The result does not depend on that factor, so it needs no gradient.
        largest = torch.maximum(self.p.detach().abs().amax(-1, True), self.q.detach().abs())
        largest = largest.masked_fill(largest < 1024 * torch.finfo(largest.dtype).tiny, 1.0)
        p, q = self.p / largest, self.q / largest
        inverse_norm = torch.addcmul((p * p).sum(-1, True), q, q).clamp_min(0.5).rsqrt()
        return Pair(p * inverse_norm, q * inverse_norm)

    def reciprocal(self) -> "Pair":
        """Return the reciprocal, computed as Q²/(PQ) so that ⊥ stays ⊥.

        The plain reciprocal Q/P would turn ⊥, where Q = 0, into the number 0.
        """
        if self.p.shape[-1] != 1:
            raise ValueError(f"a divisor must have one component, not {self.p.shape[-1]}")
        p, q = self.unit().p, self.unit().q
        return Pair(q.abs(), p * q.sign())  # Both divided by |Q|, so that nothing underflows.

    def __neg__(self) -> "Pair":
        return Pair(-self.p, self.q)

    def __add__(self, other: "Pair") -> "Pair":
        a, b = self.unit(), other.unit()
        return Pair(a.p * b.q + b.p * a.q, a.q * b.q)

    def __sub__(self, other: "Pair") -> "Pair":
        return self + -other

    def __mul__(self, other: "Pair") -> "Pair":
        a, b = self.unit(), other.unit()
        return Pair(a.p * b.p, a.q * b.q)

    def __truediv__(self, other: "Pair") -> "Pair":
        return self * other.reciprocal()

    def __repr__(self) -> str:
        return f"Pair(p={self.p}, q={self.q})"


def lift(values: Tensor, bottom: Tensor | None = None, direction: Tensor | None = None) -> Pair:
    """Turn targets into pairs: a finite y becomes (y, 1), and a pole becomes (direction, 0).

    Args:
        values: shape (..., n). A row with a NaN or an infinity is a pole.
        bottom: shape (...). A mask of further rows to treat as poles.
        direction: shape (..., n). The direction in which y grows at each pole; by default, the sign
            of its infinite components. Zero means that the direction is unknown.
    """
    pole = ~values.isfinite().all(-1, keepdim=True)
    if bottom is not None:
        pole = pole | bottom.unsqueeze(-1)
    if direction is None:
        direction = torch.where(values.isinf(), values.sign(), 0.0)
    return Pair(torch.where(pole, direction, values), (~pole).to(values.dtype))
