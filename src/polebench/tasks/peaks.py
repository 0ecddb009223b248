"""Resonances: finding them in a measured sweep, and scoring how well a model keeps them."""

import math
from dataclasses import dataclass

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.scoring.metrics import mean_or_none

PEAK_SHARE = 0.1
"""The peak is this share of the rows: those nearest to a resonance."""
_PROMINENCE = 0.2
"""A resonance stands out by this share of the range of the magnitude."""
_NOISE_DEVIATIONS = 12
"""It also stands out by this many standard deviations of the noise, whose own peaks do not."""
_NORMAL_MEDIAN = 0.6745
"""The median of |x| for a standard normal x."""


@dataclass(frozen=True)
class Resonances:
    """What a sweep's magnitude shows, as indices of its points."""

    points: np.ndarray
    """The peaks or dips that stand out from both the rest of the sweep and its noise."""
    extreme: int
    """The highest point, or the lowest where resonances would be dips."""
    only_noise: bool
    """Whether there are peaks, but none that stands out from the noise."""


def find_resonances(magnitude: np.ndarray, reflection: bool) -> Resonances:
    from scipy.signal import find_peaks  # slow to import, and `verify` does not need it

    # A resonator absorbs, so reflection dips. Transmission dips too if it is mostly high: a notch.
    dips = reflection or np.median(magnitude) > (magnitude.min() + magnitude.max()) / 2
    height = -magnitude if dips else magnitude
    peaks, measures = find_peaks(height, prominence=_PROMINENCE * np.ptp(height))
    clear = peaks[measures["prominences"] > _NOISE_DEVIATIONS * _noise(magnitude)]
    return Resonances(clear, int(height.argmax()), only_noise=len(peaks) > 0 and not len(clear))


def _noise(values: np.ndarray) -> float:
    """Estimate the standard deviation of point-to-point noise.

    Fourth differences remove a smooth curve and multiply the variance of white noise by 70. Their
    median ignores the few that lie on a sharp peak, unless the sweep is too short to have others.
    """
    if len(values) < 30:
        return 0.0
    return float(np.median(np.abs(np.diff(values, 4)))) / _NORMAL_MEDIAN / math.sqrt(70)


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
