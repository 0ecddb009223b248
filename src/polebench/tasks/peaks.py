"""The domain metric of resonant responses."""

import math

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.scoring.metrics import mean_or_none

PEAK_SHARE = 0.1
"""The peak is this share of the rows: those nearest to a resonance."""


def peak_metrics(data: Dataset, prediction: Prediction) -> dict[str, float | None]:
    """`peak_retention`: the mean of min(|ŷ|, |y|) / max(|ŷ|, |y|) over the peak.

    Columns pair up as real and imaginary parts. A perfect answer keeps 1, half or twice the true
    magnitude keeps 0.5, and an invalid answer keeps 0.
    """
    rows = np.argsort(data.distance, kind="stable")[: math.ceil(PEAK_SHARE * len(data))]
    answered = prediction.answered[rows, None]
    true = _magnitudes(data.targets[rows])
    given = _magnitudes(np.where(answered, prediction.value[rows], 0.0))
    larger = np.maximum(true, given)
    kept = np.divide(np.minimum(true, given), larger, out=np.ones_like(true), where=larger > 0)
    return {"peak_retention": mean_or_none(kept * answered)}


def _magnitudes(parts: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.hypot(parts[:, 0::2], parts[:, 1::2], dtype=np.float64)
