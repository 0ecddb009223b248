"""Find the symmetries of an arm's Jacobian, so that a network's features can make use of them.

The symmetries are checked numerically on the Jacobian, but they reveal none of its values.
"""

from dataclasses import dataclass

import numpy as np

from polebench.robots.arm import ROWS, Arm, probe_poses
from polebench.robots.arrays import Floats, norm
from polebench.robots.rotations import rodrigues_terms

_SAME = 1e-9
_PARALLEL = 1e-4  # Wide enough for a URDF that has π as 3.1416.


@dataclass(frozen=True, eq=False)
class Structure:
    """The symmetries of an arm's Jacobian J."""

    turn_joint: int | None
    """The first joint k on which J depends, if turning that joint only rotates J; else None.

    It is usually the base joint.
    """
    turn: Floats | None
    """(3, m, m): the terms of the rotation R that makes R J independent of qₖ.

    R = turn[0] + cos(qₖ) turn[1] + sin(qₖ) turn[2].
    """
    idle: tuple[int, ...]
    """The joints on which J does not depend."""
    parallel: list[list[tuple[int, float]]]
    """Groups of two or more consecutive revolute joints with parallel axes.

    Each joint is given as (index, sign). The sign is −1 if its axis is opposite to that of the
    group's first joint.
    """


def find_structure(arm: Arm) -> Structure:
    """Find the joints that J does not depend on, that only rotate it, or that are parallel."""
    q = probe_poses(arm.lower, arm.upper)
    jacobian = arm.jacobian(q)
    axes = arm.with_rows(ROWS[3:]).jacobian(q).mT
    joints = range(q.shape[1])
    idle = tuple(k for k in joints if _same(arm.jacobian(_redraw(q, k)), jacobian))
    first = next((k for k in joints if k not in idle), None)
    turn = None if first is None else _find_turn(arm, q, first, axes[0, first])
    return Structure(None if turn is None else first, turn, idle, _parallel_runs(axes))


def _find_turn(arm: Arm, q: Floats, joint: int, axis: Floats) -> Floats | None:
    """Return the terms of the rotation by −q about the joint's axis, on the task rows.

    Return None unless that rotation makes J independent of the joint.
    """
    if abs(norm(axis) - 1) > _SAME:
        return None
    rows = np.ix_(arm.row_indices, arm.row_indices)
    turn = np.array([np.kron(np.eye(2), term)[rows] for term in rodrigues_terms(-axis)])

    def turned_back(poses: Floats) -> Floats:
        angle = poses[:, joint, None, None]
        return (turn[0] + np.cos(angle) * turn[1] + np.sin(angle) * turn[2]) @ arm.jacobian(poses)

    return turn if _same(turned_back(q), turned_back(_redraw(q, joint))) else None


def _parallel_runs(axes: Floats) -> list[list[tuple[int, float]]]:
    """Group consecutive revolute joints whose axes are parallel.

    `axes` holds the joints' angular velocities (poses, n, 3), which are unit vectors for revolute
    joints.
    """
    revolute = np.abs(norm(axes) - 1).max(axis=0) < _SAME
    runs = [[(0, 1.0)]]
    for joint in range(1, axes.shape[1]):
        first = runs[-1][0][0]
        sign = float(np.sign(axes[0, first] @ axes[0, joint]))
        apart = norm(axes[:, joint] - sign * axes[:, first]).max()
        if revolute[first] and revolute[joint] and apart < _PARALLEL:
            runs[-1].append((joint, sign))
        else:
            runs.append([(joint, 1.0)])
    return [run for run in runs if len(run) > 1]


def _redraw(q: Floats, joint: int) -> Floats:
    """The same poses with other values of one joint."""
    moved = q.copy()
    moved[:, joint] = np.roll(q[:, joint], 1)
    return moved


def _same(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= _SAME * np.abs(first).max())
