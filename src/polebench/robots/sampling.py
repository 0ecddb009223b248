"""Draw a dataset's poses: most uniform within the limits, the rest on or near a singularity."""

import math
from functools import partial

import numpy as np

from polebench.robots.arm import Arm, probe_poses
from polebench.robots.arrays import Floats, gram, in_chunks, norm, wide
from polebench.robots.steps import SINGULAR_RATIO, damped_step, distance

NEAR_SHARE = 0.3
EXACT_SHARE = 0.1
"""Of the near poses, the share that is exactly singular."""
NEAR_RANGE = (1e-6, 1e-2)
"""The other near poses are log-uniform in |det J| over this range."""

_SURVEY = 4096
_DIFFERENCE = 1e-7  # The step of forward differences.
_FIRST_STARTS = 1024  # If none of these ends on a singularity, there is taken to be none.
_STARTS_PER_POSE = 20
_NEWTON_STEPS = 30
_STALLED = 0.98  # A step that keeps more of σ_min has met a limit or a local minimum.
_BRACKET_STEPS = 60
_DISTANCE_TOLERANCE = 0.01


def sample_poses(arm: Arm, count: int, rng: np.random.Generator) -> tuple[Floats, str | None]:
    """Return `count` shuffled poses, and a note if near-singular ones were not drawn as usual."""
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
    """Return uniformly drawn poses and their |det J|, which show its typical size on this arm."""
    poses = uniform_poses(arm, _SURVEY, rng)
    return poses, distance(arm.jacobian(poses))


