"""Conformal intervals, whose width follows the size of the answer.

The error of an answer ŷ at a distance r from the median target is taken to have the scale

    a + b |ŷ| + c r + d r².

The first three terms stand for noise. The last is what a slightly misplaced pole adds. The factors
are fitted to the errors on held-out rows, and a quantile of those errors, each divided by its
scale, turns the scale into an interval. This is locally weighted conformal prediction.
"""

import math

import numpy as np
from scipy.optimize import minimize

_FREEDOM = 4.0
"""The factors maximise a Student's t likelihood, so that a few outliers do not decide them."""
_DOUBT = 4.0
"""An answer may be a pole if so many times its term d r² exceeds r itself."""
_TINY = 1e-15


class Intervals:
    """What held-out rows tell of each output's errors. All is in the units that methods answer in.

    Args:
        targets: all the finite targets.
        zero: where the zero of the user's units lies.
        answers: to held-out rows.
        errors: the absolute errors of those answers.
        may_diverge: whether the largest targets lie far beyond the usual ones.

    Attributes:
        median: of the targets.
        limit: the r beyond which an answer is so uncertain that its input may be the pole itself.
        typical_error: the median norm of the errors.
    """

    def __init__(
        self,
        targets: np.ndarray,
        zero: np.ndarray,
        answers: np.ndarray,
        errors: np.ndarray,
        may_diverge: bool,
    ) -> None:
        self.median, self._zero = np.median(targets, axis=0), zero
        terms = self._terms(answers)
        factors = np.array([_likeliest(terms[:, k], each) for k, each in enumerate(errors.T)])
        # Few rows lie near enough to a pole to show d. But a fit knows the largest answer no
        # better than the noise of that one row allows.
        sizes = np.linalg.norm(targets - self.median, axis=1)
        largest = float(sizes.max()) or 1.0
        noise = (self._terms(targets[[sizes.argmax()]])[0] * factors)[:, :-1].sum(axis=1)
        raised = np.maximum(factors[:, -1], noise / largest**2)
        if may_diverge:
            factors[:, -1] = raised

        self._factors = factors
        self._scores = errors / self._scale(answers)
        self.limit = max(1 / (_DOUBT * float(np.linalg.norm(raised))), 2 * largest)
        self.typical_error = float(np.median(np.linalg.norm(errors, axis=1)))

    def around(self, answers: np.ndarray, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper bounds. A refused answer has none."""
        half = conformal_quantile(self._scores, coverage) * self._scale(answers)
        refused = np.isnan(answers)
        return np.where(refused, -np.inf, answers - half), np.where(refused, np.inf, answers + half)

    def _scale(self, answers: np.ndarray) -> np.ndarray:
        return (self._terms(answers) * self._factors).sum(axis=2)

    def _terms(self, answers: np.ndarray) -> np.ndarray:
        """Return the four terms of the scale, as (rows, outputs, 4)."""
        r = np.linalg.norm(answers - self.median, axis=1, keepdims=True)
        return np.stack(np.broadcast_arrays(1.0, np.abs(answers - self._zero), r, r**2), axis=2)


def conformal_quantile(scores: np.ndarray, coverage: float) -> np.ndarray:
    """Return, for each column, what a new score stays below with at least that probability."""
    rank = math.ceil(round(coverage * (len(scores) + 1), 9))
    unbounded = np.full((1, scores.shape[1]), np.inf)
    return np.vstack([np.sort(scores, axis=0), unbounded])[max(rank, 1) - 1]


def _likeliest(terms: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the positive factors of the terms under which the errors are most likely."""
    if not len(errors):
        return np.ones(terms.shape[1])
    errors = np.maximum(errors, _TINY)
    start = np.log(np.median(errors) / np.maximum(np.median(terms, axis=0), 1) / terms.shape[1])

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        scale = terms @ np.exp(logs)
        squared = np.square(errors / scale) / _FREEDOM
        value = np.log(scale) + (_FREEDOM + 1) / 2 * np.log1p(squared)
        slope = (1 - (_FREEDOM + 1) * squared / (1 + squared)) / scale
        return value.sum(), slope @ terms * np.exp(logs)

    bounds = [(each - 40, each + 20) for each in start]
    return np.exp(minimize(loss, start, jac=True, bounds=bounds).x)
