"""Checking that a stored model gives the answers that were scored.

A model can have state that is not stored, such as a Python counter or an unseeded random generator.
No list of such state would be complete, so the answers themselves are compared.
"""

import math
from collections.abc import Sequence

import numpy as np

from polebench.methods.contract import Model
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import MethodSpec
from polebench.schema.record import InvalidPolicy
from polebench.scoring.errors import Errors, mean_or_none, relative_distance

Scored = tuple[Dataset, Prediction]
"""Some rows, and the answers that were scored on them."""

_SHARE_OF_ERROR = 0.05
"""The answers may change by this share of the model's own error, too little to alter a result."""
_ROUNDING = 1e-6
_OTHER_ROUNDING = 1e-4
_SENSITIVE_ROWS = 0.02
"""The share of rows, those that changed most, that a comparison across processes ignores.

Near a pole or a threshold, rounding can change an answer by any amount.
"""


def gives_scored_answers(
    model: Model, scored: Sequence[Scored], policy: InvalidPolicy, spec: MethodSpec, *, exact: bool
) -> bool:
    """Tell whether a loaded model repeats the scored answers.

    Set `exact` if this is the process that scored the answers. Otherwise the comparison is looser,
    because another CPU, GPU or number of threads may round differently.
    """
    changes, errors = [], []
    for data, before in scored:
        side = {name: data.all_side()[name] for name in spec.inference_side}
        after = model.predict(data.inputs, side)
        moved = relative_distance(before.value, after.value, policy.relative_scale)
        refusal_differs = before.answered != after.answered
        change = np.where(before.answered & after.answered, moved, refusal_differs)
        # On an exact pole the answer is nothing but rounding.
        changes.append(change if exact else change[~data.bottom])
        errors.append(Errors(data, before, policy).relative[~data.bottom & before.answered])
    change = np.sort(np.concatenate(changes))
    own_error = mean_or_none(np.concatenate(errors)) or 0.0
    if not exact:
        change = change[: -math.ceil(_SENSITIVE_ROWS * len(change))]
    allowed = (_ROUNDING if exact else _OTHER_ROUNDING) + _SHARE_OF_ERROR * own_error
    return (mean_or_none(change) or 0.0) <= allowed


def cure(spec: MethodSpec) -> str:
    """Return advice on how to change the method so that its model can be stored."""
    if spec.learned:
        return "keep each counter or random value that it uses in a buffer (register_buffer)"
    return "draw from its random_state argument, and return all that it learns from arrays()"
