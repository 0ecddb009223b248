"""Joint steps for a wanted tip displacement, and how near a Jacobian is to singular.

Every function takes a stack of Jacobians (N, m, n), of any shape m × n.
"""

import numpy as np

from polebench.robots.arrays import Floats, Mask, gram, in_chunks, norm, wide

DAMPING = 0.01

SINGULAR_RATIO = 1e-12
"""J counts as exactly singular where σ_min/σ_max is below this."""


def damped_step(jacobian: Floats, dx: Floats, damping: float | Floats = DAMPING) -> Floats:
    """Damped least squares, dq = Jᵀ(JJᵀ + λ²I)⁻¹dx, with λ > 0 a scalar or one per sample."""
    return in_chunks(_damped_step, jacobian, dx, np.broadcast_to(damping, len(dx)))


def exact_step(jacobian: Floats, dx: Floats) -> tuple[Floats, Mask, Floats]:
    """Return dq = J⁺dx, a mask of where J is singular (dq is 0 there), and the pole direction.

    The pole direction is the unit vector along which dq diverges: v · sign(uᵀdx), where u and v are
    the singular vectors of σ_min. Exactly on a singularity its sign is arbitrary.
    """
    packed = in_chunks(_exact_step, jacobian, dx)
    return packed[:, 0].copy(), packed[:, 1, 0] > 0, packed[:, 2].copy()


def singular_values(jacobian: Floats) -> Floats:
    """Return the singular values of each J, (N, min(m, n)), largest first."""
    if min(jacobian.shape[1:]) != 2:
        return np.linalg.svd(jacobian, compute_uv=False)
    # σ₁² is the larger eigenvalue of JJᵀ. The smaller would lose half its digits: use σ₁σ₂.
    (a, b), (_, c) = gram(wide(jacobian)).transpose(1, 2, 0)
    largest = np.sqrt((a + c) / 2 + np.hypot((a - c) / 2, b))
    return np.column_stack([largest, distance(jacobian) / np.where(largest > 0, largest, 1)])


def distance(jacobian: Floats) -> Floats:
    """|det J|, as the product of the singular values. Unlike √det(JJᵀ) it is never NaN."""
    signed = signed_distance(jacobian)
    return in_chunks(_volume, wide(jacobian)) if signed is None else np.abs(signed)


def signed_distance(jacobian: Floats) -> Floats | None:
    """det J, or None if J is not square."""
    if jacobian.shape[1:] == (2, 2):
        return jacobian[:, 0, 0] * jacobian[:, 1, 1] - jacobian[:, 0, 1] * jacobian[:, 1, 0]
    return np.linalg.det(jacobian) if jacobian.shape[1] == jacobian.shape[2] else None


def _damped_step(jacobian: Floats, dx: Floats, damping: Floats) -> Floats:
    matrix = gram(jacobian)
    np.einsum("nii->in", matrix)[:] += damping**2
    return np.einsum("nij,ni->nj", jacobian, _solve(matrix, dx))


def _solve(matrix: Floats, vector: Floats) -> Floats:
    """Return A⁻¹b for positive definite A. The 2 × 2 case avoids LAPACK, for speed."""
    if matrix.shape[1] != 2:
        return np.linalg.solve(matrix, vector[..., None])[..., 0]
    (a, b), (_, c) = matrix.transpose(1, 2, 0)
    first, second = vector.T
    y = (second - b / a * first) / (c - b / a * b)
    return np.column_stack([(first - b * y) / a, y])


def _exact_step(jacobian: Floats, dx: Floats) -> Floats:
    """The step, the mask and the direction, stacked as (N, 3, n)."""
    u, values, vt = np.linalg.svd(jacobian, full_matrices=False)
    bottom = (values[:, -1:] < SINGULAR_RATIO * values[:, :1]) | (values[:, :1] == 0)
    along = np.einsum("nik,ni->nk", u, dx)
    step = np.einsum("nk,nkj->nj", along / np.where(bottom, np.inf, values), vt)
    direction = np.copysign(1.0, along[:, -1:]) * vt[:, -1]
    return np.stack(np.broadcast_arrays(step, bottom, direction), axis=1)


def _volume(matrices: Floats) -> Floats:
    """The volume that the rows span, by modified Gram–Schmidt, which is as stable as an SVD."""
    rows, volume = list(matrices.swapaxes(0, 1)), np.ones(len(matrices))
    while rows:
        length = norm(rows[0])
        unit = rows[0] / np.where(length > 0, length, 1)[:, None]
        rows = [row - np.einsum("ni,ni->n", row, unit)[:, None] * unit for row in rows[1:]]
        volume *= length
    return volume
