"""Methods trained on pairs (P, Q), after ZeroProofML."""

from types import MappingProxyType

from torch import Tensor

from polebench import scm
from polebench.methods.base import Head, HeadMethod, StackedSettings
from polebench.methods.batch import Batch
from polebench.methods.rational import RationalEps
from polebench.schema.plan import Range

FIT_SPACE = {"fit_weight": Range(default=0.5, low=0.05, high=3.0)}


def _weighted(settings: StackedSettings, **terms: Tensor) -> Tensor:
    """The sum of the terms, each times the setting `<term>_weight`."""
    first, *others = (settings[f"{name}_weight"].flatten() * term for name, term in terms.items())
    return sum(others, first)


class ScmBasic(HeadMethod):
    """The fit loss between pairs plus the study's decoded loss; strict decoding."""

    id = "scm-basic"
    name = "ZeroProofML-SCM-Basic"
    kind = "projective"
    has_denominator = has_confidence = True
    space = MappingProxyType(FIT_SPACE)
    constants = MappingProxyType(
        {"tau_infer": scm.TAU_INFER, "tau_train": scm.TAU_TRAIN, "decoded_weight": 1.0}
    )

    def value(self, head: Head, settings: StackedSettings) -> Tensor:
        return scm.soft_decode(scm.Pair(head.p, head.q), settings["tau_train"])

    def loss(self, head: Head, batch: Batch, settings: StackedSettings) -> Tensor:
        return _weighted(settings, **self.terms(scm.Pair(head.p, head.q), batch, settings))

    def terms(self, pair: scm.Pair, batch: Batch, settings: StackedSettings) -> dict[str, Tensor]:
        return {
            "fit": scm.fit_loss(pair, batch.lifted).mean(-1),
            "decoded": batch.error(scm.soft_decode(pair, settings["tau_train"])),
        }

    def decode(self, head: Head, settings: StackedSettings) -> scm.Decoded:
        pair = scm.Pair(head.p[0], head.q[0])
        return scm.strict_decode(pair, settings["tau_infer"][0], settings["tau_train"][0])


class ScmFull(ScmBasic):
    """Basic, plus the margin, sign and coverage terms."""

    id = "scm-full"
    name = "ZeroProofML-SCM-Full"
    constants = MappingProxyType(
        {**ScmBasic.constants, "margin_weight": 1.0, "sign_weight": 1.0, "coverage_weight": 1.0}
    )

    def terms(self, pair: scm.Pair, batch: Batch, settings: StackedSettings) -> dict[str, Tensor]:
        return super().terms(pair, batch, settings) | {
            "margin": scm.margin_loss(pair, batch.lifted, settings["tau_train"]).mean(-1),
            "sign": scm.sign_loss(pair, batch.lifted, batch.signed).mean(-1),
            "coverage": scm.coverage_loss(pair, batch.lifted, settings["tau_infer"]),
        }


class RationalEpsProjective(RationalEps):
    """Rational+ε's head on SCM-Basic's loss: it tells the effect of the loss from the head's."""

    id = "rational-eps-projective"
    name = "Rational+ε, projective loss"
    space = MappingProxyType({**RationalEps.space, **FIT_SPACE})

    def loss(self, head: Head, batch: Batch, settings: StackedSettings) -> Tensor:
        pair = scm.Pair(head.p, self.denominator(head, settings))
        fit = _weighted(settings, fit=scm.fit_loss(pair, batch.lifted).mean(-1))
        return fit + batch.error(pair.p / pair.q)
