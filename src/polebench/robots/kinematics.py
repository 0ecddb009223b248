"""Forward kinematics and the geometric Jacobian, for many poses at once.

Frames are held as (4, 3, N): the x, y and z axes and the origin, with the poses last. Every
operation then runs along long rows, which numpy does far faster than N products of 4×4 matrices.
"""

from collections.abc import Sequence

import numpy as np

from polebench.robots.arrays import Floats
from polebench.robots.joints import Joint
from polebench.robots.rotations import from_rpy, z_onto


class Kinematics:
    """A chain as T(q) = C₀ Z₁ C₁ … Zₖ Cₖ: constants C, and motions Z about or along z."""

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
        """(6, n, N). A turning joint adds (z × (tip − origin), z), and a sliding one (z, 0)."""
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
