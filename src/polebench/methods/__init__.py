"""The built-in methods. This is the one place that lists them."""

from polebench.methods.base import Method
from polebench.methods.dls import AdaptiveDls, Dls
from polebench.methods.ensemble import EpsEnsemble, EpsEnsemble3x
from polebench.methods.mlp import Mlp, MlpPoleHead
from polebench.methods.projective import RationalEpsProjective, ScmBasic, ScmFull
from polebench.methods.rational import LearnableEps, RationalEps, Smooth

PROTOCOL_METHODS: tuple[Method, ...] = (
    Dls(),
    AdaptiveDls(),
    Mlp(),
    MlpPoleHead(),
    RationalEps(),
    Smooth(),
    LearnableEps(),
    EpsEnsemble(),
    ScmBasic(),
    ScmFull(),
)
"""The ten that Protocol v1 names, which a study runs unless it lists others."""

BUILTIN = {
    method.id: method for method in (*PROTOCOL_METHODS, EpsEnsemble3x(), RationalEpsProjective())
}
