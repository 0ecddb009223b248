"""Choosing the degrees of a ratio of polynomials, by the leave-one-out error."""

import contextlib
import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from polebench.methods.builtin.rational_basis import Arnoldi
from polebench.methods.builtin.rational_solver import (
    ROUNDING,
    Ratio,
    Solution,
    Solver,
    Targets,
    norms,
)
from polebench.methods.builtin.rational_spikes import Gaps

_SEARCH_ROWS = 1500
"""The wide search, the basis and the test for false spikes use a sample of this many rows."""
_MOST_TERMS = 400
"""The most coefficients that q and one output's P may have together."""
_MOST_UNKNOWNS_PER_VALUE = 0.7
_HIGHEST_POWER = 16
_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, 60)
_PATIENCE = 3
_EXACT = 1e-12
"""All fits with an error below this count as equally good, so the fewest coefficients win."""
_POOR = 0.3
"""A fit with a larger error has not yet found the shape of the data."""
_WORK = 2.5e9
"""The multiplications that one stage of the search may spend. A time limit is not repeatable."""
_WORK_PER_SLOPE = 150
_WORK_PER_ROW = 1500
_WORK_PER_ROUND = 2e6
"""These three constants estimate the cost of a solver round beyond its matrix products."""


class Degrees(NamedTuple):
    """The total degrees of P and q, and the power k of q, which exceeds 1 only for a linear q."""

    numerator: int
    denominator: int
    power: int = 1

    def neighbours(self) -> list["Degrees"]:
        """Return the degrees to try next, the simpler ones first."""
        m, n, k = self
        if k == 1:
            near = [(m - 1, n - 1, 1), (m, n - 1, 1), (m - 1, n, 1), (m, min(n, 1), max(n, 1))]
            near += [(m + 1, n, 1), (m, n + 1, 1), (m + 1, n + 1, 1)]
        else:
            near = [(m - 1, 1, k - 1), (m - 1, 1, k), (m, 1, k - 1), (m, 0, 1)]
            near += [(m + 1, 1, k), (m, 1, k + 1), (m + 1, 1, k + 1), (m, k, 1)]
        return [Degrees(*each) for each in near if min(each) >= 0 and each[2] <= _HIGHEST_POWER]


@dataclass(frozen=True)
class Candidate:
    degrees: Degrees
    solution: Solution
    error: float
    """The mean leave-one-out error."""
    score: float
    """The logarithm of that error, with penalties for unknowns and for false spikes."""


_score = attrgetter("score")

Guess = Callable[[Ratio, int, Solver], tuple[Ratio, np.ndarray | None]]
"""Maps an earlier fit and its power k to a starting point for the next fit.

The starting point is a ratio that gives the initial row weights, and the initial q.
"""


def _same_poles(earlier: Ratio, power: int, solver: Solver) -> tuple[Ratio, np.ndarray | None]:
    """Start from the q that best matches the earlier fit's denominator, if there is such a q."""
    rows, terms = solver.below.shape
    missing = terms - len(earlier.denominator)
    if solver.power == power and missing >= 0:
        return earlier, np.pad(earlier.denominator, (0, missing))
    if solver.power == 1:
        return earlier, None if terms > 1 else np.ones(1)
    scaled = solver.below / np.abs(earlier.divisor[:, None]) ** (1 / solver.power)
    if not missing:
        return earlier, np.linalg.lstsq(scaled, np.sign(earlier.q))[0]
    # An even power hides the sign of q, so q² is fitted as a quadratic form, of rank one.
    products = (scaled[:, :, None] * scaled[:, None, :]).reshape(rows, -1)
    form = np.linalg.lstsq(products, np.ones(rows))[0].reshape(terms, terms)
    return earlier, np.linalg.eigh(form)[1][:, -1]


def _one_more_peak(earlier: Ratio, power: int, solver: Solver) -> tuple[Ratio, np.ndarray | None]:
    """Start from the earlier fit plus one narrow resonance. The task must have one input.

    The resonance is placed at the three adjacent rows whose summed error is largest.
    """
    x = solver.below[:, 1]
    order = np.argsort(x)
    misses = (earlier.answers - solver.targets.values) / solver.targets.size[:, None]
    misses = misses[order]
    worst = norms(misses[:-2] + misses[1:-1] + misses[2:]).argmax()
    before, middle, after = x[order[worst : worst + 3]]
    width = max(after - before, np.ptp(x) / len(x))
    q = earlier.q * ((x - middle) ** 2 + width**2)
    coefficients = np.linalg.lstsq(solver.below, q)[0]
    return replace(earlier, divisor=q), coefficients / np.linalg.norm(coefficients)


