"""Fitting y = P/qᵏ to rows, where the polynomials P and q have given bases.

Sanathanan and Koerner's reweighting finds the poles, and Gauss–Newton then minimises the true
residual. P enters linearly, so both stages iterate only on q, and P is found by linear least
squares (variable projection).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

ROUNDING = 1e-13
"""A relative error below this counts as zero."""
_REWEIGHTINGS = 4
_STEPS = 8
_STEPS_OF_A_POWER = 20
_DAMPINGS = (0.0, 0.1, 1.0, 10.0)
_STALLED = 0.99
_TINY = 1e-150


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


@dataclass(frozen=True)
class Targets:
    """Targets (rows, outputs), and how errors are measured on them.

    An error counts as absolute where the answer lies within `floor` of `centre`, and as relative
    elsewhere. Otherwise the few rows nearest to a pole would decide the whole fit.
    """

    values: np.ndarray
    centre: np.ndarray
    floor: float

    def size_of(self, answers: np.ndarray) -> np.ndarray:
        return np.hypot(norms(answers - self.centre), self.floor)

    @cached_property
    def size(self) -> np.ndarray:
        return self.size_of(self.values)

    def errors(self, answers: np.ndarray) -> np.ndarray:
        """Return each row's relative error, which grows only as a logarithm once it is large."""
        between = np.sqrt(self.size * self.size_of(answers))
        return 2 * np.arcsinh(norms(answers - self.values) / (2 * between))


@dataclass(frozen=True)
class Ratio:
    """The coefficients of P and q, with the values and errors that they give on the rows."""

    numerator: np.ndarray
    denominator: np.ndarray
    q: np.ndarray
    divisor: np.ndarray
    """qᵏ, never exactly zero."""
    answers: np.ndarray
    errors: np.ndarray

    @property
    def loss(self) -> float:
        return float(np.nan_to_num(np.mean(self.errors**2), nan=np.inf))


class Solution(NamedTuple):
    ratio: Ratio
    leverage: np.ndarray
    """Each row's influence on its own fitted value, from 0 to 1."""
    uncertainty: np.ndarray
    """A square root of the covariance of q's coefficients."""
    rounds: int


@dataclass(frozen=True)
class Solver:
    """The bases of P and q on the rows, the power k, and the targets."""

    above: np.ndarray
    below: np.ndarray
    power: int
    targets: Targets

    def evaluate(self, numerator: np.ndarray, denominator: np.ndarray) -> Ratio:
        q = self.below @ denominator
        divisor = q**self.power
        divisor[np.abs(divisor) < _TINY] = _TINY
        answers = self.above @ numerator / divisor[:, None]
        return Ratio(numerator, denominator, q, divisor, answers, self.targets.errors(answers))

    def solve(self, earlier: Ratio | None, q: np.ndarray | None) -> Solution:
        """Fit the rows. `earlier` gives the initial row weights, and `q` the initial guess."""
        linear = _Linearised(self, earlier)
        best = None if q is None else linear.ratio(q)
        rounds = 1
        if self.power == 1 and self.below.shape[1] > 1:
            previous = np.inf
            for _ in range(_REWEIGHTINGS):
                ratio = linear.ratio(linear.reweighted())
                best = ratio if best is None or ratio.loss < best.loss else best
                if not ROUNDING**2 < ratio.loss < 0.8 * previous:
                    break
                previous, rounds = ratio.loss, rounds + 1
                linear = _Linearised(self, ratio)
        assert best is not None
        for _ in range(_STEPS if self.power == 1 else _STEPS_OF_A_POWER):
            linear, rounds = _Linearised(self, best), rounds + 1
            before = best.loss
            best = linear.ratio(best.denominator)
            step = _GaussNewton(linear, best)
            tried = (linear.ratio(step.moved(damping)) for damping in _DAMPINGS)
            best = next((ratio for ratio in tried if ratio.loss < best.loss), best)
            if not best.loss < _STALLED * before:
                break
        return Solution(best, step.leverage(), step.uncertainty(), rounds)


