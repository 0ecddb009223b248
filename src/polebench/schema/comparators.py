"""The method ids that the protocol itself names, for verdicts and reports."""

COMPARATORS = {"eps-ensemble": "EpsEnsemble", "rational-eps": "Rational+ε", "smooth": "Smooth"}
"""The baselines that every method is compared with, by id. The first is the main one."""

FORMULA_BASELINE = "dls"
"""The baseline of a claim about rollouts, if the study has none of the `COMPARATORS`."""

PROTOCOL_METHODS = (
    "dls",
    "dls-adaptive",
    "mlp",
    "mlp-pole-head",
    "rational-eps",
    "smooth",
    "learnable-eps",
    "eps-ensemble",
    "scm-basic",
    "scm-full",
)
"""The protocol's ten methods, in its order. The position fixes a method's colour in figures."""
