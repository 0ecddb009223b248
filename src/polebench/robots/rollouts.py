"""Closed-loop rollouts through the true forward kinematics.

Trajectories are stored like paths, as a flat dict of arrays keyed `"<family>.<field>"`.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Arrays, Floats, Mask, norm
from polebench.robots.courses import DX_LIMIT, PATHS, STEPS, Course, Stored, course, families
from polebench.robots.paths import BEND, FAMILIES, GRAZING_RANGE, SWEEP
from polebench.robots.tracking import Pose, pose_gap, tip_poses

Answer = Callable[[Floats], tuple[Floats, Mask, Mask | None]]
"""From inputs [q, dx] to the joint step, whether it is not ⊥, and the gap mask if there is one."""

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
"""Part of a study's identity: with any other entry, no command would find its old run folder."""


class Refusal(IntEnum):
    """Why a step was not taken."""

    NONE = 0
    BOTTOM = 1
    NONFINITE = 2
    """The answer held a NaN or an infinity."""


def follow(arm: Arm, paths: Stored, answer: Answer) -> Arrays:
    """Track every path from its first pose. An invalid or non-finite answer holds the arm still.

    Per family: `joints` (paths, steps + 1, n); and, (paths, steps) each, `step_norm` (before any
    limit; 0 where invalid), `valid`, `refusal` (a `Refusal`), `limited` (a joint limit cut the
    step short), and `gap` if the method has a gap band.
    """
    by_length: dict[int, dict[str, Course]] = defaultdict(dict)
    for family in families(paths):
        found = course(arm, paths, family)
        by_length[len(found.scored)][family] = found
    trajectories = {}
    for courses in by_length.values():
        ends = np.cumsum([len(each.start) for each in courses.values()])
        for field, values in _follow_together(arm, list(courses.values()), answer).items():
            for family, part in zip(courses, np.split(values, ends[:-1]), strict=True):
                trajectories[f"{family}.{field}"] = part
    return trajectories


def asked_inputs(arm: Arm, paths: Stored, trajectories: Stored, family: str) -> Floats:
    """The inputs [q, dx] that the method was given along a family, (paths, steps, n + m)."""
    q = trajectories[f"{family}.joints"][:, :-1]
    return _inputs(arm, q, course(arm, paths, family).waypoints)


def _follow_together(arm: Arm, courses: Sequence[Course], answer: Answer) -> Arrays:
    """Follow paths of one length as one batch, since a step costs little more for more rows."""
    q = np.concatenate([each.start for each in courses])
    positions = np.concatenate([each.position for each in courses]).swapaxes(0, 1)
    rotations = np.concatenate([each.rotation for each in courses]).swapaxes(0, 1)
    log: dict[str, list[Any]] = defaultdict(list, joints=[q])
    for waypoint in zip(positions, rotations, strict=True):
        dq, offered, gap = answer(_inputs(arm, q, waypoint))
        # Unlike a sum of squares, hypot does not overflow on a huge but finite answer.
        length = np.hypot.reduce(np.abs(dq), axis=1, dtype=float)
        refusal = np.full(len(q), Refusal.NONE, np.uint8)
        refusal[~np.isfinite(length)] = Refusal.NONFINITE
        refusal[np.logical_not(offered)] = Refusal.BOTTOM
        valid = refusal == Refusal.NONE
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
    dx = pose_gap(arm, waypoints, tip_poses(arm, q))
    return np.concatenate([q, _shorten(dx, norm(dx), DX_LIMIT)], axis=-1)


def _shorten(vectors: Floats, lengths: Floats, limit: float) -> Floats:
    return vectors * (limit / np.maximum(lengths, limit))[..., None]
