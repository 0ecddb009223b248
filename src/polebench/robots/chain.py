"""A serial chain from a base link to a tip link, and its kinematics, in the file's own units."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import dropwhile
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from polebench.errors import InputError
from polebench.limits import CHAIN_JOINTS
from polebench.robots.arrays import Floats, Mask, in_chunks
from polebench.robots.joints import Coordinate, Joint
from polebench.robots.rotations import from_rpy, z_onto


class Kinematics:
    """A chain as T(q) = C₀ Z₁ C₁ … Zₖ Cₖ: constants C, and motions Z about or along z.

    Frames are held as (4, 3, N): the x, y and z axes and the origin, with the N poses last. Every
    operation then runs on long contiguous arrays, which NumPy does far faster than N products of
    matrices.
    """

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._moving = [joint for joint in joints if joint.moves]
        self._constants: list[Floats] = [np.eye(4)]
        for joint in joints:
            self._constants[-1] @= _transform(from_rpy(joint.rpy), joint.xyz)
            if joint.moves:
                onto_axis = _transform(z_onto(np.divide(joint.axis, np.linalg.norm(joint.axis))))
                self._constants[-1] @= onto_axis
                self._constants.append(onto_axis.T.copy())

    def tip(self, q: Floats) -> Floats:
        """The tip's frame, (N, 4, 3): its three axes, then its origin."""
        return self._frames(q)[-1].transpose(2, 0, 1)

    def jacobian(self, q: Floats) -> Floats:
        """Return the Jacobian, of shape (6, n, N).

        A turning joint with the axis z adds (z × (tip − origin), z) to its column, and a sliding
        joint adds (z, 0).
        """
        *frames, tip = self._frames(q)
        jacobian = np.zeros((6, *q.T.shape))
        for joint, frame in zip(self._moving, frames, strict=True):
            column, axis = jacobian[:, joint.coordinate], joint.multiplier * frame[2]
            if joint.kind == "prismatic":
                column[:3] += axis
                continue
            lever = tip[3] - frame[3]
            for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
                column[i] += axis[j] * lever[k] - axis[k] * lever[j]
            column[3:] += axis
        return jacobian

    def _frames(self, q: Floats) -> list[Floats]:
        """The frame of each moving joint after its motion, then that of the tip."""
        frames: list[Floats] = [np.repeat(self._constants[0][:3].T[..., None], len(q), axis=2)]
        for joint, constant in zip(self._moving, self._constants[1:], strict=True):
            frame, value = frames[-1], joint.multiplier * q[:, joint.coordinate] + joint.offset
            x, y, z, origin = frame
            if joint.kind == "prismatic":
                origin += value * z
            else:
                cos, sin = np.cos(value), np.sin(value)
                frame[0], frame[1] = cos * x + sin * y, cos * y - sin * x
            frames.append((constant.T @ frame.reshape(4, -1)).reshape(frame.shape))
        return frames


def _transform(rotation: Floats, translation: Sequence[float] = (0, 0, 0)) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


