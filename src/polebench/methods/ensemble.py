"""The baseline to beat."""

from types import MappingProxyType

from polebench.methods.base import Head, Settings, StackedSettings, answer_all
from polebench.methods.rational import RationalEps
from polebench.schema.plan import Range
from polebench.scm import Decoded

EPSILONS = (1e-4, 1e-3, 1e-2)


class EpsEnsemble(RationalEps):
    """The mean of three Rational+ε, each trained on its own loss and clipped by its own norm."""

    id = "eps-ensemble"
    name = "EpsEnsemble"
    space = MappingProxyType({"epsilon_scale": Range(default=1.0, low=0.1, high=100.0)})

    def members(self, settings: Settings) -> list[Settings]:
        return [{**settings, "epsilon": eps * settings["epsilon_scale"]} for eps in EPSILONS]

    def decode(self, head: Head, settings: StackedSettings) -> Decoded:
        values = self.value(head, settings)
        mean = values.mean(0)
        spread = (values - mean).square().sum(-1).mean(0).sqrt()
        return answer_all(mean, 1 / (1 + spread))


class EpsEnsemble3x(EpsEnsemble):
    id = "eps-ensemble-3x"
    name = "EpsEnsemble-3x"
    size_factor = len(EPSILONS)
    outside_r3 = "each of its three members has the full parameter count"
