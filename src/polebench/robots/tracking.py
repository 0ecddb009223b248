"""The gap between two poses of the tip, in an arm's task rows."""

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats
from polebench.robots.rotations import rotation_vector

Pose = tuple[Floats, Floats]
"""Positions (..., 3) and rotations (..., 3, 3)."""


def tip_poses(arm: Arm, joints: Floats) -> Pose:
    """`arm.pose` for joint values with any leading axes."""
    position, rotation = arm.pose(joints.reshape(-1, joints.shape[-1]))
    return position.reshape(*joints.shape[:-1], 3), rotation.reshape(*joints.shape[:-1], 3, 3)


def rotation_rows(arm: Arm) -> list[bool]:
    """Which of the task rows are rotations."""
    return [row.startswith("r") for row in arm.rows]


def pose_gap(arm: Arm, wanted: Pose, reached: Pose) -> Floats:
    """The task rows of (p* − p, log(R* Rᵀ)): the displacement that takes `reached` to `wanted`."""
    gap = wanted[0] - reached[0]
    if any(rotation_rows(arm)):
        gap = np.concatenate([gap, rotation_vector(wanted[1] @ reached[1].mT)], axis=-1)
    return gap[..., arm.row_indices]
