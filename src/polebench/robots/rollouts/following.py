"""Let a method steer an arm along paths, in closed loop through the true forward kinematics.

The arm's resulting trajectories are stored like the paths, in arrays keyed `family.field`.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from time import perf_counter
from typing import Any

import numpy as np

from polebench.robots.arm import Arm, Pose
from polebench.robots.arrays import Arrays, Floats, Mask, norm
from polebench.robots.rollouts.paths import DX_LIMIT, PathBatch, Standard, Stored, families

StepFunction = Callable[[Floats], tuple[Floats, Mask, Mask | None]]
"""Maps inputs [q, dx] to the joint steps dq and two masks.

The first mask is true where the answer is not ⊥. The second, which may be None, is true where the
method flags its answer as near a pole.
"""

STEP_LIMIT = 0.5
"""A joint step whose norm exceeds this limit is shortened to the limit before the arm moves."""

TIMED_STEPS = 20
"""The number of steps per family that are repeated one at a time, to measure latency.

The rollouts themselves run in batches, so they cannot show the latency of one step.
"""


class StepOutcome(IntEnum):
    """The outcome of a step: taken, or skipped because the answer was ⊥ or was not finite."""

    TAKEN = 0
    BOTTOM = 1
    NONFINITE = 2


def follow(arm: Arm, paths: Stored, answer: StepFunction) -> Arrays:
    """Track every path from its first pose. An invalid or non-finite answer holds the arm still.

    The result holds these arrays for each family. `joints` has the shape (paths, steps + 1, n), and
    the others have the shape (paths, steps). They are `step_norm` (‖dq‖ before any limit, or 0 for
    an invalid answer), `valid`, `refusal` (a `StepOutcome`), `limited` (whether a joint limit cut
    the step short), and `gap` if the method flags answers as near a pole.
    """
    by_length: dict[int, dict[str, PathBatch]] = defaultdict(dict)
    for family in families(paths):
        found = PathBatch.read(arm, paths, family)
        by_length[len(found.scored)][family] = found
    trajectories = {}
    for batches in by_length.values():
        ends = np.cumsum([len(each.start) for each in batches.values()])
        for field, values in _follow_together(arm, list(batches.values()), answer).items():
            for family, part in zip(batches, np.split(values, ends[:-1]), strict=True):
                trajectories[f"{family}.{field}"] = part
    return trajectories


def asked_inputs(arm: Arm, paths: Stored, trajectories: Stored, family: str) -> Floats:
    """The inputs [q, dx] that the method was given along a family, (paths, steps, n + m)."""
    q = trajectories[f"{family}.joints"][:, :-1]
    return _inputs(arm, q, PathBatch.read(arm, paths, family).waypoints)


def _follow_together(arm: Arm, batches: Sequence[PathBatch], answer: StepFunction) -> Arrays:
    """Follow paths of equal length in one batch, which costs little more than a single path."""
    q = np.concatenate([each.start for each in batches])
    positions = np.concatenate([each.position for each in batches]).swapaxes(0, 1)
    rotations = np.concatenate([each.rotation for each in batches]).swapaxes(0, 1)
    log: dict[str, list[Any]] = defaultdict(list, joints=[q])
    for waypoint in zip(positions, rotations, strict=True):
        dq, offered, gap = answer(_inputs(arm, q, waypoint))
        # Unlike a sum of squares, hypot does not overflow on a huge but finite answer.
        length = np.hypot.reduce(np.abs(dq), axis=1, dtype=float)
        refusal = np.full(len(q), StepOutcome.TAKEN, np.uint8)
        refusal[~np.isfinite(length)] = StepOutcome.NONFINITE
        refusal[np.logical_not(offered)] = StepOutcome.BOTTOM
        valid = refusal == StepOutcome.TAKEN
        dq, length = np.where(valid[:, None], dq, 0.0), np.where(valid, length, 0.0)
        wanted = q + _shorten(dq, length, STEP_LIMIT)
        q = arm.confine(wanted)
        log["joints"].append(q)
        log["step_norm"].append(length)
        log["valid"].append(valid)
        log["refusal"].append(refusal)
        log["limited"].append(~arm.within_limits(wanted).all(axis=1))
        if gap is not None:
            log["gap"].append(np.array(gap, dtype=bool))
    return {field: np.stack(values, axis=1) for field, values in log.items()}


def _inputs(arm: Arm, q: Floats, waypoints: Pose) -> Floats:
    dx = arm.pose_error(waypoints, arm.pose(q))
    return np.concatenate([q, _shorten(dx, norm(dx), DX_LIMIT)], axis=-1)


def _shorten(vectors: Floats, lengths: Floats, limit: float) -> Floats:
    return vectors * (limit / np.maximum(lengths, limit))[..., None]


def time_steps(
    arm: Arm, paths: Stored, trajectories: Stored, answer: Callable[[Floats], object]
) -> dict[str, dict[str, float | None]]:
    """Return each family's latency, timed on inputs spread evenly over the method's rollouts."""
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
