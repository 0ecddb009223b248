"""Choosing the degrees of a ratio of polynomials, by the error on rows that are left out."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polebench.methods.builtin.rational_basis import Arnoldi
from polebench.methods.builtin.rational_solver import Ratio, Solution, Solver, Targets, norms
from polebench.methods.builtin.rational_spikes import Gaps

SEARCH_ROWS = 1500
"""The wide search, the basis and the test for false spikes use a sample of so many rows."""
_MOST_TERMS = 400
_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, 60)
_PATIENCE = 3
_EXACT = 1e-11
"""All fits with a smaller error are equally good, so the smallest of them wins."""
_POOR = 0.3
_HIGHEST_POWER = 16
_WORK = 2.5e9
"""A search starts no new fit after so many multiplications. A clock would not be repeatable."""
_WORK_PER_ROW = 1500
_WORK_PER_ROUND = 1e6


class Degrees(NamedTuple):
    """The total degrees of P and q, and the power k of q, which exceeds 1 only for a linear q."""

    numerator: int
    denominator: int
    power: int = 1

    def neighbours(self) -> list["Degrees"]:
        m, n, k = self
        if k == 1:
            near = [(m - 1, n - 1, 1), (m, n - 1, 1), (m - 1, n, 1), (m, min(n, 1), max(n, 1))]
            near += [(m + 1, n, 1), (m, n + 1, 1), (m + 1, n + 1, 1)]
        else:
            near = [(m - 1, 1, k - 1), (m - 1, 1, k), (m, 1, k - 1)]
            near += [(m + 1, 1, k), (m, 1, k + 1), (m + 1, 1, k + 1), (m, k, 1)]
        return [Degrees(*each) for each in near if min(each) >= 0 and each[2] <= _HIGHEST_POWER]


@dataclass(frozen=True)
class Candidate:
    degrees: Degrees
    solution: Solution
    error: float
    """The mean relative error of a row that is left out of the fit."""
    score: float
    """Lower is better. Scores compare between ways to measure errors, but not between rows."""


class Search:
    """Fits candidates to the same rows, and keeps them."""

    def __init__(
        self, arnoldi: Arnoldi, gaps: Gaps, x: np.ndarray, drive: np.ndarray, targets: Targets
    ) -> None:
        self.arnoldi, self.gaps, self.x, self.drive, self.targets = arnoldi, gaps, x, drive, targets
        self.tried: dict[Degrees, Candidate | None] = {}
        self.work = 0.0
        self._budget = _WORK * np.clip(len(x) / SEARCH_ROWS, 0.1, 1.0)
        self._values = np.ones((len(x), 1))

    @property
    def best(self) -> Candidate:
        return min(filter(None, self.tried.values()), key=lambda each: each.score)

    def explore(self) -> None:
        """Raise both degrees together, then P's alone, then the order of one pole; and refine."""
        self.fit(Degrees(0, 0))
        self._ascend([Degrees(degree, degree) for degree in _LADDER], None, 1.0)
        both = self.best
        if both.error > _EXACT:
            self._ascend([Degrees(degree, 0) for degree in _LADDER], None, 0.1)
        if both.degrees.denominator > 1:
            powers = range(both.degrees.denominator, _HIGHEST_POWER + 1)
            self._ascend([Degrees(power, 1, power) for power in powers], both, 0.1)
        self.refine()

    def refine(self) -> None:
        """Move to a better neighbour for as long as there is one, and work is left for it."""
        limit = self.work + self._budget
        while True:
            best = self.best
            untried = (each for each in best.degrees.neighbours() if each not in self.tried)
            if best.error < _EXACT:
                untried = (each for each in untried if sum(each[:2]) < sum(best.degrees[:2]))
            affordable = (each for each in untried if self.work + 4 * self._round(each) < limit)
            if (degrees := next(affordable, None)) is None:
                return
            self.fit(degrees, best)

    def fit(self, degrees: Degrees, start: Candidate | None = None) -> Candidate | None:
        """Fit one candidate, unless it is too large. `start` may come from other rows."""
        if degrees not in self.tried:
            solver = self._solver(degrees)
            self.tried[degrees] = solver and self._fitted(degrees, solver, start)
        return self.tried[degrees]

    def _ascend(self, ladder: list[Degrees], start: Candidate | None, share: float) -> None:
        """Fit each from the one before, until they stall or their share of the work is done."""
        limit, lowest, misses = self.work + share * self._budget, math.inf, 0
        for degrees in ladder:
            if self.work > limit or misses >= _PATIENCE or lowest < _EXACT:
                return
            if not (start := self.fit(degrees, start)):
                return
            # With many poles, nothing improves until the degree is high enough for all of them.
            is_hopeful = start.error < 0.97 * lowest or self.best.error > _POOR
            misses = 0 if is_hopeful else misses + 1
            lowest = min(lowest, start.error)

    def _round(self, degrees: Degrees) -> float:
        """Return the work of one round of a candidate's fit; infinity if it is too large."""
        above, below = (self.arnoldi.terms(degree) for degree in degrees[:2])
        if above is None or below is None:
            return math.inf
        rows, outputs = self.targets.values.shape
        above *= self.drive.shape[1]
        unknowns = above * outputs + below - 1
        if any(degrees[:2]) and (above + below > _MOST_TERMS or unknowns > 0.7 * rows * outputs):
            return math.inf
        per_row = (above + below) * (above + outputs * below) + _WORK_PER_ROW
        return rows * per_row + _WORK_PER_ROUND

    def _solver(self, degrees: Degrees) -> Solver | None:
        if self._round(degrees) == math.inf:
            return None
        above, below = (self.arnoldi.terms(degree) or 1 for degree in degrees[:2])
        if self._values.shape[1] < max(above, below):
            self._values = self.arnoldi.basis(max(degrees[:2])).at(self.x)
        driven = (self._values[:, :above, None] * self.drive[:, None, :]).reshape(len(self.x), -1)
        return Solver(driven, self._values[:, :below], degrees.power, self.targets)

    def _fitted(
        self, degrees: Degrees, solver: Solver, start: Candidate | None
    ) -> Candidate | None:
        try:
            solution = solver.solve(*self._start(degrees, solver, start))
        except np.linalg.LinAlgError:
            return None
        rows, outputs = self.targets.values.shape
        above, below = solver.above.shape[1], solver.below.shape[1]
        self.work += solution.rounds * self._round(degrees)

        left_out = solution.ratio.errors / np.maximum(1 - solution.leverage, 1e-3)
        error = float(np.mean(2 * np.arcsinh(left_out / 2)))
        # With more rows than the sample has, some lie nearer to a pole, and feel a weaker one.
        noise = error * min(1.0, SEARCH_ROWS / rows)
        false_share = self.gaps.false_share(
            self.arnoldi.basis(max(degrees[:2])), solution.ratio, degrees.power, noise, self.targets
        )
        values = rows * outputs
        parsimony = (above * outputs + below) * math.log(values) / (4 * values)
        # With the sizes, this is the likelihood of the targets, whatever the floor.
        score = (
            math.log(max(error, _EXACT) * (1 + 2 * false_share)) + np.log(self.targets.size).mean()
        )
        return (
            Candidate(degrees, solution, error, score + parsimony) if np.isfinite(score) else None
        )

    def _start(
        self, degrees: Degrees, solver: Solver, start: Candidate | None
    ) -> tuple[Ratio | None, np.ndarray | None]:
        """Return another candidate on these rows, and a q that resembles its own, if one can."""
        terms = solver.below.shape[1]
        if start is None or not (other := self._solver(start.degrees)):
            return None, np.eye(terms)[0]
        earlier = other.evaluate(*start.solution.ratio[:2])
        missing = terms - len(earlier.denominator)
        if degrees.power == start.degrees.power and missing >= 0:
            return earlier, np.pad(earlier.denominator, (0, missing))
        if degrees.power == 1:
            return earlier, None if terms > 1 else np.ones(1)
        return earlier, _linear_root(earlier, solver)


