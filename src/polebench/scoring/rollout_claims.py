"""Scoring a claim that is about rollouts, and not about the test rows."""

import math

from polebench.robots import Arm, Rollout
from polebench.schema.arrays import Arrays
from polebench.schema.plan import RolloutClaim
from polebench.scoring.metrics import COUNT, METRICS, SHARE

PROGRESS = "tracking_error_relative"
"""The metric on which a better method must also beat an arm that holds still.

This is required because holding still scores well on many other metrics.
"""
MOST_PROGRESS_ERROR = 0.5
"""The largest `PROGRESS` error of a better method, as a share of the error of holding still.

An arm that barely moves has a share of nearly 1.
"""

_FLOORS = {SHARE: 0.01, COUNT: 1.0}
"""Offsets that are added to rates and counts before a ratio is taken, since they are often 0.

Each offset amounts to one step of a path.
"""


def as_error(metric: str, value: float | None) -> float | None:
    """Return a rollout metric as a positive number for which lower is better."""
    entry = METRICS[metric]
    if value is None or not math.isfinite(value):
        return None
    return (1 - value if entry.better == "higher" else value) + _FLOORS.get(entry.unit, 0.0)


def family_error(claim: RolloutClaim, arm: Arm, paths: Arrays, steps: Arrays) -> float | None:
    """Return the claim's metric over all paths of its family. `steps` are the trajectories."""
    return as_error(
        claim.metric, METRICS[claim.metric].on(Rollout(arm, paths, steps, claim.family))
    )


def path_errors(claim: RolloutClaim, arm: Arm, paths: Arrays, steps: Arrays) -> list[float | None]:
    """Return the claim's metric on each path of its family."""

    def one(arrays: Arrays, path: int) -> Arrays:
        # An array with one axis is shared by all paths.
        return {k: each[path : path + 1] if each.ndim > 1 else each for k, each in arrays.items()}

    count = len(paths.get(f"{claim.family}.joints", ()))
    return [family_error(claim, arm, one(paths, path), one(steps, path)) for path in range(count)]
