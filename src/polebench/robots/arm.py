"""An arm: a chain, the coordinates of its tip that are controlled, and its unit of length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from polebench.errors import InputError, choices
from polebench.robots.arrays import Floats, Mask, in_chunks, norm
from polebench.robots.chain import Chain
from polebench.robots.joints import LARGEST, is_number
from polebench.robots.rotations import between, rotation_vector
from polebench.robots.steps import singular_values

ROWS = ("x", "y", "z", "rx", "ry", "rz")

Pose = tuple[Floats, Floats]
"""Positions (..., 3) and rotations (..., 3, 3) of the tip."""

RANK_TOLERANCE = 1e-9
"""J counts as rank-deficient everywhere if σ_min/σ_max is below this at every probe pose."""

FLATNESS = 5e-3
"""An arm counts as planar if less than this share of its tip's motion leaves a plane.

The tolerance is wide enough for a URDF that writes π as 3.14.
"""


@dataclass(frozen=True)
class Arm:
    """A chain whose tip is controlled in the `rows` of J, which are called its task rows.

    Every length, the value of a prismatic joint included, is "scaled": divided by `length_scale`.
    Rows and poses are in the base's axes unless the arm is planar and tilted, in which case they
    are in the axes of its plane.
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

    @cached_property
    def rotation_rows(self) -> Mask:
        """Which of the task rows are rotations."""
        return np.isin(self.rows, ROWS[3:])

    def pose(self, q: ArrayLike) -> Pose:
        """Return the tip's pose at joint values q, which may have any leading axes."""
        q = np.atleast_2d(q)
        flat = self.chain.as_poses(q.reshape(-1, q.shape[-1]))
        position, rotation = self.scaled(*self.chain.pose(flat * self.joint_units))
        return position.reshape(*q.shape[:-1], 3), rotation.reshape(*q.shape[:-1], 3, 3)

    def pose_error(self, wanted: Pose, reached: Pose) -> Floats:
        """Return the move from `reached` to `wanted`: the task rows of (p* − p, log(R* Rᵀ))."""
        error = wanted[0] - reached[0]
        if self.rotation_rows.any():
            error = np.concatenate([error, rotation_vector(wanted[1] @ reached[1].mT)], axis=-1)
        return error[..., self.row_indices]

    def spacing(self, poses: Pose) -> Floats:
        """Return the distance from each pose to the next, along the last of their leading axes."""
        position, rotation = poses
        later = position[..., 1:, :], rotation[..., 1:, :, :]
        return norm(self.pose_error(later, (position[..., :-1, :], rotation[..., :-1, :, :])))

    def scaled(self, position: Floats, rotation: Floats) -> Pose:
        """Convert poses from the base's axes and the file's units to `axes` and scaled lengths."""
        return position @ self.axes / self.length_scale, self.axes.T @ rotation

    def jacobian(self, q: ArrayLike) -> Floats:
        """Return the task rows of the scaled Jacobian, (N, m, n) for m rows and n joints."""
        return in_chunks(self._jacobian, self.chain.as_poses(q))

    def confine(self, q: Floats) -> Floats:
        """Bring q within the joint limits: endless joints wrap around, and the others stop."""
        turns = np.rint(q / (2 * np.pi)) * self.endless
        return np.minimum(np.maximum(q - 2 * np.pi * turns, self.lower), self.upper)

    def moves(self, joints: Floats) -> Floats:
        """Return the joint steps along sequences of q (..., S, n).

        A joint that wraps around takes the shorter way between two angles.
        """
        steps = np.diff(joints, axis=-2)
        return steps - 2 * np.pi * np.rint(steps / (2 * np.pi)) * self.endless

    def within_limits(self, q: Floats) -> Mask:
        """Tell, for each entry of q, whether its joint can take that value."""
        return self.endless | ((self.lower <= q) & (q <= self.upper))

    def rank_problem(self) -> str | None:
        """Return a message if J is rank-deficient at every pose, naming rows that would work."""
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
        """Return plain JSON data, from which `from_dict` makes an equal arm."""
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
        """The task's x, y and z, as columns in the base's coordinates.

        They are the base's own axes, except that for a planar chain they are rotated until the axis
        nearest to the plane's normal lies along that normal. The other two axes then span the
        plane.
        """
        normal = _plane_normal(self.chain)
        if normal is None:
            return np.eye(3)
        nearest = _nearest_axis(normal)
        return between(np.eye(3)[nearest], normal * np.sign(normal[nearest]))

    @cached_property
    def joint_units(self) -> Floats:
        """What each joint's value is divided by: the length scale if it slides, else 1."""
        return np.where(self.chain.prismatic, self.length_scale, 1.0)

    @cached_property
    def _task_map(self) -> Floats:
        """The (m, 6) matrix that maps a twist of the chain to the scaled task rows."""
        return np.kron(np.diag([1 / self.length_scale, 1]), self.axes.T)[self.row_indices]

    def _jacobian(self, q: Floats) -> Floats:
        twists = self.chain.kinematics.jacobian(q * self.joint_units)
        rows = (self._task_map @ twists.reshape(6, -1)).reshape(len(self.rows), *q.T.shape)
        return (rows * self.joint_units[:, None]).transpose(2, 0, 1).copy()


