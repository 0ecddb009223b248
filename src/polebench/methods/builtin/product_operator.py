"""Damped least squares with a matrix A(q) that is fitted to the labels, never to the Jacobian.

Each entry of a serial arm's Jacobian is linear in the products of one term for each joint:
(1, sin q, cos q) for a joint that turns, and (1, q) for one that slides. A is given that form.

A label y for the displacement x is right if some vector w satisfies both

    A y + λ² w = x    and    Aᵀ w = y.

The first equation alone is linear least squares while w is taken as zero, which gives a first A.
Gauss–Newton steps on both equations then refine A and λ² together.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from polebench.methods import Prediction, Signature

MOST_UNKNOWNS = 6000
"""The limit on unknowns in one row of A, which is the number of products times that of joints.

It admits an arm of eight joints if the Jacobian depends on six of them.
"""
LEAST_CONDITIONING = 1e-9
"""With true poles, the answer is ⊥ where A's σ_min/σ_max is below this."""

_LINEAR_ROUNDS = 3
_MOST_ROUNDS = 15
_MOST_INNER_STEPS = 60
_TOLERANCE = 1e-12
"""The fit stops at this median error. A is of order 1, because inputs and targets are scaled."""
_NOISY = 1e-3
"""While the median error stays above this, the labels may be noisy."""
_OUTLIER = 3.0
"""A row whose error is this many times the median error gets half the weight."""
_RIDGE = 1e-5
_ROWS_AT_ONCE = 4096


