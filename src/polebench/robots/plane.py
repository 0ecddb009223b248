"""Whether a chain is planar, found numerically, and the axes of its plane."""

import numpy as np

from polebench.robots.arrays import Floats
from polebench.robots.chain import Chain
from polebench.robots.rotations import between

FLATNESS = 5e-3
"""The share of the tip's motion that may leave the plane; enough for a URDF that has π as 3.14."""


def probe_poses(lower: Floats, upper: Floats, count: int = 32) -> Floats:
    """Fixed generic poses. What holds at all of them holds everywhere, since J is analytic."""
    return np.random.default_rng(0).uniform(lower, upper, (count, len(lower)))


def plane_normal(chain: Chain) -> Floats | None:
    """The unit direction in which the tip hardly moves over the joints' ranges, if there is one."""
    # Weighting by each joint's range makes turning and sliding columns both lengths.
    return _still_direction(chain, chain.lower, chain.upper, chain.upper - chain.lower)


def moves_in_a_plane(chain: Chain) -> bool:
    """Whether no joint takes the tip out of one plane, however long or short its range.

    Over their real ranges a long rail hides the arm that it carries, and an arm a short slide.
    So each joint turns by a radian here, or slides by the arm's own size.
    """
    slides = chain.prismatic
    size = chain.reach or (chain.upper - chain.lower)[slides].min(initial=1.0)
    lower, upper = np.where(slides, -size, chain.lower), np.where(slides, size, chain.upper)
    return _still_direction(chain, lower, upper, np.where(slides, size, 1.0)) is not None


def task_axes(chain: Chain) -> Floats:
    """The task's x, y and z, as columns in the base.

    They are the base's own axes, except that for a planar chain the one nearest to the plane's
    normal is tilted onto it. The other two then span the plane.
    """
    normal = plane_normal(chain)
    if normal is None:
        return np.eye(3)
    nearest = nearest_axis(normal)
    return between(np.eye(3)[nearest], normal * np.sign(normal[nearest]))


def nearest_axis(direction: Floats) -> int:
    """The index of the base axis nearest to a direction. Rounding errors do not break ties."""
    return int(np.abs(direction).round(9).argmax())


def _still_direction(chain: Chain, lower: Floats, upper: Floats, moves: Floats) -> Floats | None:
    """The direction that the tip avoids when each joint moves by its entry in `moves`."""
    velocity = chain.jacobian(probe_poses(lower, upper))[:, :3]
    _, spread, directions = np.linalg.svd((velocity * moves).mT.reshape(-1, 3), full_matrices=False)
    return directions[2] if spread[2] < FLATNESS * spread[0] else None
