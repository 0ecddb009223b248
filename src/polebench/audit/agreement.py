"""Whether a result was repeated, where other code or another machine rules out equal bits."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Plan
from polebench.schema.record import InvalidPolicy
from polebench.scoring.metrics import claim_score

LEAST_SEEDS = 3
FALSE_ALARMS = 0.01
"""The chance that an honest study fails, were retraining as variable as a change of seed."""
_CLOSE_VALUE = 0.01
_CLOSE_SHARE = 0.99
_CLOSE_SCORE = 0.02
_NEGLIGIBLE = 1e-20


def same_answers(
    plan: Plan, data: Dataset, policy: InvalidPolicy, old: Prediction, new: Prediction
) -> bool:
    """Nearly all rows agree, and so does the score, which a few rows can rule."""
    slack = _CLOSE_VALUE / 10 * (policy.relative_scale or 1.0)
    close = np.isclose(old.value, new.value, _CLOSE_VALUE, slack, equal_nan=True).all(axis=1)
    before, now = (_log(claim_score(plan, data, each, policy)) for each in (old, new))
    rows_agree = (close & (old.valid == new.valid)).mean() >= _CLOSE_SHARE
    return bool(rows_agree) and abs(now - before) <= _CLOSE_SCORE


def within_spread(
    old: float | None, new: float | None, over_seeds: Sequence[float | None], cells: int
) -> bool:
    """Whether two scores differ by no more than two seeds' may, in a study of so many cells."""
    from scipy.special import stdtrit  # Late, to keep the command quick to start.

    quantile = stdtrit(len(over_seeds) - 1, 1 - FALSE_ALARMS / (2 * cells))
    spread = math.sqrt(2) * statistics.stdev(map(_log, over_seeds))
    return abs(_log(new) - _log(old)) <= quantile * spread + _CLOSE_SCORE


def _log(score: float | None) -> float:
    return math.log(max(score or 0.0, _NEGLIGIBLE))