class ProductOperator:
    """Answers Aᵀ(AAᵀ + λ²I)⁻¹x, with A's σ_min/σ_max as the confidence."""

    name = "Product operator"
    caveat = "has the form of the labels: damped least squares on a serial arm's kind of Jacobian"
    max_rows = 20_000

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.state: dict[str, np.ndarray] = {}

    @staticmethod
    def applies(signature: Signature) -> str | None:
        if not signature.drive:
            return "it needs an arm's structured features, in which the answer is linear in dx"
        joints = len(signature.outputs)
        if signature.true_poles and signature.drive > joints:
            return "with exact labels it needs at least as many joints as task rows"
        products = math.prod(1 + len(columns) for columns in _joint_columns(signature))
        if products * joints > MOST_UNKNOWNS:
            return (
                f"{products:,} products of joint terms times {joints} joints is past its limit "
                f"of {MOST_UNKNOWNS:,}, so hold some joints still with --lock"
            )
        return None

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        # Within narrow joint limits 1, sin q and cos q are nearly dependent. Making each joint's
        # terms orthonormal over the training rows keeps their products well conditioned.
        for joint, terms in enumerate(self._terms(inputs)):
            triangle = np.linalg.qr(terms / math.sqrt(len(terms)), mode="r")
            self.state[f"whitening{joint}"] = np.linalg.inv(triangle)
        x, y = inputs[:, -self.signature.drive :], targets.reshape(len(inputs), -1)
        coefficients, squared_damping = _fit(self._basis(inputs), x, y, self.signature.true_poles)
        self.state |= {"coefficients": coefficients, "squared_damping": np.array([squared_damping])}

    def predict(self, inputs: np.ndarray) -> Prediction:
        chunks = np.array_split(inputs, 1 + len(inputs) // _ROWS_AT_ONCE)
        matrices = np.concatenate(
            [np.tensordot(self._basis(chunk), self.state["coefficients"], 1) for chunk in chunks]
        )
        left, values, right = np.linalg.svd(matrices, full_matrices=False)
        with np.errstate(all="ignore"):  # An exact pole may divide by zero, and is then refused.
            gains = values / (values**2 + self.state["squared_damping"])
            along = _times(left.mT, inputs[:, -self.signature.drive :])
            answers = _times(right.mT, gains * along)
            conditioning = np.nan_to_num(values[:, -1] / values[:, 0])
        least = LEAST_CONDITIONING if self.signature.true_poles else 0.0
        return Prediction(answers, conditioning >= least, confidence=conditioning)

    def arrays(self) -> Mapping[str, np.ndarray]:
        return self.state

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.state = dict(arrays)

    def _terms(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Return (1, q) or (1, sin q, cos q) for each joint among the features."""
        ones = np.ones((len(inputs), 1))
        return [np.hstack([ones, inputs[:, each]]) for each in _joint_columns(self.signature)]

    def _basis(self, inputs: np.ndarray) -> np.ndarray:
        """Return every product of one term for each joint, as (rows, products)."""
        basis = np.ones((len(inputs), 1))
        for joint, terms in enumerate(self._terms(inputs)):
            whitened = terms @ self.state[f"whitening{joint}"]
            basis = np.hstack([basis * term[:, None] for term in whitened.T])
        return basis


def _joint_columns(signature: Signature) -> list[list[int]]:
    """Return the indices of each joint's feature columns.

    Features of sums of angles are left out, because the products of the joints' terms already span
    them.
    """
    slides, angles = len(signature.standardised), len(signature.angles)
    single = [k for k, weights in enumerate(signature.angles) if np.count_nonzero(weights) == 1]
    return [[k] for k in range(slides)] + [[slides + k, slides + angles + k] for k in single]


@dataclass(frozen=True)
class _Residuals:
    """The residuals of each row's equations, and the derivatives of their left-hand sides."""

    values: np.ndarray
    """(rows, equations)."""
    by_matrix: np.ndarray
    """(rows, equations, m, n): the derivatives with respect to the m × n matrix A."""
    by_damping: np.ndarray
    """(rows, equations): the derivatives with respect to λ²."""


def _fit(
    basis: np.ndarray, x: np.ndarray, y: np.ndarray, undamped: bool
) -> tuple[np.ndarray, float]:
    """Return A's coefficients, as (products, m, n), and λ²."""
    coefficients = np.zeros((basis.shape[1], x.shape[1], y.shape[1]))
    for _ in range(_LINEAR_ROUNDS):
        coefficients += _step(basis, _linear(np.tensordot(basis, coefficients, 1), x, y))[0]
    # No damped answer is larger than ‖x‖/2λ, and rows near a singularity come close to that.
    squared_damping = bound = 0.0 if undamped else (2 * np.max(_norm(y) / _norm(x))) ** -2
    w, share = np.zeros_like(x), 1.0
    for _ in range(_MOST_ROUNDS):
        matrices = np.tensordot(basis, coefficients, 1)
        residuals, w = _full(matrices, squared_damping, x, y, share * w)
        error = np.median(_norm(residuals.values))
        if error < _TOLERANCE:
            break
        # Weights that follow the fitted w make the steps converge fast, but they bias a fit to
        # noisy labels. So w's share in them fades for as long as the error stays large.
        share = share / 2 if error > _NOISY else 1.0
        change, damping_change = _step(basis, residuals)
        coefficients += change
        # λ² falls only gradually, because it does not recover from an overshoot to zero.
        squared_damping = np.clip(squared_damping + damping_change, squared_damping / 4, bound)
    return coefficients, squared_damping


def _linear(matrices: np.ndarray, x: np.ndarray, y: np.ndarray) -> _Residuals:
    """Return the residuals of A y = x."""
    weights = _reciprocal(_norm(y))
    by_matrix = np.einsum("ki,rj->rkij", np.eye(x.shape[1]), weights * y)
    return _Residuals(weights * (x - _times(matrices, y)), by_matrix, np.zeros_like(x))


def _full(
    matrices: np.ndarray, squared_damping: float, x: np.ndarray, y: np.ndarray, last_w: np.ndarray
) -> tuple[_Residuals, np.ndarray]:
    """Return the residuals of both equations that no choice of w can remove, and the best w.

    Each equation is divided by the size of the vector that A multiplies in that equation. A
    residual is then an error in A, which does not grow near a singularity as the error in the
    answer does.
    """
    rows, m, n = matrices.shape
    size_of_w = _norm(last_w) + _norm(y) ** 2 / _norm(x)  # A true w is at least the second term.
    weights = np.hstack([_reciprocal(_norm(y)).repeat(m, 1), _reciprocal(size_of_w).repeat(n, 1)])
    damping = np.broadcast_to(squared_damping * np.eye(m), (rows, m, m))
    by_w = weights[..., None] * np.concatenate([damping, matrices.mT], axis=1)
    # After this rotation the first m equations fix w, and the other n are free of it.
    rotation, triangle = np.linalg.qr(by_w, mode="complete")
    mixing = rotation.mT * weights[:, None]
    rotated = _times(mixing, np.hstack([x - _times(matrices, y), y]))
    w = np.linalg.solve(triangle[:, :m], rotated[:, :m, None])[..., 0]
    first, second = mixing[:, m:, :m], mixing[:, m:, m:]
    by_matrix = np.einsum("rki,rj->rkij", first, y) + np.einsum("rkj,ri->rkij", second, w)
    by_damping = _times(first, w) if squared_damping else np.zeros_like(y)
    return _Residuals(rotated[:, m:], by_matrix, by_damping), w


def _step(basis: np.ndarray, residuals: _Residuals) -> tuple[np.ndarray, float]:
    """Return the Gauss–Newton step of the coefficients and of λ², by conjugate gradients.

    A step needs only two correct digits, so the iterations use float32. The next round corrects the
    remaining error.
    """
    from scipy.linalg import cho_factor, cho_solve  # Late, as they are slow to import.
    from scipy.sparse.linalg import LinearOperator, cg

    errors = _norm(residuals.values)
    weights = 1 / np.hypot(1, errors / (_OUTLIER * np.median(errors) + _TOLERANCE))[:, None]
    rows, equations, m, n = residuals.by_matrix.shape
    by_matrix = weights[..., None, None] * residuals.by_matrix
    factor = cho_factor(_shared_normal_matrix(basis, by_matrix), check_finite=False)
    basis, products = basis.astype(np.float32), basis.shape[1]
    by_entry = by_matrix.reshape(rows, equations, m * n).astype(np.float32)
    by_damping = (weights * residuals.by_damping).astype(np.float32)
    damping_curvature = np.vdot(by_damping, by_damping) or 1.0

    # The unknowns are one vector: the coefficients, and then λ².
    def effect(step: np.ndarray) -> np.ndarray:
        step = step.astype(np.float32)
        return _times(by_entry, basis @ step[:-1].reshape(products, -1)) + step[-1] * by_damping

    def gradient(values: np.ndarray) -> np.ndarray:
        values = values.astype(np.float32)
        both = np.append(basis.T @ _times(by_entry.mT, values), np.vdot(by_damping, values))
        return both.astype(np.float64)

    def precondition(step: np.ndarray) -> np.ndarray:
        columns = step[:-1].reshape(products, m, n).mT.reshape(-1, m)
        solved = cho_solve(factor, columns, check_finite=False).reshape(products, n, m).mT
        return np.append(solved, step[-1] / damping_curvature)

    shape = (products * m * n + 1,) * 2
    step, _ = cg(
        LinearOperator(shape, lambda step: gradient(effect(step)), dtype=float),
        gradient(weights * residuals.values),
        M=LinearOperator(shape, precondition, dtype=float),
        rtol=1e-2,
        maxiter=_MOST_INNER_STEPS,
    )
    return step[:-1].reshape(products, m, n), step[-1]


def _shared_normal_matrix(basis: np.ndarray, by_matrix: np.ndarray) -> np.ndarray:
    """Return the normal matrix of one row of A, averaged over A's rows, with a small ridge.

    It approximates the full normal matrix, which has m² times as many entries. The ridge keeps
    steps small in directions that the equations leave undetermined. For example, A y = x does not
    determine A along the null space of a redundant arm.
    """
    rows, _, m, n = by_matrix.shape
    stacked, products = by_matrix.reshape(rows, -1, n), basis.shape[1]
    curvature = stacked.mT @ stacked / m
    blocks = np.empty((products, n, products, n))
    for i, j in itertools.combinations_with_replacement(range(n), 2):
        blocks[:, i, :, j] = blocks[:, j, :, i] = basis.T @ (basis * curvature[:, i, j, None])
    normal = blocks.reshape(products * n, -1)
    normal[np.diag_indices_from(normal)] += _RIDGE * normal.diagonal().mean()
    return normal


def _reciprocal(sizes: np.ndarray) -> np.ndarray:
    """Return 1/(size + median size) as a column, so that the smallest rows do not dominate."""
    return 1 / (sizes + np.median(sizes))[:, None]


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)