@dataclass(frozen=True)
class Rows:
    """The rows of a search: the polynomials' inputs `x` and the linear inputs `drive`.

    The basis (`arnoldi`) and the segments between neighbours (`gaps`) are built on a sample of the
    rows.
    """

    x: np.ndarray
    drive: np.ndarray
    arnoldi: Arnoldi
    gaps: Gaps


class Search:
    """Fits candidates to the same rows, and keeps the best fit for each choice of degrees."""

    def __init__(self, rows: Rows, targets: Targets) -> None:
        self.rows, self.targets = rows, targets
        self._tried: dict[Degrees, Candidate | None] = {}
        self._values = np.ones((len(rows.x), 1))
        self._work = 0.0
        self._budget = _WORK * np.clip(len(rows.x) / _SEARCH_ROWS, 0.1, 1.0)

    @property
    def best(self) -> Candidate:
        if not (leaders := self._leaders(1)):
            raise ArithmeticError("not even a constant can be fitted to its rows")
        return leaders[0]

    def explore(self) -> None:
        """Try increasing degrees in each family of ratios, and then refine the best fits."""
        constant = self._fit(Degrees(0, 0), None)
        self._ascend([Degrees(degree, degree) for degree in _LADDER], None, 1.0)
        general = self.best
        if general.error > _EXACT:
            self._ascend([Degrees(degree, 0) for degree in _LADDER], None, 0.1)
        if general.error > _EXACT and self.rows.arnoldi.terms(1) == 2:
            peaks = [Degrees(degree, degree) for degree in range(2, _LADDER[-1], 2)]
            self._ascend(peaks, constant, 0.5, _one_more_peak)
        if general.degrees.denominator > 1:
            powers = range(general.degrees.denominator, _HIGHEST_POWER + 1)
            self._ascend([Degrees(power, 1, power) for power in powers], general, 0.1)
        self._refine(2, self._work + self._budget)

    def adopt(self, winner: Candidate) -> bool:
        """Fit another search's winner to this search's rows, and tell whether that succeeded."""
        return self._fit(winner.degrees, winner) is not None

    def refine(self) -> None:
        self._refine(1, 1.5 * self._budget)

    def _refine(self, leaders: int, limit: float) -> None:
        """Fit the untried neighbours of the best candidates, until the work reaches `limit`."""
        while moves := [
            (degrees, leader)
            for leader in self._leaders(leaders)
            for degrees in leader.degrees.neighbours()
            if degrees not in self._tried
            and (self.best.error > _EXACT or sum(degrees[:2]) < sum(self.best.degrees[:2]))
            and self._work + 4 * self.round_work(degrees) < limit
        ]:
            self._fit(*moves[0])

    def _fit(
        self, degrees: Degrees, start: Candidate | None, guess: Guess = _same_poles
    ) -> Candidate | None:
        """Fit one candidate, unless it is too large. `start` may be a fit to other rows."""
        found = None
        if self.round_work(degrees) < math.inf:
            with contextlib.suppress(np.linalg.LinAlgError):
                found = self._judged(degrees, self._solved(degrees, start, guess))
        fits = filter(None, [self._tried.get(degrees), found])
        self._tried[degrees] = min(fits, key=_score, default=None)
        return found

    def _leaders(self, count: int) -> list[Candidate]:
        return heapq.nsmallest(count, filter(None, self._tried.values()), key=_score)

    def _ascend(
        self,
        ladder: list[Degrees],
        start: Candidate | None,
        share: float,
        guess: Guess = _same_poles,
    ) -> None:
        """Fit the degrees of the ladder in turn, each starting from the previous fit.

        Stop when the error stalls, or when `share` of the work budget is spent.
        """
        limit, lowest, stalls = self._work + share * self._budget, math.inf, 0
        for degrees in ladder:
            if (
                stalls >= _PATIENCE
                or lowest < _EXACT
                or self._work + self.round_work(degrees) > limit
            ):
                return
            if not (start := self._fit(degrees, start, guess)):
                return
            # With many poles, nothing improves until the degree is high enough for all of them.
            is_hopeful = start.error < 0.97 * lowest or self.best.error > _POOR
            stalls = 0 if is_hopeful else stalls + 1
            lowest = min(lowest, start.error)

    def round_work(self, degrees: Degrees) -> float:
        """Return the work of one round of a candidate's fit; infinity if it is too large."""
        above, below = (self.rows.arnoldi.terms(degree) for degree in degrees[:2])
        if above is None or below is None:
            return math.inf
        rows, outputs = self.targets.values.shape
        above *= self.rows.drive.shape[1]
        has_enough_rows = above * outputs + below - 1 <= _MOST_UNKNOWNS_PER_VALUE * rows * outputs
        if any(degrees[:2]) and not (has_enough_rows and above + below <= _MOST_TERMS):
            return math.inf
        per_row = (above + below) * (above + outputs * below) + _WORK_PER_ROW
        per_row += outputs * below * _WORK_PER_SLOPE
        return rows * per_row + _WORK_PER_ROUND

    def _solver(self, degrees: Degrees) -> Solver:
        x, drive, arnoldi = self.rows.x, self.rows.drive, self.rows.arnoldi
        above, below = (arnoldi.terms(degree) or 1 for degree in degrees[:2])
        if self._values.shape[1] < max(above, below):
            self._values = arnoldi.basis(max(degrees[:2])).at(x)
        driven = (self._values[:, :above, None] * drive[:, None, :]).reshape(len(x), -1)
        return Solver(driven, self._values[:, :below], degrees.power, self.targets)

    def _solved(self, degrees: Degrees, start: Candidate | None, guess: Guess) -> Solution:
        solver = self._solver(degrees)
        if start is None:
            solution = solver.solve(None, np.eye(solver.below.shape[1])[0])
        else:
            ratio = start.solution.ratio
            earlier = self._solver(start.degrees).evaluate(ratio.numerator, ratio.denominator)
            solution = solver.solve(*guess(earlier, start.degrees.power, solver))
        self._work += solution.rounds * self.round_work(degrees)
        return solution

    def _judged(self, degrees: Degrees, solution: Solution) -> Candidate | None:
        ratio, values = solution.ratio, self.targets.values
        # To first order, this is each row's error under a fit to all the other rows.
        left_out = ratio.errors / np.maximum(1 - solution.leverage, 1e-9)
        # Where q is lost in rounding, as it can be on inputs that span decades, there is no answer.
        left_out[np.abs(ratio.q) < 10 * ROUNDING] = 2.0
        error = float(np.mean(2 * np.arcsinh(left_out / 2)))
        # With more rows than the sample has, some lie nearer to a pole, and feel a weaker one.
        noise = error * min(1.0, _SEARCH_ROWS / len(values))
        basis = self.rows.arnoldi.basis(max(degrees[:2]))
        false_share = self.rows.gaps.false_share(basis, ratio, degrees.power, noise, self.targets)
        unknowns = ratio.numerator.size + ratio.denominator.size
        # False spikes count as up to three times the error, and each unknown as half of what the
        # Bayesian information criterion charges: leaving rows out has charged some of it already.
        score = math.log(max(error, _EXACT) * (1 + 2 * false_share))
        score += unknowns * math.log(values.size) / (4 * values.size)
        return Candidate(degrees, solution, error, score) if math.isfinite(score) else None


