"""The method ids that the protocol itself names, for verdicts and reports."""

COMPARATORS = {"eps-ensemble": "EpsEnsemble", "rational-eps": "Rational+ε", "smooth": "Smooth"}
"""What every method is compared with, the baseline to beat first. Names serve for absent rows."""

FORMULA_BASELINE = "dls"
"""The baseline of a claim about rollouts, in a study that has none of those."""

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
"""The ten, in the protocol's order. A place in it fixes a method's colour in every figure."""
