"""Seeded paths for rollouts, in families that meet singularities in different ways.

A curve is the parabola q(s) = centre + s·sweep + s²·bend in joint space. Its family sets the
centre and the range of s. Candidates are drawn in rounds and kept only if they really do what the
family says.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Arrays, Floats, Mask, norm, unit, wide
from polebench.robots.beyond import paths_beyond_reach
from polebench.robots.courses import DX_LIMIT, PATHS, STEPS
from polebench.robots.sampling import NEAR_RANGE, log_uniform, survey
from polebench.robots.singular import DIFFERENCE, poses_at_distance, singular_poses
from polebench.robots.steps import distance
from polebench.robots.tracking import pose_gap, tip_poses

FAMILIES = ("clear", "grazing", "crossing")
"""The families that sweep about a radian each way, at the speed of an ordinary motion."""
SWEEP = 1.0
BEND = 0.5
GRAZING_RANGE = (0.01, 0.1)
"""A grazing path's |det J| at its middle, as a share of the edge of the near zone."""
CREEP = 5e-4
"""How far a creeping path goes to each side of its singularity, and the most |det J| on it.

It is half of B2's edge, since a redundant arm drifts from the curve that it is asked to follow.
"""

_CANDIDATES = 128
_ROUNDS = 24
_SHRINK = 0.92  # Each round's curves are shorter, for arms with little room.
_MIDDLE = STEPS // 2


class _Family(NamedTuple):
    centres: Floats
    belongs: Callable[[Floats, Floats], Mask]
    """Which curves to keep, from |det J| and J along them."""
    away: Floats | None = None
    """Per centre, the direction to bend in. The sweep is then at right angles to it."""
    span: tuple[float, float] = (-1, 1)
    """The first and the last value of s."""


def make_paths(arm: Arm, rng: np.random.Generator) -> Arrays:
    """PATHS paths of STEPS steps for each family that the arm allows, as `courses` reads them."""
    if arm.rank_problem():
        return {}
    poses, distances = survey(arm, rng)
    quartile, median = np.quantile(distances, [0.25, 0.5])
    edge = min(NEAR_RANGE[1], median)
    clearance = max(edge, quartile)
    far = poses[distances >= clearance]
    families = {"clear": _Family(far, partial(_stays_clear, clearance))}
    if (singular := singular_poses(arm, 4 * _CANDIDATES, rng)) is not None:
        wanted = edge * log_uniform(*GRAZING_RANGE, len(singular), rng)
        near = poses_at_distance(arm, singular, rng.choice(far, len(singular)), wanted)
        families["grazing"] = _Family(near, partial(_grazes, edge), _distance_gradient(arm, near))
        families["crossing"] = _Family(singular, partial(_crosses, edge))
        families["creep"] = _Family(singular, _creeps, span=(-CREEP, CREEP))
        families["escape"] = _Family(singular, partial(_escapes, edge), span=(0, 1))
    # The families share one stream, so a new one goes last to leave the others' draws alone.
    found = {name: _collect(arm, family, rng) for name, family in families.items()}
    paths = {f"{name}.joints": curves for name, curves in found.items() if curves is not None}
    return paths | paths_beyond_reach(arm, poses, rng)


def _collect(arm: Arm, family: _Family, rng: np.random.Generator) -> Floats | None:
    """PATHS curves of one family, or None if the arm does not allow so many."""
    kept = np.empty((0, STEPS + 1, len(arm.lower)))
    for attempt in range(_ROUNDS):
        curves = _draw_curves(arm, family, _SHRINK**attempt, rng)
        curves = curves[_can_be_followed(arm, curves)]
        jacobians = wide(arm.jacobian(curves.reshape(-1, curves.shape[2])))
        distances = distance(jacobians).reshape(curves.shape[:2])
        jacobians = jacobians.reshape(distances.shape + jacobians.shape[1:])
        kept = np.concatenate([kept, curves[family.belongs(distances, jacobians)]])
        if len(kept) >= PATHS:
            return kept[:PATHS]
    return None


def _draw_curves(arm: Arm, family: _Family, size: float, rng: np.random.Generator) -> Floats:
    """Random parabolas, in which a joint with less range than π moves less in proportion."""
    chosen = rng.choice(len(family.centres), _CANDIDATES, replace=False)
    room = np.minimum(1, (arm.upper - arm.lower) / np.pi)
    sweep, bend = rng.normal(size=(2, _CANDIDATES, len(room)))
    if family.away is not None:
        bend = unit(family.away[chosen] * room)
        sweep -= bend * (sweep * bend).sum(axis=1, keepdims=True)
    s = np.linspace(*family.span, STEPS + 1)[:, None]
    shape = SWEEP * s * unit(sweep)[:, None] + BEND * s**2 * unit(bend)[:, None]
    return family.centres[chosen, None] + size * room * shape


def _can_be_followed(arm: Arm, curves: Floats) -> Mask:
    """Within the limits, never too fast, and not among those on which the tip barely moves."""
    inside = arm.within_limits(curves).all(axis=(1, 2))
    position, rotation = tip_poses(arm, curves)
    later = position[:, 1:], rotation[:, 1:]
    spacing = norm(pose_gap(arm, later, (position[:, :-1], rotation[:, :-1]))).max(axis=1)
    travel = norm(pose_gap(arm, later, (position[:, :1], rotation[:, :1]))).mean(axis=1)
    return inside & (spacing < DX_LIMIT) & (travel > np.median(travel) / 2)


def _stays_clear(clearance: float, distances: Floats, jacobians: Floats) -> Mask:
    return (distances.min(axis=1) > clearance) & _keeps_side(jacobians)


def _grazes(edge: float, distances: Floats, jacobians: Floats) -> Mask:
    closest_in_middle = distances.min(axis=1) > distances[:, _MIDDLE] / 2
    return _ends_far(edge, distances) & closest_in_middle & _keeps_side(jacobians)


def _crosses(edge: float, distances: Floats, jacobians: Floats) -> Mask:
    return _ends_far(edge, distances) & _changes_side(jacobians)


def _creeps(distances: Floats, jacobians: Floats) -> Mask:
    return (distances.max(axis=1) < CREEP) & _changes_side(jacobians)


def _escapes(edge: float, distances: Floats, jacobians: Floats) -> Mask:
    return (distances[:, -1] > edge) & _keeps_side(jacobians[:, 1:])


def _changes_side(jacobians: Floats) -> Mask:
    return ~_keeps_side(jacobians[:, [_MIDDLE - 1, _MIDDLE + 1]])


def _ends_far(edge: float, distances: Floats) -> Mask:
    return np.minimum(distances[:, 0], distances[:, -1]) > edge


def _keeps_side(jacobians: Floats) -> Mask:
    """Whether det(Jₖ Jₖ₊₁ᵀ) stays positive: "det J keeps its sign", for redundant arms too."""
    return (np.linalg.det(jacobians[:, :-1] @ jacobians[:, 1:].mT) > 0).all(axis=1)


def _distance_gradient(arm: Arm, q: Floats) -> Floats:
    nudged = [distance(arm.jacobian(q + nudge)) for nudge in DIFFERENCE * np.eye(q.shape[1])]
    return (np.column_stack(nudged) - distance(arm.jacobian(q))[:, None]) / DIFFERENCE
