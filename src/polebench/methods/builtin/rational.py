"""Rational heads whose denominator is guarded, and the ensemble that is the baseline to beat."""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from polebench.methods import Emitted, Head, Log, Settings
from polebench.scm import Pair

ENSEMBLE_EPSILONS = (1e-4, 1e-3, 1e-2)


class RationalEps(Head):
    """The answer is y = P/(Q + ε)."""

    name = "Rational+ε"
    extra = "denominator"
    space = {"epsilon": Log(1e-2, 1e-4, 1e-1)}

    def denominator(self, emitted: Emitted, settings: Settings) -> Tensor:
        return emitted.q + settings["epsilon"]

    def value(self, emitted: Emitted, settings: Settings) -> Tensor:
        return emitted.p / self.denominator(emitted, settings)

    def confidence(self, emitted: Emitted, settings: Settings) -> Tensor | None:
        return Pair(emitted.p, self.denominator(emitted, settings)).unit().q.abs().squeeze(-1)


class Smooth(RationalEps):
    """The answer is y = P/√(d² + α²)."""

    name = "Smooth"
    space = {"alpha": Log(0.1, 0.02, 0.5)}

    def denominator(self, emitted: Emitted, settings: Settings) -> Tensor:
        return torch.addcmul(settings["alpha"].square(), emitted.d, emitted.d).sqrt()


class LearnableEps(RationalEps):
    """The answer is y = P/(Q + softplus(e)), with e trained. The setting is the ε at the start."""

    name = "LearnableEps"
    space = {"epsilon": Log(math.log1p(math.exp(-6)), 1e-4, 1e-1)}

    def denominator(self, emitted: Emitted, settings: Settings) -> Tensor:
        return emitted.q + softplus(emitted.scalars)

    def scalars(self, settings: Settings) -> list[float]:
        return [math.log(math.expm1(settings["epsilon"]))]


class EpsEnsemble(RationalEps):
    """The answer is the mean of three Rational+ε, each with its own loss and its own clipping."""

    name = "EpsEnsemble"
    space = {"epsilon_scale": Log(1.0, 0.1, 100.0)}

    def members(self, settings: Settings) -> list[Settings]:
        scale = settings["epsilon_scale"]
        return [{**settings, "epsilon": epsilon * scale} for epsilon in ENSEMBLE_EPSILONS]

    def confidence(self, emitted: Emitted, settings: Settings) -> None:
        """A member needs none: the ensemble's confidence is the members' agreement."""


class EpsEnsemble3x(EpsEnsemble):
    """Each member has the study's full parameter count."""

    name = "EpsEnsemble-3x"
    size_factor = len(ENSEMBLE_EPSILONS)
