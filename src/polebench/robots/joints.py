"""A chain's joints and coordinates. They are validated when read from a robot file or a run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from polebench.errors import InputError
from polebench.robots.rotations import from_rotation_vector, from_rpy, to_rpy

Vector = tuple[float, float, float]

MOVING_KINDS = ("revolute", "continuous", "prismatic")

LARGEST = 1e9
"""The largest length, angle or ratio that is accepted.

No real arm comes near it, and products of larger numbers can overflow.
"""


@dataclass(frozen=True)
class Coordinate:
    """One entry of q: an independent joint, and the range it is sampled in."""

    name: str
    kind: str = "continuous"
    lower: float = -math.pi
    upper: float = math.pi

    def __post_init__(self) -> None:
        _check_kind(self.name, self.kind, MOVING_KINDS)
        _check_numbers(self.name, "limits", (self.lower, self.upper), 2)
        if self.lower >= self.upper:
            raise InputError(f"joint {self.name!r} has a lower limit that is not below its upper")


@dataclass(frozen=True)
class Joint:
    """A joint: a fixed origin (`xyz`, `rpy`), and then a turn about `axis` or a slide along it.

    It moves by `multiplier · q[coordinate] + offset`. A mimic joint, which follows another joint
    (its leader), has the leader's coordinate.
    """

    name: str
    kind: str
    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)
    axis: Vector = (0.0, 0.0, 1.0)
    coordinate: int = 0
    multiplier: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        _check_kind(self.name, self.kind, (*MOVING_KINDS, "fixed"))
        for field in ("xyz", "rpy", "axis"):
            _check_numbers(self.name, field, getattr(self, field), 3)
        _check_numbers(self.name, "multiplier and offset", (self.multiplier, self.offset), 2)
        if type(self.coordinate) is not int:
            raise InputError(f"joint {self.name!r} needs a whole number as its coordinate")
        if self.moves and math.hypot(*self.axis) < 1 / LARGEST:
            raise InputError(f"joint {self.name!r} has a zero axis; give it a direction")

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"

    def held_at(self, value: float) -> "Joint":
        """The fixed joint that this one becomes while its coordinate stays at `value`."""
        motion = np.divide(self.axis, math.hypot(*self.axis))
        motion *= self.multiplier * value + self.offset
        if self.kind == "prismatic":
            held = Joint(self.name, "fixed", xyz=as_vector(motion))
        else:
            held = Joint(self.name, "fixed", rpy=to_rpy(from_rotation_vector(motion)))
        return held.after(self)

    def after(self, other: "Joint") -> "Joint":
        """Return this joint, with the origin transform of `other` applied before its own."""
        rotation = from_rpy(other.rpy)
        xyz = as_vector(rotation @ self.xyz + other.xyz)
        return replace(self, xyz=xyz, rpy=to_rpy(rotation @ from_rpy(self.rpy)))


def as_vector(values: Iterable[float]) -> Vector:
    """Three numbers of any type as plain floats."""
    x, y, z = map(float, values)
    return x, y, z


def _check_kind(name: object, kind: object, kinds: tuple[str, ...]) -> None:
    if not isinstance(name, str):
        raise InputError(f"a joint is named {name!r:.60}; use a string")
    if kind not in kinds:
        raise InputError(f"joint {name!r} has type {kind!r:.60}; use one of {', '.join(kinds)}")


def _check_numbers(name: str, field: str, values: object, count: int) -> None:
    if not (isinstance(values, tuple) and len(values) == count and all(map(is_number, values))):
        raise InputError(
            f"joint {name!r} has {field} {values!r:.80}; "
            f"give {count} finite numbers of size at most {LARGEST:g}"
        )


def is_number(value: object) -> bool:
    """Whether a value is a real number of usable size. NaN and booleans are not."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= LARGEST