@dataclass(frozen=True)
class Chain:
    """Every joint from base to tip, and the n independent coordinates (q) that move them."""

    name: str
    base: str
    tip: str
    joints: tuple[Joint, ...]
    coordinates: tuple[Coordinate, ...]

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, self.base, self.tip)):
            raise InputError("a chain's name, base and tip must be strings")
        driven = [joint.coordinate for joint in self.joints if joint.moves]
        check_joint_count(len(driven), self.base, self.tip)
        if set(driven) != set(range(len(self.coordinates))):
            raise InputError("a chain's moving joints must use all its coordinates, and no others")

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The independent moving joints, base to tip."""
        return tuple(coordinate.name for coordinate in self.coordinates)

    @property
    def lower(self) -> Floats:
        return np.array([coordinate.lower for coordinate in self.coordinates], dtype=float)

    @property
    def upper(self) -> Floats:
        return np.array([coordinate.upper for coordinate in self.coordinates], dtype=float)

    @property
    def continuous(self) -> Mask:
        return np.array([coordinate.kind == "continuous" for coordinate in self.coordinates])

    @property
    def prismatic(self) -> Mask:
        return np.array([coordinate.kind == "prismatic" for coordinate in self.coordinates])

    @property
    def periodic(self) -> Mask:
        """For each coordinate, whether adding 2π to it leaves the whole chain as it was."""
        periodic = ~self.prismatic
        for joint in self.joints:
            if joint.moves and (joint.kind == "prismatic" or joint.multiplier % 1):
                periodic[joint.coordinate] = False
        return periodic

    @property
    def reach(self) -> float:
        """The lengths of the link offsets from the first moving joint to the tip, summed."""
        _, *beyond = dropwhile(lambda joint: not joint.moves, self.joints)
        return math.fsum(math.hypot(*joint.xyz) for joint in beyond)

    @property
    def size(self) -> float:
        """The reach, or the total travel of the sliding joints if the reach is zero (a gantry)."""
        return self.reach or float((self.upper - self.lower)[self.prismatic].sum())

    @cached_property
    def kinematics(self) -> Kinematics:
        return Kinematics(self.joints)

    def pose(self, q: ArrayLike) -> tuple[Floats, Floats]:
        """The tip's position (N, 3) and rotation (N, 3, 3) in the base."""
        frame = in_chunks(self.kinematics.tip, self.as_poses(q))
        return frame[:, 3].copy(), frame[:, :3].mT.copy()

    def jacobian(self, q: ArrayLike) -> Floats:
        """Return J (N, 6, n) at the tip's origin, in the base's axes, with linear rows first."""
        return in_chunks(
            lambda part: self.kinematics.jacobian(part).transpose(2, 0, 1).copy(), self.as_poses(q)
        )

    def as_poses(self, q: ArrayLike) -> Floats:
        """Return joint values as a float64 array (N, n). A single set of them counts as N = 1."""
        poses = np.atleast_2d(np.asarray(q, dtype=float))
        if poses.shape[1:] != (len(self.coordinates),):
            raise InputError(
                f"{self.name} has {len(self.coordinates)} joints but got {poses.shape[-1]} values; "
                f"give one for each of {', '.join(self.joint_names)}"
            )
        return poses

    def condensed(self) -> Self:
        """Return the same chain, with each fixed joint but the last merged into the next joint."""
        joints = [self.joints[0]]
        for joint in self.joints[1:]:
            joints.append(joint if joints[-1].moves else joint.after(joints.pop()))
        return replace(self, joints=tuple(joints))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, from which `from_dict` makes an equal chain."""
        return _swap_sequences(asdict(self), list)

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """The inverse of `to_dict`. Anything that is not a valid chain raises InputError."""
        try:
            fields = _swap_sequences(data, tuple)
            joints = tuple(Joint(**joint) for joint in fields["joints"])
            coordinates = tuple(Coordinate(**entry) for entry in fields["coordinates"])
            return cls(**fields | {"joints": joints, "coordinates": coordinates})
        except (InputError, KeyError, TypeError, RecursionError) as error:
            cause = error if isinstance(error, InputError) else repr(error)
            raise InputError(f"the stored chain is damaged ({cause}); run it again") from error


def check_joint_count(count: int, base: str, tip: str) -> None:
    if not 0 < count <= CHAIN_JOINTS:
        raise InputError(
            f"the chain from {base!r} to {tip!r} has {count} moving joints; "
            f"choose a base and a tip with 1 to {CHAIN_JOINTS} between them"
        )


def _swap_sequences(value: Any, sequence: type) -> Any:
    """Nested data with every list or tuple turned into `sequence`."""
    if isinstance(value, dict):
        return {key: _swap_sequences(item, sequence) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return sequence(_swap_sequences(item, sequence) for item in value)
    return value
