"""The poses of a dataset: most uniform within the limits, the rest on or near a singularity."""

import numpy as np

from polebench.robots.arm import Arm
from polebench.robots.arrays import Floats
from polebench.robots.singular import poses_at_distance, singular_poses, uniform_poses
from polebench.robots.steps import distance

NEAR_SHARE = 0.3
EXACT_SHARE = 0.1
"""Of the near poses, the share that is exactly singular."""
NEAR_RANGE = (1e-6, 1e-2)
"""The other near poses are log-uniform in |det J| over this range."""

_SURVEY = 4096


def sample_poses(arm: Arm, count: int, rng: np.random.Generator) -> tuple[Floats, str | None]:
    """`count` shuffled poses, and a note if the arm does not allow the protocol's mixture."""
    if problem := arm.rank_problem():
        return uniform_poses(arm, count, rng), f"{problem}. All poses are uniform."
    near_count = round(NEAR_SHARE * count)
    singular = singular_poses(arm, near_count, rng)
    if singular is None:
        note = "no singular pose was found within the joint limits, so all poses are uniform"
        return uniform_poses(arm, count, rng), f"{arm.chain.name}: {note}."

    poses, distances = survey(arm, rng)
    high = min(NEAR_RANGE[1], float(np.quantile(distances, 0.99)))
    low = min(NEAR_RANGE[0], high / 10)
    exact, starts = np.split(singular, [round(EXACT_SHARE * near_count)])
    wanted = log_uniform(low, high, len(starts), rng)
    near = poses_at_distance(arm, starts, rng.choice(poses[distances >= high], len(starts)), wanted)

    q = np.concatenate([exact, near, uniform_poses(arm, count - near_count, rng)])
    shortfall = (
        f"{arm.chain.name}: |det J| seldom or never reaches {NEAR_RANGE[1]:g}, "
        f"so near poses span {low:.2g} to {high:.2g}."
    )
    return q[rng.permutation(count)], shortfall if high < NEAR_RANGE[1] else None


def log_uniform(low: float, high: float, count: int, rng: np.random.Generator) -> Floats:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def survey(arm: Arm, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Uniform poses with their |det J|: what counts as far from a singularity on this arm."""
    poses = uniform_poses(arm, _SURVEY, rng)
    return poses, distance(arm.jacobian(poses))