def uniform_poses(arm: Arm, count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(arm.lower, arm.upper, (count, len(arm.lower)))


def singular_poses(arm: Arm, count: int, rng: np.random.Generator) -> Floats | None:
    """Return `count` exactly singular poses within the limits, or None if none is found.

    Each pose is found by minimising σ_min from a different random start, so every kind of
    singularity appears. Poses are repeated only where few of the searches succeed, to bound the
    time.
    """
    found, tried, batch = np.empty((0, len(arm.lower))), 0, _FIRST_STARTS
    while batch > 0:
        ends = in_chunks(partial(_descend, arm), uniform_poses(arm, batch, rng))
        found, tried = np.concatenate([found, ends]), tried + batch
        if not len(found):
            return None
        if tried == _FIRST_STARTS and (joint := _only_deciding_joint(arm)) is not None:
            # Where that one joint makes J singular is all there is to find.
            poses = uniform_poses(arm, count, rng)
            poses[:, joint] = rng.choice(found[:, joint], count)
            return poses
        needed = math.ceil(1.05 * (count - len(found)) * tried / len(found))
        batch = min(needed, _STARTS_PER_POSE * count - tried)
    # Quick descents come first, and they favour some kinds, so choose at random.
    return found[np.resize(rng.permutation(len(found)), count)]


def poses_at_distance(arm: Arm, singular: Floats, far: Floats, wanted: Floats) -> Floats:
    """Poses with |det J| within 1% of `wanted`, each on the line from a singular to a far pose.

    |det J| must exceed `wanted` at `far`. The line then contains a solution, which is within the
    joint limits.
    """
    return in_chunks(partial(_bracket, arm), singular, far - singular, wanted)


def distance_gradient(arm: Arm, q: Floats) -> Floats:
    """Return the gradient of |det J| at each q, by forward differences."""
    nudged = [distance(arm.jacobian(q + nudge)) for nudge in _DIFFERENCE * np.eye(q.shape[1])]
    return (np.column_stack(nudged) - distance(arm.jacobian(q))[:, None]) / _DIFFERENCE


def _only_deciding_joint(arm: Arm) -> int | None:
    """Return the only joint on which |det J| depends, or None if there is no such single joint."""
    q = probe_poses(arm.lower, arm.upper)
    distances = distance(arm.jacobian(q))
    for joint in range(q.shape[1]):
        others_moved = np.roll(q, 1, axis=0)
        others_moved[:, joint] = q[:, joint]
        if np.allclose(distance(arm.jacobian(others_moved)), distances, rtol=1e-11, atol=0):
            return joint
    return None


def _descend(arm: Arm, q: Floats) -> Floats:
    """The singular poses that Levenberg–Marquardt reaches from q; failed starts are dropped.

    It solves Jᵀu = 0, where u is the left singular vector of σ_min. Unlike det J, that residual
    also works for redundant arms, whose singularities need several conditions at once.
    """
    found = []
    previous: Floats = np.full(len(q), np.inf)
    for _ in range(_NEWTON_STEPS):
        jacobian = wide(arm.jacobian(q))
        basis = _left_singular_vectors(jacobian)
        rows = basis @ jacobian  # σᵢvᵢ, the smallest first
        values = norm(rows)
        smallest, largest = values[:, 0], values[:, -1] if values.shape[1] > 1 else 1.0
        done = smallest < SINGULAR_RATIO / 10 * largest
        found.append(q[done])
        going = ~done & (smallest < _STALLED * previous)
        if not going.any():
            break
        q, basis, rows, values = q[going], basis[going], rows[going], values[going]
        previous = values[:, 0]
        slope = _residual_slope(arm, q, basis[:, 0], rows[:, 0])
        # A turn of u cancels any change along the other right singular vectors.
        others = rows[:, 1:] / np.maximum(values[:, 1:, None], SINGULAR_RATIO)
        slope -= np.ascontiguousarray(others.mT) @ (others @ slope)
        # This damping keeps steps below 2 in norm, and its floor hides differencing noise.
        damping = previous / 4 + 100 * _DIFFERENCE * norm(slope.reshape(len(q), -1))
        q = arm.confine(q - damped_step(slope, rows[:, 0], damping + SINGULAR_RATIO))
    return np.concatenate(found)


def _left_singular_vectors(jacobian: Floats) -> Floats:
    """Uᵀ, with the vector of the smallest singular value first."""
    matrix = gram(jacobian)
    if matrix.shape[1] != 2:
        return np.linalg.eigh(matrix).eigenvectors.mT.copy()
    angle = np.arctan2(2 * matrix[:, 0, 1], matrix[:, 0, 0] - matrix[:, 1, 1]) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    return np.column_stack([-sin, cos, cos, sin]).reshape(-1, 2, 2)


def _residual_slope(arm: Arm, q: Floats, u: Floats, residual: Floats) -> Floats:
    """∂(Jᵀu)/∂q at fixed u."""
    slope = np.empty((*residual.shape, q.shape[1]))
    for joint, nudge in enumerate(_DIFFERENCE * np.eye(q.shape[1])):
        slope[..., joint] = np.einsum("ni,nij->nj", u, wide(arm.jacobian(q + nudge))) - residual
    return slope / _DIFFERENCE


def _bracket(arm: Arm, start: Floats, line: Floats, wanted: Floats) -> Floats:
    """Solve |det J(start + t·line)| = wanted for t in (0, 1).

    Near a singularity |det J| is nearly proportional to t, which gives the next guess. Bisection
    takes over when that guess leaves the bracket, and at every third step in case the guesses
    stall.
    """
    poses, active = np.empty_like(start), np.arange(len(start))
    t, low, high = wanted.copy(), np.zeros_like(wanted), np.ones_like(wanted)
    for step in range(1, _BRACKET_STEPS + 1):
        poses[active] = q = start[active] + t[:, None] * line[active]
        ratio = distance(arm.jacobian(q)) / wanted[active]
        going = np.abs(ratio - 1) > _DISTANCE_TOLERANCE
        if not going.any():
            break
        active, t, ratio = active[going], t[going], ratio[going]
        low, high = np.where(ratio < 1, t, low[going]), np.where(ratio < 1, high[going], t)
        guess = t / np.maximum(ratio, SINGULAR_RATIO)
        t = np.where((low < guess) & (guess < high) & (step % 3 > 0), guess, (low + high) / 2)
    return poses
