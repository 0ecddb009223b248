"""Second-order resonators: sharp, finite peaks in a complex response."""

import numpy as np
from pydantic import JsonValue

from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Features
from polebench.scoring.errors import mean_or_none
from polebench.tasks.base import Task
from polebench.tasks.builtin.peaks import PEAK_KEPT, as_complex, is_kept, peak_metrics, phase_errors

RATIOS = (0.5, 1.5)
QUALITIES = (5.0, 500.0)
NEAR_SHARE = 0.3
"""The share of samples that are drawn within about a linewidth of resonance.

An even sweep would have few samples that near.
"""
HIGH_Q = 30.0
SWEEP_POINTS = 40
_NOTE = f"The response has a sharp peak (gain up to {QUALITIES[1]:g}), not a true pole."


class ResonatorTask(Task):
    """A sharp peak: the response H = 1/(1 − r² + j·r/Q), from r = f/f₀ and log₁₀ Q.

    The distance to the pole is the modulus of the denominator. It is about 1/Q at resonance and
    never 0, because the poles lie off the frequency axis.
    """

    name = kind = "resonator"
    distance_name = "|1 − r² + j·r/Q|"
    distance_from_targets = True
    edges = (0.01, 0.03, 0.1, 0.3)
    notes = (_NOTE,)
    metrics = staticmethod(peak_metrics)

    def column_names(self) -> tuple[list[str], list[str]]:
        return ["ratio", "log10_q"], ["real", "imag"]

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        log_quality = _log_qualities(count, rng)
        ratio, denominator = _measure(10**log_quality, rng)
        inputs = np.column_stack([ratio, log_quality])
        return Dataset(inputs, _parts(1 / denominator), np.abs(denominator))


class HighQTask(Task):
    """Sharper peaks than were trained on: the resonator, trained on Q ≤ 30 and tested to 500.

    The rows of one resonator form a group. With the option `prior`, the targets are 1/H, which is a
    polynomial in r. Every network then sees only Q, and emits that polynomial's coefficients.
    """

    name = kind = "high-q"
    distance_name = "1/Q"
    edges = (0.005, 0.01, 1 / HIGH_Q, 0.1)
    default_split = "near"
    notes: tuple[str, ...] = (_NOTE,)
    options = ("prior",)

    def __init__(self, prior: bool = False) -> None:
        self.prior = prior
        if prior:
            self.notes = ("The targets and their errors are those of 1/H; peak metrics are of H.",)

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        resonator = np.arange(count) // SWEEP_POINTS
        log_quality = _log_qualities(resonator[-1] + 1, rng)[resonator]
        ratio, denominator = _measure(10**log_quality, rng)
        inputs, targets = [ratio, log_quality], 1 / denominator
        if self.prior:
            inputs, targets = [*inputs, np.ones(count), ratio**2], denominator
        return Dataset(np.column_stack(inputs), _parts(targets), 10**-log_quality, group=resonator)

    def features(self, inputs: int, structured: bool) -> Features:
        if self.prior and structured:
            return Features(plain=[1], drive=[2, 0, 3])
        return super().features(inputs, structured)

    def details(self) -> dict[str, JsonValue]:
        powers = ["one", "ratio_squared"] if self.prior else []
        return {"inputs": ["ratio", "log10_q", *powers], "targets": ["real", "imag"]}

    def metrics(self, data: Dataset, prediction: Prediction) -> dict[str, float | None]:
        """Score the resonators above Q = 30 by their predicted peak height and their phase error.

        The phase error is taken over the band around the peak.
        """
        assert data.group is not None
        rows = data.distance <= 1 / HIGH_Q
        answered = prediction.answered[rows]
        true, given = as_complex(data.targets[rows])[:, 0], as_complex(prediction.value[rows])[:, 0]
        with np.errstate(all="ignore"):
            true, given = (1 / true, 1 / given) if self.prior else (true, given)
        given = np.where(answered & np.isfinite(given), given, 0)
        sweeps = [data.group[rows] == each for each in np.unique(data.group[rows])]
        heights = np.array([np.abs(given[s]).max() / np.abs(true[s]).max() for s in sweeps])
        in_band = np.abs(true.imag) >= np.abs(true.real)
        return {
            "peak_yield": mean_or_none(is_kept(heights)),
            "peak_yield_one_sided": mean_or_none(heights >= PEAK_KEPT),
            "phase_error_deg": mean_or_none(phase_errors(given, true)[in_band]),
        }


def _log_qualities(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(np.log10(QUALITIES[0]), np.log10(QUALITIES[1]), count)


def _measure(quality: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw a frequency ratio for each quality factor, and return the ratios and 1/H at each."""
    near = np.clip(rng.normal(1.0, 1 / quality), *RATIOS)
    count = len(quality)
    ratio = np.where(rng.random(count) < NEAR_SHARE, near, rng.uniform(*RATIOS, count))
    return ratio, 1 - ratio**2 + 1j * ratio / quality


def _parts(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values.real, values.imag])
