"""How rollout paths are stored: one flat dict of arrays, keyed `"<family>.<field>"`.

- `joints`, (paths, steps + 1, n): curves in joint space, whose tip poses are the waypoints.
- `offset`, optional: what is added to those waypoints' positions.
- `position` and `rotation`, optional: the waypoints themselves. `joints` then holds only the start.
- `scored`, (steps,), optional: the steps whose errors count.

Keys that start with `standard.` hold a `Standard`.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polebench.robots.arm import Arm
from polebench.robots.arrays import Arrays, Floats, Mask
from polebench.robots.rotations import rotation_vector

PATHS = 32
STEPS = 100
DX_LIMIT = 0.1
"""The largest norm of dx. Waypoints are closer than this, so a perfect method keeps up."""

OWN = "own"
_ORDER = ("clear", "grazing", "crossing", "creep", "escape", "beyond", OWN)

Stored = Mapping[str, NDArray[Any]]

Pose = tuple[Floats, Floats]
"""Positions (..., 3) and rotations (..., 3, 3)."""


@dataclass(frozen=True)
class PathBatch:
    """The paths of one family."""

    start: Floats
    """(paths, n): where the arm stands before the first step."""
    position: Floats
    """(paths, steps, 3): where the tip should be after each step."""
    rotation: Floats
    scored: Mask

    @property
    def waypoints(self) -> Pose:
        return self.position, self.rotation


@dataclass(frozen=True)
class Standard:
    """What rollouts are held to. It is stored with the paths, so that `verify` needs no option."""

    millimetres: float
    """The millimetres in one scaled length."""
    tolerance_mm: float = 2.0
    tolerance_deg: float = 1.0
    latency_budget_ms: float | None = None

    def arrays(self) -> Arrays:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return {f"standard.{name}": np.array([value], float) for name, value in given.items()}

    @classmethod
    def stored_in(cls, paths: Stored) -> Self | None:
        """The standard among these arrays. Run folders of the first release have none."""
        values = {name: array.item() for name, array in fields(paths, "standard").items()}
        return cls(**values) if values else None


def fields(arrays: Stored, family: str) -> Arrays:
    """One family's arrays, by field."""
    parts = {key: key.partition(".") for key in arrays}
    return {field: arrays[key] for key, (owner, _, field) in parts.items() if owner == family}


def families(paths: Stored) -> list[str]:
    """The families that are stored, in the order in which tables show them."""
    stored = [key.removesuffix(".joints") for key in paths if key.endswith(".joints")]
    return [name for name in dict.fromkeys([*_ORDER, *sorted(stored)]) if name in stored]


def path_batch(arm: Arm, paths: Stored, family: str) -> PathBatch:
    """One family of the stored paths."""
    joints = paths[f"{family}.joints"]
    if f"{family}.position" in paths:
        position, rotation = paths[f"{family}.position"], paths[f"{family}.rotation"]
    else:
        position, rotation = tip_poses(arm, joints)
        position = position + paths.get(f"{family}.offset", 0.0)
    scored = paths.get(f"{family}.scored", np.ones(position.shape[1] - 1, bool))
    return PathBatch(arm.confine(joints[:, 0]), position[:, 1:], rotation[:, 1:], scored)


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
