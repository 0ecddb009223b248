"""The built-in arms, as standard Denavit–Hartenberg tables."""

import math
from collections.abc import Sequence

from polebench.errors import InputError, choices
from polebench.robots.chain import Chain
from polebench.robots.joints import Coordinate, Joint

# Rows are (a, d, α), in metres and radians. The UR5's are those Universal Robots publishes.
_TABLES = {
    "planar2r": [(1.0, 0.0, 0.0)] * 2,
    "planar3r": [(1.0, 0.0, 0.0)] * 3,
    "ur5": [
        (0.0, 0.089159, math.pi / 2),
        (-0.425, 0.0, 0.0),
        (-0.39225, 0.0, 0.0),
        (0.0, 0.10915, math.pi / 2),
        (0.0, 0.09465, -math.pi / 2),
        (0.0, 0.0823, 0.0),
    ],
}

BUILTIN_ARMS = tuple(_TABLES)


def builtin_chain(name: str) -> Chain:
    """The chain ∏ Rz(qᵢ) Tz(dᵢ) Tx(aᵢ) Rx(αᵢ) of a built-in arm. All its joints are continuous."""
    if name not in _TABLES:
        raise InputError(f"There is no built-in arm {name!r}. {choices(name, BUILTIN_ARMS)}")
    return _chain(name, _TABLES[name])


def planar_chain(lengths: Sequence[float]) -> Chain:
    """Return a planar chain whose links have these lengths."""
    return _chain("planar", [(length, 0.0, 0.0) for length in lengths])


def _chain(name: str, table: Sequence[tuple[float, float, float]]) -> Chain:
    joints = []
    for index, (a, d, alpha) in enumerate(table):
        joints.append(Joint(f"q{index + 1}", "continuous", coordinate=index))
        joints.append(Joint(f"link{index + 1}", "fixed", xyz=(a, 0.0, d), rpy=(alpha, 0.0, 0.0)))
    coordinates = tuple(Coordinate(joint.name) for joint in joints if joint.moves)
    return Chain(name, "base", "tip", tuple(joints), coordinates)
