"""Closed-loop rollouts through the true forward kinematics, and their metrics.

Paths and trajectories are flat dicts of arrays keyed `"<family>.<field>"`, ready to be stored.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats, Mask, norm
from polebench.robots.paths import BEND, DX_LIMIT, FAMILIES, GRAZING_RANGE, PATHS, STEPS, SWEEP
from polebench.robots.steps import distance
from polebench.robots.tracking import pose_gap, rotation_rows, tip_poses

Arrays = Mapping[str, NDArray[Any]]
Answer = Callable[[Floats], tuple[Floats, Mask, Mask | None]]
"""From inputs [q, dx] to the joint step, whether it is valid, and the gap mask if there is one."""

STEP_LIMIT = 0.5
"""A joint step of greater norm is shortened to this before the arm moves."""

SETTINGS: dict[str, Any] = {
    "families": list(FAMILIES),
    "paths": PATHS,
    "steps": STEPS,
    "dx_limit": DX_LIMIT,
    "step_limit": STEP_LIMIT,
    "sweep": SWEEP,
    "bend": BEND,
    "grazing_range": list(GRAZING_RANGE),
}


def follow(arm: Arm, paths: Arrays, answer: Answer) -> dict[str, NDArray[Any]]:
    """Track every path from its first pose. An invalid or non-finite answer holds the arm still.

    Per family: `joints` (paths, steps + 1, n); and, (paths, steps) each, `step_norm` (before any
    limit; 0 where invalid), `valid`, and `gap` if the method has a gap band.
    """
    if not (families := _families(paths)):
        return {}
    curves = np.concatenate([paths[f"{family}.joints"] for family in families])
    positions, rotations = tip_poses(arm, curves.swapaxes(0, 1))
    q = arm.confine(curves[:, 0])
    log: dict[str, list[NDArray[Any]]] = {"joints": [q], "step_norm": [], "valid": [], "gap": []}
    for waypoint in zip(positions[1:], rotations[1:], strict=True):
        dx = pose_gap(arm, waypoint, arm.pose(q))
        dq, valid, gap = answer(np.hstack([q, _shorten(dx, norm(dx), DX_LIMIT)]))
        # Unlike a sum of squares, hypot does not overflow on a huge but finite answer.
        length = np.hypot.reduce(np.abs(dq), axis=1, dtype=float)
        valid = np.logical_and(valid, np.isfinite(length))
        dq, length = np.where(valid[:, None], dq, 0.0), np.where(valid, length, 0.0)
        q = arm.confine(q + _shorten(dq, length, STEP_LIMIT))
        log["joints"].append(q)
        log["step_norm"].append(length)
        log["valid"].append(valid)
        if gap is not None:
            log["gap"].append(np.array(gap, dtype=bool))
    return {
        f"{family}.{field}": part
        for field, values in log.items()
        if values
        for family, part in zip(
            families, np.split(np.stack(values, axis=1), len(families)), strict=True
        )
    }


def score_rollouts(
    arm: Arm, paths: Arrays, trajectories: Arrays, edges: Sequence[float]
) -> dict[str, dict[str, float | None]]:
    """Each family's metrics, from the stored joint values. `edges` are inner, inclusive, upper."""
    return {family: _score(arm, paths, trajectories, family, edges) for family in _families(paths)}


def trace(
    arm: Arm, paths: Arrays, trajectories: Arrays, family: str, index: int
) -> tuple[Floats, Floats, Floats]:
    """One path after each step: the wanted and the reached tip (S, 2), and the step's norm (S,).

    The view is along the task axis in which the wanted tip moves least: a planar arm's normal.
    """
    wanted, reached = (
        arm.pose(source[f"{family}.joints"][index, 1:])[0] for source in (paths, trajectories)
    )
    shown = np.sort(np.ptp(wanted, axis=0).argsort()[1:])
    return wanted[:, shown], reached[:, shown], trajectories[f"{family}.step_norm"][index]


def _score(
    arm: Arm, paths: Arrays, trajectories: Arrays, family: str, edges: Sequence[float]
) -> dict[str, float | None]:
    joints, valid = trajectories[f"{family}.joints"], trajectories[f"{family}.valid"]
    wanted = tip_poses(arm, paths[f"{family}.joints"][:, 1:])
    error = pose_gap(arm, wanted, tip_poses(arm, joints[:, 1:]))
    rotation = np.array(rotation_rows(arm))
    gap = trajectories.get(f"{family}.gap")
    steps = trajectories[f"{family}.step_norm"][valid]
    # A step belongs to the bucket of the pose that the method was asked about.
    asked = joints[:, :-1].reshape(-1, joints.shape[2])
    buckets = np.searchsorted(edges, distance(arm.jacobian(asked)))
    counts = np.bincount(buckets, minlength=len(edges) + 1)
    return {
        **{
            f"tracking_error_{part}": float(norm(error[..., rows]).mean()) if rows.any() else None
            for part, rows in (("position", ~rotation), ("rotation", rotation))
        },
        "failure_rate": float((~valid).mean()),
        "gap_rate": None if gap is None else float(gap.mean()),
        **{
            f"joint_step_{name}": float(np.percentile(steps, rank)) if len(steps) else None
            for name, rank in (("max", 100), ("p95", 95), ("p99", 99))
        },
        **{f"steps_in_B{bucket}": int(count) for bucket, count in enumerate(counts)},
    }


def _families(paths: Arrays) -> list[str]:
    return [family for family in FAMILIES if f"{family}.joints" in paths]


def _shorten(vectors: Floats, lengths: Floats, limit: float) -> Floats:
    return vectors * (limit / np.maximum(lengths, limit))[:, None]