class _Linearised:
    """The fit with fixed row weights, which make P − y·qᵏ approximate the relative error."""

    def __init__(self, solver: Solver, ratio: Ratio | None) -> None:
        self.solver, targets = solver, solver.targets
        divisor, answers = (ratio.divisor, ratio.answers) if ratio else (1.0, targets.values)
        miss = norms(answers - targets.values)
        # Weights and slopes that follow the targets' noise would bias the fit, so they follow the
        # answers, except where those are far off.
        trust = 1 / (1 + (miss / targets.size) ** 4)
        self.smoothed = targets.values + trust[:, None] * (answers - targets.values)
        self.size = targets.size_of(self.smoothed)
        self.weights = 1 / (np.abs(divisor) * np.hypot(self.size, miss))
        self.span, self.unmixing = _orthonormal(self.weights[:, None] * solver.above)

    def ratio(self, denominator: np.ndarray) -> Ratio:
        """Return the best ratio that has this q."""
        solver = self.solver
        divisor = (solver.below @ denominator) ** solver.power
        wanted = (self.weights * divisor)[:, None] * solver.targets.values
        return solver.evaluate(self.unmixing @ (self.span.T @ wanted), denominator)

    def slopes(self, values: np.ndarray, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the derivatives of the residual with respect to q, after P is projected out.

        The first matrix holds the derivatives, with one row for each pair of a sample and an
        output. Each column belongs to one direction of change in q, scaled so that all directions
        change the divisor by the same relative amount. The second matrix holds these directions as
        coefficients of q.
        """
        scaled = (self.weights * self.size * factor)[:, None] * self.solver.below
        changes, coefficients = _orthonormal(scaled)
        slopes = (values / self.size[:, None])[:, :, None] * changes[:, None, :]
        slopes = slopes.reshape(len(values), -1)
        slopes -= self.span @ (self.span.T @ slopes)
        return slopes.reshape(values.size, -1), coefficients

    def reweighted(self) -> np.ndarray:
        """Return the q that minimises the weighted P − y·q: one round of Sanathanan–Koerner."""
        slopes, coefficients = self.slopes(self.solver.targets.values, np.ones(1))
        q = coefficients @ np.linalg.svd(_triangle(slopes))[2][-1]
        return q / np.linalg.norm(q)


class _GaussNewton:
    """The true residual, linearised around one ratio."""

    def __init__(self, linear: _Linearised, ratio: Ratio) -> None:
        self.linear, self.ratio = linear, ratio
        power, targets = linear.solver.power, linear.solver.targets.values
        slopes, coefficients = linear.slopes(linear.smoothed, power * ratio.q ** (power - 1))
        # Scaling q changes no answer, so that direction is left out.
        scaling = np.linalg.lstsq(coefficients, ratio.denominator)[0]
        others = np.linalg.qr(scaling[:, None], mode="complete")[0][:, 1:]
        self.slopes = slopes @ others
        self.residual = (linear.weights * ratio.divisor)[:, None] * (ratio.answers - targets)
        triangle = _triangle(np.column_stack([self.slopes, self.residual.ravel()]))
        left, singular, self.right = np.linalg.svd(triangle[:-1, :-1])
        self.singular = np.maximum(singular, ROUNDING / 100)
        self.pull = left.T @ triangle[:-1, -1]
        self.directions = coefficients @ others @ self.right.T
        self.noise = max(np.sqrt(np.mean(self.residual**2)), ROUNDING / 100)

    def moved(self, damping: float) -> np.ndarray:
        """Return q after one damped step.

        A damping of 1 suppresses the directions that the data cannot determine because of noise.
        """
        held = (damping * self.noise) ** 2
        step = self.singular * self.pull / (self.singular**2 + held)
        q = self.ratio.denominator + self.directions @ step
        return q / np.linalg.norm(q)

    def leverage(self) -> np.ndarray:
        through_q = norms(self.slopes @ (self.right.T / self.singular)) ** 2
        return norms(self.linear.span) ** 2 + through_q.reshape(self.residual.shape).mean(axis=1)

    def uncertainty(self) -> np.ndarray:
        return self.noise * self.directions / self.singular


def _triangle(matrix: np.ndarray) -> np.ndarray:
    """Return a square matrix with the same singular values and right vectors as a tall one."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _orthonormal(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an orthonormal basis of the columns, and T such that `matrix @ T` is that basis."""
    from scipy.linalg import qr  # Late, as it is slow to import.

    span, triangle = qr(matrix, mode="economic", check_finite=False)
    return span, np.linalg.inv(triangle)
