"""Whether a result was repeated, where other code or another machine rules out equal bits.

Rounding differences grow in training, so honest scores differ by a noise of their own. A row's
stored scores are compared with its retrained ones in three ways, which share one false-alarm rate.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Plan
from polebench.schema.record import Cell, InvalidPolicy
from polebench.scoring.metrics import claim_score
from polebench.scoring.statistics import Variance, seed_variance

LEAST_SEEDS = 3
FALSE_ALARMS = 0.01
"""The chance that an honest folder fails."""
CLOSE_SCORE = 0.02
"""Scores whose logarithms differ by no more than this always agree."""
_TESTS = 3
_CLOSE_VALUE = 0.01
_CLOSE_SHARE = 0.99
_NEGLIGIBLE = 1e-20
_MEDIAN_SPREAD = math.sqrt(math.pi / 2)
"""How much more a median varies than a mean."""
_ODD_ONE_OUT = 4 / 27
"""The most that p(1 − p)² can be: the chance that only the first of three like runs diverges."""


@dataclass(frozen=True)
class Shift:
    """How far a row's stored scores lie from its retrained ones, in logarithms."""

    size: float
    limit: float
    """The largest size that passes."""

    @property
    def is_too_large(self) -> bool:
        return abs(self.size) > self.limit


def level(rows: int) -> float:
    """Return the false-alarm rate of one test, in a folder where so many rows are tested."""
    return FALSE_ALARMS / (_TESTS * rows)


def log_gap(score: float | None, other: float | None) -> float:
    return math.log(max(score or 0.0, _NEGLIGIBLE)) - math.log(max(other or 0.0, _NEGLIGIBLE))


def shifts(gaps: Sequence[float], noise: Sequence[float], alpha: float) -> list[Shift]:
    """Test the gaps between stored and retrained scores, one for each seed.

    The first test is the paired t-test. A forgery that helps some seeds more than others hides in
    its own spread there. So the second judges the median gap by `noise`, if there is any: the gaps
    between two retrainings that differ by rounding alone.
    """
    found = [Shift(statistics.fmean(gaps), seed_variance(gaps).reach(alpha) + CLOSE_SCORE)]
    if noise:
        variance = Variance(float(np.square(noise).mean()) / len(gaps), len(noise))
        limit = _MEDIAN_SPREAD * variance.reach(alpha) + CLOSE_SCORE
        found.append(Shift(statistics.median(gaps), limit))
    return found


def chance_of_statuses(cells: Sequence[tuple[Cell, Cell, Cell]]) -> float:
    """Bound the chance that honest stored cells differ so often in status from both retrainings.

    Each entry holds one seed's stored cell and its two retrained ones.
    """
    chances: dict[str, list[float]] = {"ok": [], "diverged": []}
    for stored, *again in cells:
        if all(cell.status != stored.status for cell in again):
            trials = [trial for cell in again if cell.search for trial in cell.search.trials]
            # A cell diverges only if every trial does, and each one that never does counts.
            odd_trials = 1 if any(trial.diverged for trial in trials) else len(trials) // 2
            chances[stored.status].append(_ODD_ONE_OUT**odd_trials)
    return min(math.comb(len(cells), len(each)) * math.prod(each) for each in chances.values())


def same_answers(
    plan: Plan, data: Dataset, policy: InvalidPolicy, old: Prediction, new: Prediction
) -> bool:
    """Tell whether nearly all rows agree, and the score too, which a few rows can rule."""
    slack = _CLOSE_VALUE / 10 * (policy.relative_scale or 1.0)
    close = np.isclose(old.value, new.value, _CLOSE_VALUE, slack, equal_nan=True).all(axis=1)
    gap = log_gap(*(claim_score(plan, data, each, policy) for each in (old, new)))
    rows_agree = (close & (old.valid == new.valid)).mean() >= _CLOSE_SHARE
    return bool(rows_agree) and abs(gap) <= CLOSE_SCORE
