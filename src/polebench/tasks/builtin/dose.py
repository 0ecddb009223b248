"""Dose-response assays: an answer that exists only inside the tested range."""

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.scoring.errors import mean_or_none
from polebench.tasks.base import Task

LOG_RANGE = 2.0
"""Doses reach this many decades either side of 1 µM."""
LOG_DOSES = np.linspace(-LOG_RANGE, LOG_RANGE, 9)
LOG_OVERHANG = 0.75
"""True IC50s reach this many decades past each end of the range."""
SLOPES = (0.7, 2.0)
NOISE = 0.03


class DoseTask(Task):
    """Censored answers: log₁₀(IC50/µM), from noisy responses 1/(1 + (dose/IC50)ⁿ) at nine doses.

    An IC50 outside the tested range is censored: its truth is ⊥, with a direction that says whether
    it lies above or below the range. The task's key metric is `false_finite_rate`, the share of
    censored rows that a method answers with a number.

    The target is a logarithm because potencies are compared as ratios; in µM, the top decade would
    dominate the MSE. The target is bounded up to the edge of the range, so this task has ⊥ but no
    true poles. The MSE is therefore meaningful, and the denominator need not change sign.
    """

    name = kind = "dose"
    distance_name = "decades inside the tested range"
    distance_from_targets = True
    edges = (0.05, 0.15, 0.4, 1.0)
    notes = (
        "An IC50 outside the tested range is ⊥ and lies in B0; false_finite_rate is the share of "
        "those answered with a number.",
    )

    def column_names(self) -> tuple[list[str], list[str]]:
        return [f"response{number}" for number in range(1, len(LOG_DOSES) + 1)], ["log10_ic50"]

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        log_ic50 = rng.uniform(-1, 1, count) * (LOG_RANGE + LOG_OVERHANG)
        slope = rng.uniform(*SLOPES, (count, 1))
        response = 1 / (1 + 10 ** (slope * (LOG_DOSES - log_ic50[:, None])))
        inside = LOG_RANGE - np.abs(log_ic50)
        censored = inside < 0
        return Dataset(
            response + rng.normal(0, NOISE, response.shape),
            log_ic50,
            np.maximum(inside, 0),
            bottom=censored,
            direction=np.where(censored, np.sign(log_ic50), 0),
            signed=censored,
        )

    def metrics(self, data: Dataset, prediction: Prediction) -> dict[str, float | None]:
        """Return `right_direction_rate`, the share of censored rows placed on the correct side.

        The side is above or below the tested range. A refused row is judged by the sign that its
        answer would have had.
        """
        leaning = prediction.value if prediction.leaning is None else prediction.leaning
        is_right = (leaning * data.direction > 0)[:, 0]
        if prediction.leaning is None:
            is_right &= prediction.answered
        return {"right_direction_rate": mean_or_none(is_right[data.signed])}
