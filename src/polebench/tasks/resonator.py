"""Second-order resonators: sharp, finite peaks in a complex response."""

import numpy as np

from polebench.schema.arrays import Dataset
from polebench.tasks.base import Task
from polebench.tasks.peaks import peak_metrics

RATIOS = (0.5, 1.5)
QUALITIES = (5.0, 500.0)
NEAR_SHARE = 0.3
"""The share of samples within about a linewidth of resonance, where a sweep has few."""


class ResonatorTask(Task):
    """From r = f/f₀ and log₁₀ Q, predict the real and imaginary parts of

        H = 1 / (1 − r² + j·r/Q).

    The distance to the pole is the modulus of the denominator. It is about 1/Q at resonance and
    never 0, because the poles lie off the frequency axis.
    """

    name = kind = "resonator"
    distance_name = "|1 − r² + j·r/Q|"
    distance_from_targets = True
    edges = (0.01, 0.03, 0.1, 0.3)
    notes = (f"The response has a sharp peak (gain up to {QUALITIES[1]:g}), not a true pole.",)
    metrics = staticmethod(peak_metrics)

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        log_quality = rng.uniform(np.log10(QUALITIES[0]), np.log10(QUALITIES[1]), count)
        quality = 10**log_quality
        near = np.clip(rng.normal(1.0, 1 / quality), *RATIOS)
        ratio = np.where(rng.random(count) < NEAR_SHARE, near, rng.uniform(*RATIOS, count))
        denominator = 1 - ratio**2 + 1j * ratio / quality
        response = 1 / denominator
        return Dataset(
            np.column_stack([ratio, log_quality]),
            np.column_stack([response.real, response.imag]),
            np.abs(denominator),
        )
