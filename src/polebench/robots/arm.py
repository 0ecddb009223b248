"""A chain with its task: the rows of J that count, and the length that all others divide by."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from polebench.errors import InputError, choices
from polebench.robots.arrays import Floats, Mask, in_chunks
from polebench.robots.chain import Chain
from polebench.robots.joints import LARGEST, is_number
from polebench.robots.plane import (
    moves_in_a_plane,
    nearest_axis,
    plane_normal,
    probe_poses,
    task_axes,
)
from polebench.robots.steps import singular_values

ROWS = ("x", "y", "z", "rx", "ry", "rz")

RANK_TOLERANCE = 1e-9
"""J is rank-deficient everywhere if σ_min/σ_max passes this at no generic pose."""


@dataclass(frozen=True)
class Arm:
    """Every length here is divided by `length_scale`, the values of prismatic joints included.

    Rows and poses are in the task's axes: those of the base, unless the arm's plane is tilted.
    """

    chain: Chain
    rows: tuple[str, ...]
    length_scale: float

    def __post_init__(self) -> None:
        for row in self.rows:
            if row not in ROWS:
                raise InputError(f"There is no task row {row!r}. {choices(str(row), ROWS)}")
        if not self.rows or len(set(self.rows)) < len(self.rows):
            raise InputError(f"rows are {list(self.rows)}; give one or more, each once")
        if not is_number(self.length_scale) or self.length_scale < 1 / LARGEST:
            raise InputError(
                f"length_scale is {self.length_scale!r:.60}; "
                f"give a length from {1 / LARGEST:g} to {LARGEST:g}"
            )

    @cached_property
    def lower(self) -> Floats:
        return self.chain.lower / self.joint_units

    @cached_property
    def upper(self) -> Floats:
        return self.chain.upper / self.joint_units

    @cached_property
    def endless(self) -> Mask:
        """The joints that wrap around at ±π instead of stopping there."""
        return self.chain.continuous & self.chain.periodic

    @cached_property
    def row_indices(self) -> list[int]:
        """Where each task row is in a full twist (x, y, z, rx, ry, rz)."""
        return [ROWS.index(row) for row in self.rows]

    def pose(self, q: ArrayLike) -> tuple[Floats, Floats]:
        """The tip's position (N, 3) and rotation (N, 3, 3)."""
        return self.scaled(*self.chain.pose(self.chain.as_poses(q) * self.joint_units))

    def scaled(self, position: Floats, rotation: Floats) -> tuple[Floats, Floats]:
        """Poses in the base's axes and the chain's units, as `pose` would give them."""
        return position @ self.axes / self.length_scale, self.axes.T @ rotation

    def jacobian(self, q: ArrayLike) -> Floats:
        """(N, m, n): the task rows of the scaled Jacobian."""
        return in_chunks(self._jacobian, self.chain.as_poses(q))

    def confine(self, q: Floats) -> Floats:
        """q within the limits: endless joints wrap around, and the others stop."""
        turns = np.rint(q / (2 * np.pi)) * self.endless
        return np.minimum(np.maximum(q - 2 * np.pi * turns, self.lower), self.upper)

    def moves(self, joints: Floats) -> Floats:
        """The steps along sequences of poses (..., S, n). Endless joints go the short way round."""
        steps = np.diff(joints, axis=-2)
        return steps - 2 * np.pi * np.rint(steps / (2 * np.pi)) * self.endless

    def within_limits(self, q: Floats) -> Mask:
        """For each entry of q, whether its joint can take that value."""
        return self.endless | ((self.lower <= q) & (q <= self.upper))

    def rank_problem(self) -> str | None:
        """One line if J is rank-deficient at every pose, with rows that would work."""
        twists = self.with_rows(ROWS).jacobian(probe_poses(self.lower, self.upper))
        if _has_full_rank(twists[:, self.row_indices]):
            return None
        problem = (
            f"{self.chain.name}: with rows {','.join(self.rows)} the Jacobian of "
            f"{self.chain.tip!r} is rank-deficient at every pose"
        )
        for size in range(min(twists.shape[1:]), 0, -1):
            for indices in combinations(range(len(ROWS)), size):
                if _has_full_rank(twists[:, indices]):
                    return f"{problem}; rows {','.join(ROWS[i] for i in indices)} would work"
        return f"{problem}, as no joint moves it; choose another tip"

    def with_rows(self, rows: Sequence[str]) -> "Arm":
        return Arm(self.chain, tuple(rows), self.length_scale)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, from which `from_dict` makes an equal arm."""
        chain = self.chain.to_dict()
        return {"chain": chain, "rows": list(self.rows), "length_scale": self.length_scale}

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """The inverse of `to_dict`. Anything that is not a valid arm raises InputError."""
        try:
            return cls(Chain.from_dict(data["chain"]), tuple(data["rows"]), data["length_scale"])
        except (KeyError, TypeError) as error:
            raise InputError(f"the stored arm is damaged ({error!r}); run it again") from error

    @cached_property
    def axes(self) -> Floats:
        """The task's x, y and z, as columns in the base."""
        return task_axes(self.chain)

    @cached_property
    def joint_units(self) -> Floats:
        """What each of the chain's joint values is divided by."""
        return np.where(self.chain.prismatic, self.length_scale, 1.0)

    @cached_property
    def _task_map(self) -> Floats:
        """(m, 6): from a twist of the chain to the task rows."""
        return np.kron(np.diag([1 / self.length_scale, 1]), self.axes.T)[self.row_indices]

    def _jacobian(self, q: Floats) -> Floats:
        twists = self.chain.kinematics.jacobian(q * self.joint_units)
        rows = (self._task_map @ twists.reshape(6, -1)).reshape(len(self.rows), *q.T.shape)
        return (rows * self.joint_units[:, None]).transpose(2, 0, 1).copy()


def make_arm(
    chain: Chain, rows: Sequence[str] | None = None, length_scale: float | None = None
) -> Arm:
    """An arm with the protocol's defaults for whatever is not given."""
    if length_scale is None:
        length_scale = chain.size / 2 or 1.0  # A bare wrist has no size.
    return Arm(chain, _default_rows(chain) if rows is None else tuple(rows), length_scale)


def _default_rows(chain: Chain) -> tuple[str, ...]:
    """Position in the plane for a planar chain; else full pose from six joints, or position."""
    normal = plane_normal(chain)
    if normal is not None and moves_in_a_plane(chain):
        return tuple(row for row in ROWS[:3] if row != ROWS[nearest_axis(normal)])
    return ROWS if len(chain.coordinates) >= len(ROWS) else ROWS[:3]


def _has_full_rank(jacobians: Floats) -> bool:
    # Scaled Jacobians are of order 1, so the floor tells a row of rounding errors from a real one.
    values = singular_values(jacobians)
    return bool((values[:, -1] > RANK_TOLERANCE * np.maximum(values[:, 0], 1)).any())
