"""Turn a user's waypoints into the family `own`, in steps that are short enough to follow."""

from itertools import pairwise

import numpy as np

from polebench.errors import InputError
from polebench.robots.arm import Arm, Pose, probe_poses
from polebench.robots.arrays import Arrays, Floats, norm
from polebench.robots.rollouts.paths import DX_LIMIT, OWN
from polebench.robots.rotations import from_rotation_vector, rotation_vector
from polebench.robots.steps import damped_step

MOST_STEPS = 10_000
SPACING = DX_LIMIT / 2
"""Waypoints that are farther apart than this get steps between them."""

_REACHED = 1e-6
_SEARCH_STEPS = 200
_GUESSES = 64


def joint_path(arm: Arm, joints: Floats) -> Arrays:
    """The path of the tip when the joints move in straight lines between these poses (K, n)."""
    moves, jacobians = arm.moves(joints), arm.jacobian(joints)
    speeds = [np.einsum("kij,kj->ki", ends, moves) for ends in (jacobians[:-1], jacobians[1:])]
    segment, share = _steps(np.max([norm(moves), *map(norm, speeds)], axis=0))
    curve = np.vstack([joints[:1], joints[segment] + share[:, None] * moves[segment]])
    _require_motion(arm, arm.pose(curve))
    return {f"{OWN}.joints": curve[None]}


def pose_path(arm: Arm, start: Floats, waypoints: Pose) -> Arrays:
    """Return the path through K poses of the tip, from the joint values `start`."""
    _require_motion(arm, waypoints)
    position, rotation = waypoints
    segment, share = _steps(arm.spacing(waypoints))
    positions = position[segment] + share[:, None] * np.diff(position, axis=0)[segment]
    turns = share[:, None] * rotation_vector(rotation[1:] @ rotation[:-1].mT)[segment]
    rotations = np.array([from_rotation_vector(turn) for turn in turns]) @ rotation[segment]
    return {
        f"{OWN}.joints": start[None, None],
        f"{OWN}.position": np.concatenate([position[:1], positions])[None],
        f"{OWN}.rotation": np.concatenate([rotation[:1], rotations])[None],
    }


def reach(arm: Arm, target: Pose, guess: Floats | None) -> Floats | None:
    """Joint values that put the tip on one pose, or None if the search finds none.

    The search starts from `guess`. Without a guess it starts from many poses, and takes the result
    that is nearest to the middle of the joint ranges.
    """
    q = probe_poses(arm.lower, arm.upper, _GUESSES) if guess is None else guess[None]
    for _ in range(_SEARCH_STEPS):
        error = arm.pose_error(target, arm.pose(q))
        arrived = norm(error) < _REACHED
        if arrived.all():
            break
        # Damping by the error keeps steps short far away, and still converges at a singularity.
        q = arm.confine(q + damped_step(arm.jacobian(q), error, norm(error) + _REACHED))
    if not arrived.any():
        return None
    found = q[arrived]
    return found[norm(found - (arm.lower + arm.upper) / 2).argmin()]


def _steps(lengths: Floats) -> tuple[np.ndarray, Floats]:
    """Cut segments of these lengths into steps.

    Return the index of each step's segment, and the fraction of that segment at which the step
    ends.
    """
    counts = np.maximum(1, np.ceil(lengths / SPACING))
    if counts.sum() > MOST_STEPS:
        raise InputError(
            f"the path takes {counts.sum():,.0f} steps, past the limit of {MOST_STEPS:,}; "
            "check its units, or use fewer waypoints"
        )
    ends = np.cumsum([0, *counts]).astype(int)
    shares = [np.linspace(0, 1, last - first + 1)[1:] for first, last in pairwise(ends)]
    return np.repeat(np.arange(len(counts)), np.diff(ends)), np.concatenate(shares)


def _require_motion(arm: Arm, poses: Pose) -> None:
    position, rotation = poses
    if norm(arm.pose_error(poses, (position[:1], rotation[:1]))).max() < 10 * _REACHED:
        raise InputError(
            f"the tip never moves in the task rows {','.join(arm.rows)}; give waypoints that differ"
        )