def make_arm(
    chain: Chain, rows: Sequence[str] | None = None, length_scale: float | None = None
) -> Arm:
    """Return an arm on this chain. By default its length scale is half its reach."""
    if length_scale is None:
        length_scale = chain.size / 2 or 1.0  # A bare wrist has no size.
    return Arm(chain, _default_rows(chain) if rows is None else tuple(rows), length_scale)


def _default_rows(chain: Chain) -> tuple[str, ...]:
    """Return the task rows to control by default.

    They are the two position rows in the plane for a planar chain. Any other chain is controlled in
    position, and also in orientation if it has six or more joints.
    """
    normal = _plane_normal(chain)
    if normal is not None and _moves_in_a_plane(chain):
        return tuple(row for row in ROWS[:3] if row != ROWS[_nearest_axis(normal)])
    return ROWS if len(chain.coordinates) >= len(ROWS) else ROWS[:3]


def _has_full_rank(jacobians: Floats) -> bool:
    # Scaled Jacobians are of order 1, so the floor tells a row of rounding errors from a real one.
    values = singular_values(jacobians)
    return bool((values[:, -1] > RANK_TOLERANCE * np.maximum(values[:, 0], 1)).any())


def probe_poses(lower: Floats, upper: Floats, count: int = 32) -> Floats:
    """Return fixed random poses, on which properties of J are tested.

    J is analytic, so an identity that holds at these poses holds everywhere.
    """
    return np.random.default_rng(0).uniform(lower, upper, (count, len(lower)))


def _plane_normal(chain: Chain) -> Floats | None:
    """The unit direction in which the tip hardly moves over the joints' ranges, if there is one."""
    # Weighting by each joint's range makes turning and sliding columns both lengths.
    return _still_direction(chain, chain.lower, chain.upper, chain.upper - chain.lower)


def _moves_in_a_plane(chain: Chain) -> bool:
    """Tell whether the tip stays in one plane, whatever the ranges of the joints are.

    With the true ranges, the motion of a long rail would dwarf that of the arm on it, and the
    motion of an arm would dwarf that of a short slide. So this test lets each joint turn by one
    radian, or slide by the arm's own size.
    """
    slides = chain.prismatic
    size = chain.reach or (chain.upper - chain.lower)[slides].min(initial=1.0)
    lower, upper = np.where(slides, -size, chain.lower), np.where(slides, size, chain.upper)
    return _still_direction(chain, lower, upper, np.where(slides, size, 1.0)) is not None


def _nearest_axis(direction: Floats) -> int:
    """The index of the base axis nearest to a direction. Rounding errors do not break ties."""
    return int(np.abs(direction).round(9).argmax())


def _still_direction(chain: Chain, lower: Floats, upper: Floats, moves: Floats) -> Floats | None:
    """The direction in which the tip hardly moves, or None. `moves` weights the joints."""
    velocity = chain.jacobian(probe_poses(lower, upper))[:, :3]
    _, spread, directions = np.linalg.svd((velocity * moves).mT.reshape(-1, 3), full_matrices=False)
    return directions[2] if spread[2] < FLATNESS * spread[0] else None
