"""Where a model diverges or resonates along one of its inputs.

A rational fit reports its poles exactly. For any other model, they are found by scanning the input.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polebench.methods.contract import Model
from polebench.schema.fit import answered_values, refusals, runs

Function = Callable[[np.ndarray], np.ndarray]
"""A function from inputs (N,) to answers (N, O), which are NaN where the model refuses."""

_SCAN_POINTS = 2001
_MOST_POLES = 24
_ZOOMS, _ZOOM_POINTS = 5, 33
_STEP_AWAY = 1e-5
_GROWTH = 10
"""At a pole, the answer must be this many times larger than it is a small step away.

The step is `_STEP_AWAY`, as a share of the input's range.
"""
BEYOND = 0.1
"""The share of its range by which a section is extended."""
_SPLIT = 0.01
"""The farthest that noise moves a double pole off the real axis, as a share of the range."""
_AROUND = np.linspace(-4, 4, 64)
"""Where a resonance is examined, in half-widths from its centre."""
_LEAST_SEEN = 40
"""The least number of the `_AROUND` points that must lie in the range and have an answer."""
_WIDEST = 0.25
"""The largest width of a resonance, as a share of the range.

A wider resonance cannot be distinguished from a smooth background.
"""
_UNEXPLAINED = 0.02
"""The largest residual variance of a fitted resonance, relative to fitting only its background."""


@dataclass(frozen=True)
class Section:
    """A model as a function of the input `along`, with the other inputs as in the row `at`.

    Poles are sought from `low` to `high`, in logarithmic steps if `is_log`.
    """

    model: Model
    along: int
    at: np.ndarray
    low: float
    high: float
    is_log: bool = False

    def __call__(self, points: np.ndarray) -> np.ndarray:
        rows = np.tile(self.at, (len(points), 1))
        rows[:, self.along] = points
        with np.errstate(all="ignore"):
            return answered_values(self.model.predict(rows))

    def points(self, count: int) -> np.ndarray:
        return (np.geomspace if self.is_log else np.linspace)(self.low, self.high, count)

    def extended(self) -> Self:
        """Return the section, extended at each end where the answers are very large.

        Data often stop just short of a pole, so a pole may lie beyond such an end.
        """
        sizes = _deviations(self(self.points(_SCAN_POINTS)))
        below, above = BEYOND * (sizes[[0, -1]] > _GROWTH * np.median(sizes))
        if self.is_log:
            return replace(self, low=self.low / (1 + below), high=self.high * (1 + above))
        span = self.high - self.low
        return replace(self, low=self.low - below * span, high=self.high + above * span)

    @np.errstate(all="ignore")
    def divergences(self) -> np.ndarray:
        """Return the inputs at which the answer grows without bound, in order."""
        if self._named is None and self.is_log:
            ends = np.log([self.low, self.high])
            return np.exp(scan_divergences(lambda logs: self(np.exp(logs)), *ends))
        if self._named is None:
            return scan_divergences(self, self.low, self.high)
        # Noise splits a double pole in two, along the real axis or across it. The model then
        # refuses halfway between the two, as it cannot tell them apart.
        narrow = self._named[self._named.imag < _SPLIT * (self.high - self.low)]
        places = narrow.real[(narrow.imag == 0) | refusals(self(narrow.real))]
        is_apart = ~refusals(self((places[1:] + places[:-1]) / 2))
        groups = np.split(places, 1 + np.flatnonzero(is_apart))
        return np.array([group.mean() for group in groups if len(group)])

    @np.errstate(all="ignore")
    def resonances(self, least_height: float) -> np.ndarray:
        """Return the complex poles that make a peak or a dip, as `Model.poles` gives them.

        A rational fit also uses complex poles to draw smooth curves. Those are left out.
        """
        poles = self._scan_peaks() if self._named is None else self._named
        narrow = poles[(poles.imag > 0) & (2 * poles.imag < _WIDEST * (self.high - self.low))]
        return narrow[[self._resonates(pole, poles, least_height) for pole in narrow]]

    @cached_property
    def _named(self) -> np.ndarray | None:
        named = self.model.poles(self.along, self.at, self.low, self.high)
        # A complex pole of a logarithmic input may lie in range only by its logarithm.
        return None if named is None else named[(named.imag == 0) | self._holds(named.real)]

    def _holds(self, points: np.ndarray) -> np.ndarray:
        return (self.low <= points) & (points <= self.high)

    def _scan_peaks(self) -> np.ndarray:
        """Return the complex pole that best explains each prominent peak or dip."""
        from scipy.optimize import least_squares  # Late, as they are slow to import.
        from scipy.signal import find_peaks

        points = self.points(_SCAN_POINTS)
        sizes = np.nan_to_num(_deviations(self(points)), posinf=0)
        peaks, shapes = find_peaks(sizes, prominence=sizes.max() / 20, width=2)
        half_widths = shapes["widths"] * np.gradient(points)[peaks] / 2
        poles: list[complex] = []
        for peak in np.argsort(-shapes["prominences"], kind="stable")[:_MOST_POLES]:
            guess = complex(points[peaks[peak]], half_widths[peak])
            offsets, values = self._around(guess)
            if len(offsets) < _LEAST_SEEN:
                continue
            bounds = ([-2, 0.1], [2, 10])
            best = least_squares(_misfit, [0, 1], bounds=bounds, args=(offsets, values)).x
            pole = guess.real + guess.imag * complex(*best)
            # One resonance may have both a peak and a dip.
            is_new = all(abs(pole - other) > pole.imag for other in poles)
            if is_new and self.low <= pole.real <= self.high:
                poles.append(pole)
        return np.sort(np.array(poles, complex))

    def _resonates(self, pole: complex, poles: np.ndarray, least_height: float) -> bool:
        """Tell whether the answers have a peak or a dip of the shape that this pole makes."""
        offsets, values = self._around(pole)
        if len(offsets) < _LEAST_SEEN or refusals(self(np.array([pole.real])))[0]:
            return False
        # How far the curve goes back on itself; a step has a pole too, but no peak.
        travel = np.abs(np.diff(values, axis=0)).sum(axis=0)
        height = np.linalg.norm(travel - np.abs(values[-1] - values[0])) / 2
        others = (poles - pole.real) / pole.imag
        resolved = others[np.abs(others.real) > 1 + others.imag]
        unexplained = np.square(_misfit([0, 1], offsets, values, resolved)).sum()
        is_peak = height > max(least_height, np.linalg.norm(travel) / 10)
        return bool(is_peak and unexplained < _UNEXPLAINED)

    def _around(self, pole: complex) -> tuple[np.ndarray, np.ndarray]:
        """Return offsets from a pole, in half-widths, and the model's answers at those offsets."""
        points = pole.real + pole.imag * _AROUND
        values = self(points)
        answered = self._holds(points) & ~refusals(values)
        return _AROUND[answered], values[answered]


