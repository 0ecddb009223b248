"""Resonances: finding them in a measured sweep, and scoring how well a model keeps them."""

import math
from dataclasses import dataclass

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.scoring.errors import mean_or_none

PEAK_SHARE = 0.1
"""The peak is this share of the rows: those nearest to a resonance."""
PEAK_KEPT = 0.9
"""A peak is kept if the lower of its true and its answered height is this share of the higher."""
_PROMINENCE = 0.2
"""A resonance stands out by this share of the range of the magnitude."""
_NOISE_DEVIATIONS = 12
"""It must also stand out by this many standard deviations of the noise."""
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
    """Score the rows of the peak. Columns pair up as real and imaginary parts.

    `peak_retention` is the mean of min(|ŷ|, |y|) / max(|ŷ|, |y|): a perfect answer keeps 1, half
    or twice the true magnitude keeps 0.5, and an invalid answer keeps 0. `peak_yield` is the share
    of the rows that keep `PEAK_KEPT`.
    """
    rows = np.argsort(data.distance, kind="stable")[: math.ceil(PEAK_SHARE * len(data))]
    answered = prediction.answered[rows, None]
    true = as_complex(data.targets[rows])
    given = as_complex(np.where(answered, prediction.value[rows], 0.0))
    with np.errstate(over="ignore"):
        smaller, larger = np.sort([np.abs(true), np.abs(given)], axis=0)
    kept = np.divide(smaller, larger, out=np.ones_like(larger), where=larger > 0) * answered
    return {
        "peak_retention": mean_or_none(kept),
        "peak_yield": mean_or_none(is_kept(kept)),
        "phase_error_deg": mean_or_none(phase_errors(given, true)),
    }


def as_complex(parts: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(parts, np.float64).view(np.complex128)


def is_kept(height_ratio: np.ndarray) -> np.ndarray:
    """Tell which peaks are neither clipped nor overshot."""
    return (height_ratio >= PEAK_KEPT) & (height_ratio <= 1 / PEAK_KEPT)


def phase_errors(given: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Return the angles between answers and truths, in degrees. Zero scores 90, as a guess does."""
    turn = np.angle(given, deg=True) - np.angle(true, deg=True)
    return np.where(given == 0, 90.0, np.abs((turn + 180) % 360 - 180))
