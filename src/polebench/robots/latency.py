"""How long a method takes for one step of one arm, as a control loop would call it."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats
from polebench.robots.courses import Standard, Stored, families
from polebench.robots.rollouts import asked_inputs

TIMED_STEPS = 20
"""Per family. Rollouts run as batches, so these steps are asked again, one at a time."""


def time_steps(
    arm: Arm, paths: Stored, trajectories: Stored, answer: Callable[[Floats], object]
) -> dict[str, dict[str, float | None]]:
    """By family, the latency of steps that are spread evenly over the method's own rollouts."""
    standard = Standard.stored_in(paths)
    budget_ms = standard.latency_budget_ms if standard else None
    latencies = {}
    for family in families(paths):
        inputs = asked_inputs(arm, paths, trajectories, family)
        inputs = inputs.reshape(-1, 1, inputs.shape[2])
        chosen = np.linspace(0, len(inputs) - 1, TIMED_STEPS).round().astype(int)
        answer(inputs[0])  # To warm up.
        seconds = np.array([_seconds(answer, row) for row in inputs[chosen]])
        late = None if budget_ms is None else float((1000 * seconds > budget_ms).mean())
        latencies[family] = {
            "step_latency_p95_seconds": float(np.percentile(seconds, 95)),
            "step_latency_max_seconds": float(seconds.max()),
            "step_latency_over_budget_rate": late,
        }
    return latencies


def _seconds(answer: Callable[[Floats], object], row: Floats) -> float:
    start = perf_counter()
    answer(row)
    return perf_counter() - start