def _misfit(
    pole: Sequence[float], x: np.ndarray, values: np.ndarray, others: Iterable[complex] = ()
) -> np.ndarray:
    """Return the residuals of fitting a resonance and its background to the values at `x`.

    `pole` holds the resonance's centre and half-width. The background is a straight line plus the
    complex poles in `others`. The residuals are scaled so that fitting the background alone would
    give them a norm of 1.
    """
    shapes = 1 / (x[:, None] - np.array([*others, complex(*pole)]))
    terms = np.column_stack([np.ones_like(x), x, shapes.view(float)])
    of_background, of_all = (
        values - each @ np.linalg.lstsq(each, values)[0] for each in (terms[:, :-2], terms)
    )
    return of_all.ravel() / (np.linalg.norm(of_background) or 1.0)


def scan_divergences(function: Function, low: float, high: float) -> np.ndarray:
    """Return the inputs between `low` and `high` at which a function diverges."""
    points = np.linspace(low, high, _SCAN_POINTS)
    values = function(points)
    refused = refusals(values)
    if refused.all():
        return np.empty(0)
    sizes = _deviations(values)
    typical = float(np.quantile(sizes[~refused], 0.75))
    step = _STEP_AWAY * (high - low)
    poles = []
    for first, last in runs(refused):
        # A method that decodes strictly refuses at its pole, between two very large answers.
        inside = first > 0 and last < len(points) - 1
        if inside and min(sizes[first - 1], sizes[last + 1]) > _GROWTH * typical:
            poles.append((points[first] + points[last]) / 2)
    for index in _sharpest_bends(values):
        bracket = points[np.clip([index - 2, index + 2], 0, len(points) - 1)]
        place = _zoom(function, *bracket)
        is_new = all(abs(place - pole) > bracket[1] - bracket[0] for pole in poles)
        if is_new and _diverges(function, place, step, bracket, typical):
            poles.append(place)
    return np.sort(poles)


def _diverges(
    function: Function, place: float, step: float, bracket: np.ndarray, typical: float
) -> bool:
    """Tell whether the answer at `place` far exceeds a typical answer and those a `step` away."""
    background = function(bracket).mean(axis=0)
    nearby = function(np.array([place, place - step, place + step]))
    at, before, after = np.linalg.norm(nearby - background, axis=1)
    least = np.max([typical, _GROWTH * before, _GROWTH * after])  # NaN beside a refusal.
    return bool(np.nan_to_num(at, nan=np.inf) > least)


def _deviations(values: np.ndarray) -> np.ndarray:
    """Return how far each answer is from the median one; a refusal is infinitely far."""
    refused = refusals(values)
    centre = 0.0 if refused.all() else np.median(values[~refused], axis=0)
    return np.where(refused, np.inf, np.linalg.norm(values - centre, axis=1))


def _sharpest_bends(values: np.ndarray) -> np.ndarray:
    """Return the points where the curve bends more than at their neighbours.

    A pole causes such a bend even where the curve has a slope.
    """
    bend = np.pad(np.nan_to_num(np.linalg.norm(np.diff(values, 2, axis=0), axis=1)), 1)
    peaks = 1 + np.flatnonzero((bend[1:-1] > bend[:-2]) & (bend[1:-1] >= bend[2:]))
    return peaks[np.argsort(-bend[peaks], kind="stable")[:_MOST_POLES]]


def _zoom(function: Function, low: float, high: float) -> float:
    """Close in on the input between `low` and `high` whose answer stands out most."""
    for _ in range(_ZOOMS):
        points = np.linspace(low, high, _ZOOM_POINTS)
        sizes = _deviations(function(points))
        largest = np.flatnonzero(sizes == sizes.max())
        best = largest[len(largest) // 2]
        low, high = points[max(best - 1, 0)], points[min(best + 1, _ZOOM_POINTS - 1)]
    return float(points[best])
