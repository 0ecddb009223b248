"""Paired statistics on log ratios of errors, with one pair for each seed or task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polebench import limits

ALPHA = 0.05
POWER = 0.8
MIN_PAIRS = 5
"""A verdict needs at least this many seeds, or tasks."""
RATIO_LIMIT = 1e15
"""Ratios are clipped to between this and its inverse, so that a zero error has a logarithm."""
TIE = 1e-12
"""A log ratio nearer to zero than this is treated as rounding error, and counts as a tie."""
FLIPS = 9_999
"""The most sign patterns that the sign-flip test tries. If there are more, it samples them."""
_LARGEST_HALF_WIDTH = 600.0
"""The largest half-width of an interval of log ratios. Past it, the ends would overflow."""


@dataclass(frozen=True)
class Variance:
    """An estimated variance of a mean, with its degrees of freedom."""

    value: float
    freedom: float

    def __add__(self, other: "Variance") -> "Variance":
        """Return the sum of two independent parts, with Satterthwaite's degrees of freedom."""
        if not (total := self.value + other.value):
            return self
        spread = sum((part.value / total) ** 2 / part.freedom for part in (self, other))
        return Variance(total, 1 / spread)

    def half_width(self, alpha: float) -> float:
        """Return the half-width of the two-sided t interval at the significance level `alpha`."""
        from scipy.special import stdtrit  # Late, to keep the command quick to start.

        return float(stdtrit(self.freedom, 1 - alpha / 2)) * math.sqrt(self.value)


def seed_variance(logs: Sequence[float]) -> Variance:
    """Return the variance of the mean over two seeds or more."""
    return Variance(float(np.var(logs, ddof=1)) / len(logs), len(logs) - 1)


@dataclass(frozen=True)
class Paired:
    """One method's errors against another's. A ratio below 1 favours the first."""

    logs: tuple[float, ...]
    """The log ratio of each pair."""
    ratio: float
    """The geometric mean of the ratios."""
    interval: tuple[float, float] | None
    """The unadjusted 95% t interval of the ratio. It is None if there is only one pair."""
    p: float
    """The unadjusted p of the two-sided t-test."""
    rows: Variance | None = None
    """The variance from the sampling of test rows, if all seeds share one dataset."""

    @property
    def count(self) -> int:
        return len(self.logs)

    @property
    def won(self) -> int:
        return sum(log < 0 for log in self.logs)


def log_ratio(error: float, other: float) -> float:
    """Return log(error / other), clipped by `RATIO_LIMIT`.

    Two zeros, or two infinities, are a tie.
    """
    limit = math.log(RATIO_LIMIT)
    if error == other:
        return 0.0
    if error <= 0 or other <= 0:
        return limit if error > other else -limit
    log = math.log(error) - math.log(other)
    return 0.0 if abs(log) < TIE else max(-limit, min(log, limit))


def compare(
    errors: Sequence[float | None], others: Sequence[float | None], rows: Variance | None = None
) -> Paired | None:
    """Compare two methods' errors, paired by position, on the seeds where both have an error.

    The result is None if there is no such seed. `rows` is the variance from the sampling of test
    rows. When all seeds share their rows, the spread over seeds does not include that variance.
    """
    from scipy.special import stdtr

    pairs = zip(errors, others, strict=True)
    logs = tuple(log_ratio(a, b) for a, b in pairs if a is not None and b is not None)
    if not logs:
        return None
    mean = float(np.mean(logs))
    if len(logs) == 1:
        return Paired(logs, math.exp(mean), None, 1.0)
    variance = seed_variance(logs) + rows if rows else seed_variance(logs)
    if variance.value:
        p = 2 * float(stdtr(variance.freedom, -abs(mean) / math.sqrt(variance.value)))
    else:
        p = 0.0 if mean else 1.0
    half_width = min(variance.half_width(ALPHA), _LARGEST_HALF_WIDTH)
    interval = math.exp(mean - half_width), math.exp(mean + half_width)
    return Paired(logs, math.exp(mean), interval, p, rows)


@dataclass(frozen=True)
class Spread:
    """How much one method's error varies over the seeds, compared with another's.

    No significance test is made, because a test of spread has little power with ten seeds or fewer.
    """

    variance_ratio: float | None
    """The ratio of the variances of the two methods' errors.

    Smaller errors also have a smaller variance, so this ratio overstates the stability of the more
    accurate method.
    """
    factor: float
    """The geometric standard deviation of the first method's errors."""
    other_factor: float


def compare_spreads(
    errors: Sequence[float | None], others: Sequence[float | None]
) -> Spread | None:
    """Return the two methods' spreads over the seeds on which both errors are positive.

    The result is None if there are too few such seeds.
    """
    pairs = np.array([pair for pair in zip(errors, others, strict=True) if all(pair)], float)
    if len(pairs) < MIN_PAIRS:
        return None
    own, other = np.var(pairs / pairs.max(), axis=0, ddof=1)
    factors = np.exp(np.log(pairs).std(axis=0, ddof=1).clip(max=_LARGEST_HALF_WIDTH)).tolist()
    return Spread(float(own / other) if other else None, *factors)


def sign_flip_p(logs: Sequence[float]) -> float:
    """Return the share of sign patterns whose mean is as far from zero as the observed one."""
    from scipy.stats import permutation_test

    test = permutation_test(
        (logs,), np.mean, permutation_type="samples", n_resamples=FLIPS, vectorized=True, rng=0
    )
    return float(test.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm's step-down adjustment, in the order given."""
    adjusted, largest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        largest = max(largest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(largest, 1.0)
    return adjusted


def fresh_seeds(
    logs: Sequence[float], comparisons: int, rows: Variance | None = None
) -> int | None:
    """Estimate how many seeds another study needs to detect the observed difference.

    The estimate is for a test with power `POWER`, at the strictest level of Holm's correction. It
    is None if no allowed number of seeds is enough. That happens, for example, when the variance
    from shared `rows` is too large, since more seeds do not reduce that variance.
    """
    from scipy.special import stdtrit

    effect, spread = abs(np.mean(logs)), float(np.var(logs, ddof=1))
    for seeds in range(MIN_PAIRS, limits.SEEDS + 1):
        variance = Variance(spread / seeds, seeds - 1)
        if rows:
            variance += rows
        margin = stdtrit(variance.freedom, POWER) * math.sqrt(variance.value)
        if effect > variance.half_width(ALPHA / comparisons) + margin:
            return seeds
    return None


def geometric_mean(values: Sequence[float]) -> float:
    if min(values) <= 0:
        return 0.0
    # Rounding must not carry the mean of the largest floats past them.
    logs = [math.log(value) for value in values]
    return math.exp(min(math.fsum(logs) / len(logs), max(logs)))
