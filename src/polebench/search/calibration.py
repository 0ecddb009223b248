"""Calibrating a refusal on validation rows, the same way for every method."""

import math

import numpy as np

from polebench.schema.study import Refusal


def calibrate(refusal: Refusal, confidence: np.ndarray, bottom: np.ndarray) -> float | None:
    """The confidence below which to refuse, or None if no row can inform it.

    For a coverage it is the highest threshold that answers that share of the finite truths; for a
    false-finite rate, the lowest that answers no more than that share of the ⊥ truths.
    """
    rows = ~bottom if refusal.coverage is not None else bottom
    surest_first = np.sort(np.nan_to_num(confidence[rows].astype(np.float32)))[::-1]
    if not len(surest_first):
        return None
    if refusal.coverage is not None:
        return float(surest_first[math.ceil(refusal.coverage * len(surest_first)) - 1])
    allowed = math.floor((refusal.false_finite_rate or 0.0) * len(surest_first))
    return float(np.nextafter(surest_first[allowed], np.float32(np.inf)))
