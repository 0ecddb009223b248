"""Rotation matrices, to and from angles, quaternions, vectors and pairs of directions."""

import math
from collections.abc import Sequence

import numpy as np

from polebench.robots.arrays import Floats, norm


def rodrigues_terms(axis: Floats) -> Floats:
    """Return the matrices A, B, C for which A + B cos θ + C sin θ turns by θ about a unit axis."""
    x, y, z = axis
    along = np.outer(axis, axis)
    return np.array([along, np.eye(3) - along, [[0, -z, y], [z, 0, -x], [-y, x, 0]]])


def from_rpy(rpy: Sequence[float] | Floats) -> Floats:
    """Rz(yaw) Ry(pitch) Rx(roll), the convention of URDF."""
    (cr, cp, cy), (sr, sp, sy) = np.cos(rpy), np.sin(rpy)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def to_rpy(rotation: Floats) -> tuple[float, float, float]:
    """The inverse of `from_rpy`, to full precision even at a pitch of a quarter turn."""
    yaw = math.atan2(rotation[1, 0], rotation[0, 0])
    # At a quarter turn the yaw is noise, so the other angles come from what it leaves.
    rest = from_rpy((0, 0, -yaw)) @ rotation
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


def from_quaternion(xyzw: Sequence[float] | Floats) -> Floats:
    """The rotation matrix of a nonzero quaternion, whose scalar part comes last."""
    x, y, z, w = np.divide(xyzw, math.hypot(*xyzw))
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * skew + 2 * skew @ skew


def from_rotation_vector(vector: Floats) -> Floats:
    """The rotation about a vector by its length: the inverse of `rotation_vector`."""
    half = math.hypot(*vector) / 2
    return from_quaternion([*(vector / 2 * np.sinc(half / np.pi)), math.cos(half)])


def between(start: Floats, end: Floats) -> Floats:
    """The smallest rotation that takes one unit vector to another that is not its opposite."""
    skew = np.outer(end, start) - np.outer(start, end)
    return np.eye(3) + skew + skew @ skew / (1 + start @ end)


def z_onto(axis: Floats) -> Floats:
    """A rotation whose third column is the given unit axis."""
    up = np.array([0.0, 0.0, 1.0])
    return between(up, axis) if axis[2] >= 0 else between(up, -axis) * [1, -1, -1]


def rotation_vector(rotation: Floats) -> Floats:
    """log R: the axis times the angle in [0, π], for a stack of rotations."""
    axis = (rotation - rotation.mT)[..., [2, 0, 1], [1, 2, 0]] / 2
    sine, cosine = norm(axis), (np.einsum("...ii", rotation) - 1) / 2
    # At a half turn the skew part vanishes, but every column of R + I lies along the axis.
    if (half_turn := (sine < 1e-8) & (cosine < 0)).any():
        columns = rotation[half_turn] + np.eye(3)
        axis[half_turn] = columns[np.arange(len(columns)), norm(columns).argmax(axis=1)]
    length = norm(axis)
    return axis * (np.arctan2(sine, cosine) / np.where(length > 0, length, 1))[..., None]