def _linear_root(earlier: Ratio, solver: Solver) -> np.ndarray:
    """Return a q of degree one whose power is close to the divisor of an earlier fit."""
    rows, terms = solver.below.shape
    scaled = solver.below / np.abs(earlier.divisor[:, None]) ** (1 / solver.power)
    if len(earlier.denominator) == terms:
        return np.linalg.lstsq(scaled, np.sign(earlier.q))[0]
    # An even power hides the sign of q, so q² is fitted as a quadratic form, of rank one.
    products = (scaled[:, :, None] * scaled[:, None, :]).reshape(rows, -1)
    form = np.linalg.lstsq(products, np.ones(rows))[0].reshape(terms, terms)
    return np.linalg.eigh(form)[1][:, -1]


def best_ratio(x: np.ndarray, drive: np.ndarray, y: np.ndarray) -> tuple[Search, Candidate]:
    """Search widely on the first rows, and then near the winner on all. Rows are shuffled."""
    few = slice(SEARCH_ROWS)
    arnoldi, gaps = Arnoldi(x[few]), Gaps(x[few], drive[few])
    centre = np.median(y, axis=0)
    sizes = norms(y - centre)
    largest = max(sizes.max(), 1e-6 * norms(centre)) or 1.0
    typical = max(np.median(sizes[sizes > 0]) if sizes.any() else largest, 1e-6 * norms(centre))

    search = Search(arnoldi, gaps, x[few], drive[few], Targets(y[few], centre, typical))
    search.explore()
    # Noise of a constant size calls for absolute errors, which also see a lone peak better.
    absolute = Search(arnoldi, gaps, x[few], drive[few], Targets(y[few], centre, largest))
    first = search.best
    if first.error > _EXACT and (rival := absolute.fit(first.degrees, first)):
        if rival.score < first.score + 0.5 and first.error > 0.1:
            absolute.explore()
        elif rival.score < first.score:
            absolute.refine()
        search = min(search, absolute, key=lambda each: each.best.score)
    winner = search.best
    if len(x) > SEARCH_ROWS:
        search = Search(arnoldi, gaps, x, drive, replace(search.targets, values=y))
        search.fit(winner.degrees, winner) or search.fit(Degrees(0, 0))
        search.refine()
    return search, search.best
