"""Paths to a target out of reach and back: the classic test of oscillation.

The arm stretches to the farthest that it reaches in some direction. The target goes on in that
direction, waits and returns, and the arm folds again along another line.
"""

import numpy as np

from polebench.robots.arm import ROWS, Arm
from polebench.robots.arrays import Arrays, Floats, norm, unit
from polebench.robots.courses import DX_LIMIT, PATHS, STEPS
from polebench.robots.tracking import pose_gap, tip_poses

OVERSHOOT = 0.2
"""How far out of reach the target goes, in scaled lengths."""

# The steps at which the target leaves the workspace, stops, turns round, and is in reach again.
_LEAVES, _STOPS, _TURNS, _RETURNS = 25, 35, 55, 65
_FOLD = 0.7
"""How far the two ends of a path are from its stretched pose, in joint space."""
_CANDIDATES = 128
_ASCENT_STEPS = 100


def paths_beyond_reach(arm: Arm, survey: Floats, rng: np.random.Generator) -> Arrays:
    """The family `beyond`, or nothing if the arm does not allow it. `survey` is uniform poses."""
    controlled = np.isin(ROWS[:3], arm.rows)
    if not controlled.any():
        return {}
    directions = unit(rng.normal(size=(_CANDIDATES, 3)) * controlled)
    surveyed = arm.pose(survey)[0] @ directions.T
    stretched = _stretch(arm, survey[surveyed.argmax(axis=0)], directions)
    extents = arm.pose(stretched)[0] @ directions.T
    # An ascent can end on a lesser peak, past which the target might still be in reach.
    farthest = extents.diagonal() + OVERSHOOT / 10 > extents.max(axis=0)

    steps = np.arange(STEPS + 1)
    shares = [np.interp(steps, knots, [0, 1]) for knots in ([0, _LEAVES], [_RETURNS, STEPS])]
    start, end = _folded(arm, stretched, rng), _folded(arm, stretched, rng)
    joints = start[:, None] + shares[0][:, None] * (stretched - start)[:, None]
    joints += shares[1][:, None] * (end - stretched)[:, None]
    outside = np.interp(steps, [_LEAVES, _STOPS, _TURNS, _RETURNS], [0, OVERSHOOT, OVERSHOOT, 0])

    position, rotation = tip_poses(arm, joints)
    gaps = pose_gap(arm, (position[:, 1:], rotation[:, 1:]), (position[:, :-1], rotation[:, :-1]))
    usable = np.flatnonzero(farthest & (norm(gaps).max(axis=1) < DX_LIMIT))
    # Stretched against a joint limit, an arm need not be singular; such paths come last.
    at_limit = (~arm.endless & ((stretched == arm.lower) | (stretched == arm.upper))).any(axis=1)
    chosen = usable[np.argsort(at_limit[usable], kind="stable")][:PATHS]
    if len(chosen) < PATHS:
        return {}
    return {
        "beyond.joints": joints[chosen],
        "beyond.offset": outside[:, None] * directions[chosen, None],
        "beyond.scored": steps[1:] > _RETURNS,
    }


def _stretch(arm: Arm, q: Floats, directions: Floats) -> Floats:
    """Climb from each pose to where the tip is farthest along its direction."""
    tip = arm.with_rows(ROWS[:3])
    for _ in range(_ASCENT_STEPS):
        jacobian = tip.jacobian(q)
        # The sum of the levers bounds the curvature, so this step does not overshoot.
        levers = norm(jacobian.mT).sum(axis=1, keepdims=True)
        q = arm.confine(q + np.einsum("ni,nij->nj", directions, jacobian) / levers)
    return q


def _folded(arm: Arm, stretched: Floats, rng: np.random.Generator) -> Floats:
    """Poses in a random direction from the stretched ones. A joint at its limit turns back."""
    move = _FOLD * unit(rng.normal(size=stretched.shape))
    move *= np.minimum(1, (arm.upper - arm.lower) / np.pi)
    return stretched + np.where(arm.within_limits(stretched + move), move, -move)
