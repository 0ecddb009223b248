"""The Lennard-Jones potential: a pole of order twelve, far outside the usual training range."""

import numpy as np
from pydantic import JsonValue

from polebench.schema.arrays import Dataset, Prediction
from polebench.scoring.errors import mean_or_none
from polebench.tasks.base import Task

SEPARATIONS = (0.2, 3.0)
CORE = 0.8
"""Atoms are seldom nearer than this, so real training data ends here."""


class LennardJonesTask(Task):
    """A pole of order twelve: the energy 4(r⁻¹² − r⁻⁶) of two atoms, r in units of σ.

    With the `prior`, every method gets 1/r as its input, in which the energy is a polynomial.
    """

    name = kind = "lennard-jones"
    distance_name = "r/σ"
    distance_from_targets = True
    edges = (0.4, 0.6, CORE, 1.5)
    true_poles = True
    options = ("prior",)

    def __init__(self, prior: bool = False) -> None:
        self.prior = prior

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        r = rng.uniform(*SEPARATIONS, count)
        return Dataset(1 / r if self.prior else r, 4 * (r**-12 - r**-6), r)

    def details(self) -> dict[str, JsonValue]:
        return {"inputs": ["inverse_r" if self.prior else "r"], "targets": ["energy"]}

    def metrics(self, data: Dataset, prediction: Prediction) -> dict[str, float | None]:
        """Return `core_log_mse`, the mean squared error in decades of energy for r ≤ 0.8σ.

        An invalid answer is treated as an energy of 0.
        """
        given = np.where(prediction.answered[:, None], prediction.value, 0.0)
        miss = _decades(given) - _decades(data.targets)
        return {"core_log_mse": mean_or_none(np.square(miss[data.distance <= CORE]))}


def _decades(energy: np.ndarray) -> np.ndarray:
    return np.sign(energy) * np.log10(1 + np.abs(energy))
