"""Resonances: finding them in a measured sweep, and scoring how well a model keeps them."""

import math
from dataclasses import dataclass

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.scoring.errors import mean_or_none

PEAK_SHARE = 0.1
"""The share of the rows, those nearest to a resonance, that count as the peak."""
PEAK_KEPT = 0.9
"""A peak counts as kept if its true and predicted heights agree to at least this ratio.

The ratio is the lower height divided by the higher.
"""
_PROMINENCE = 0.2
"""The least prominence of a resonance, as a share of the range of the magnitude."""
_NOISE_DEVIATIONS = 12
"""The least prominence of a resonance, in standard deviations of the noise."""
_NORMAL_MEDIAN = 0.6745
"""The median of |x| for a standard normal x."""


@dataclass(frozen=True)
class Resonances:
    """The resonances found in a sweep's magnitude, as indices of the sweep's points."""

    points: np.ndarray
    """The peaks or dips that stand out from both the rest of the sweep and its noise."""
    extreme: int
    """The highest point of the sweep, or the lowest if its resonances would be dips."""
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
    median is not affected by the few differences that lie on a sharp peak. A very short sweep has
    too few other differences, so its noise is taken to be 0.
    """
    if len(values) < 30:
        return 0.0
    return float(np.median(np.abs(np.diff(values, 4)))) / _NORMAL_MEDIAN / math.sqrt(70)


def peak_metrics(data: Dataset, prediction: Prediction) -> dict[str, float | None]:
    """Score the rows of the peak. Each pair of target columns is a real and an imaginary part.

    `peak_retention` is the mean of min(|ŷ|, |y|) / max(|ŷ|, |y|). A perfect answer scores 1, half
    or twice the true magnitude scores 0.5, and an invalid answer scores 0. `peak_yield` is the
    share of the rows that score at least `PEAK_KEPT`.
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
    """Return the angles between answers and truths, in degrees.

    An answer of zero has no phase, so it scores 90, as a random guess does on average.
    """
    turn = np.angle(given, deg=True) - np.angle(true, deg=True)
    return np.where(given == 0, 90.0, np.abs((turn + 180) % 360 - 180))
