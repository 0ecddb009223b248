"""How paths are stored. A family is one kind of path, and each array is keyed `family.field`.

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

from polebench.robots.arm import Arm, Pose
from polebench.robots.arrays import Arrays, Floats, Mask

PATHS = 32
STEPS = 100
DX_LIMIT = 0.1
"""The largest norm of dx. Waypoints are closer than this, so a perfect method keeps up."""

OWN = "own"  # The family of the user's own `--path`.
_ORDER = ("clear", "grazing", "crossing", "creep", "escape", "beyond", OWN)

Stored = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class PathBatch:
    """The paths of one family, as the waypoints that the tip should follow."""

    start: Floats
    """(paths, n): where the arm stands before the first step."""
    position: Floats
    """(paths, steps, 3): where the tip should be after each step."""
    rotation: Floats
    scored: Mask

    @classmethod
    def read(cls, arm: Arm, paths: Stored, family: str) -> Self:
        """Return one family of the stored paths."""
        joints = paths[f"{family}.joints"]
        if f"{family}.position" in paths:
            position, rotation = paths[f"{family}.position"], paths[f"{family}.rotation"]
        else:
            position, rotation = arm.pose(joints)
            position = position + paths.get(f"{family}.offset", 0.0)
        scored = paths.get(f"{family}.scored", np.ones(position.shape[1] - 1, bool))
        return cls(arm.confine(joints[:, 0]), position[:, 1:], rotation[:, 1:], scored)

    @property
    def waypoints(self) -> Pose:
        return self.position, self.rotation


@dataclass(frozen=True)
class Standard:
    """The tolerances that rollouts are judged by. They are stored with the paths, for `verify`."""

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
        """Return the stored tolerances, or None for a run folder of the first release."""
        values = {name: array.item() for name, array in fields(paths, "standard").items()}
        return cls(**values) if values else None


def fields(arrays: Stored, family: str) -> Arrays:
    """Return the arrays of one family, keyed by the rest of their names."""
    parts = {key: key.partition(".") for key in arrays}
    return {field: arrays[key] for key, (owner, _, field) in parts.items() if owner == family}


def families(paths: Stored) -> list[str]:
    """The families that are stored, in the order in which tables show them."""
    stored = [key.removesuffix(".joints") for key in paths if key.endswith(".joints")]
    return [name for name in dict.fromkeys([*_ORDER, *sorted(stored)]) if name in stored]
