"""Rational heads whose denominator is guarded."""

import math
from types import MappingProxyType

import torch
from torch import Tensor
from torch.nn.functional import softplus

from polebench.methods.base import Head, HeadMethod, Settings, StackedSettings
from polebench.schema.plan import Range
from polebench.scm import Pair


class RationalEps(HeadMethod):
    """y = P/(Q + ε)."""

    id = "rational-eps"
    name = "Rational+ε"
    has_denominator = has_confidence = True
    space = MappingProxyType({"epsilon": Range(default=1e-2, low=1e-4, high=1e-1)})

    def denominator(self, head: Head, settings: StackedSettings) -> Tensor:
        return head.q + settings["epsilon"]

    def value(self, head: Head, settings: StackedSettings) -> Tensor:
        return head.p / self.denominator(head, settings)

    def confidence(self, head: Head, settings: StackedSettings) -> Tensor:
        return Pair(head.p, self.denominator(head, settings)).unit().q.abs().squeeze(-1)


class Smooth(RationalEps):
    """y = P/√(d² + α²)."""

    id = "smooth"
    name = "Smooth"
    space = MappingProxyType({"alpha": Range(default=0.1, low=0.02, high=0.5)})

    def denominator(self, head: Head, settings: StackedSettings) -> Tensor:
        return torch.addcmul(settings["alpha"].square(), head.d, head.d).sqrt()


class LearnableEps(RationalEps):
    """y = P/(Q + softplus(e)), with e trained. The setting is the ε that it starts from."""

    id = "learnable-eps"
    name = "LearnableEps"
    space = MappingProxyType(
        {"epsilon": Range(default=math.log1p(math.exp(-6)), low=1e-4, high=1e-1)}
    )

    def denominator(self, head: Head, settings: StackedSettings) -> Tensor:
        return head.q + softplus(head.scalars)

    def initial_scalars(self, settings: Settings) -> list[float]:
        return [math.log(math.expm1(settings["epsilon"]))]