def _evidence_against(search: Search) -> float:
    """Return the best score as a negative log-likelihood.

    Unlike the score, it can be compared between searches whose `Targets.floor` differs.
    """
    return search.best.score + float(np.log(search.targets.size).mean())


def search_degrees(x: np.ndarray, drive: np.ndarray, y: np.ndarray) -> Search:
    """Search many degrees on a sample of the rows, and then refine the winner on more rows.

    The sample is the first rows, so the rows must come in a random order. The refinement uses as
    many rows as the work budget allows.
    """
    few = slice(_SEARCH_ROWS)
    sample = Rows(x[few], drive[few], Arnoldi(x[few]), Gaps(x[few], drive[few]))
    centre = np.median(y, axis=0)
    sizes = norms(y - centre)
    sizes = sizes[sizes > 1e-9 * norms(centre)]
    if not len(sizes):  # The targets are constant.
        sizes = np.array([norms(centre) or 1.0])
    typical, largest = float(np.median(sizes)), float(sizes.max())
    relative = Search(sample, Targets(y[few], centre, typical))
    relative.explore()

    search, first = relative, relative.best
    # Noise of a constant size calls for absolute errors, which also see a lone peak better.
    absolute = Search(sample, Targets(y[few], centre, largest))
    if first.error > _EXACT and absolute.adopt(first):
        handicap = _evidence_against(absolute) - _evidence_against(relative)
        # A poor fit may have missed peaks, so it earns a new search even if it looks worse here.
        if handicap < 2 and first.error > _POOR / 3:
            absolute.explore()
        elif handicap < 0:
            absolute.refine()
        search = min(relative, absolute, key=_evidence_against)

    winner = search.best
    more = slice(int(_SEARCH_ROWS * _WORK / 2 / search.round_work(winner.degrees)))
    if len(x[more]) > _SEARCH_ROWS:
        rows = replace(sample, x=x[more], drive=drive[more])
        larger = Search(rows, replace(search.targets, values=y[more]))
        if larger.adopt(winner):
            larger.refine()
            return larger
    return search
