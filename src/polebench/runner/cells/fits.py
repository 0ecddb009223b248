"""What is stored at training time for the picture of a fit, since a report runs no model.

Only the model's answers are used, so this works for every kind of method.
"""

from collections.abc import Callable

import numpy as np

from polebench.schema.arrays import Arrays, Prediction
from polebench.schema.fit import Curve, Fit, answered_values, refusals, runs, shown_rows

Function = Callable[[np.ndarray], np.ndarray]
"""From inputs (N,) to answers (N, O), which are NaN where the model refuses."""

_CURVE_POINTS = 500
_SCAN_POINTS = 2001
_MOST_POLES = 24
_ZOOMS, _ZOOM_POINTS = 5, 33
_STEP_AWAY = 1e-5
_GROWTH = 10
"""At a pole, the answer is this many times larger than one step away, as a share of the range."""


def fit_arrays(answer: Callable[[np.ndarray], Prediction], inputs: np.ndarray) -> Arrays:
    """Return a model's `Fit`. The `inputs` are the training, validation and test rows in turn."""
    shown = answered_values(answer(inputs[shown_rows(len(inputs))]))
    has_curve = inputs.shape[1] == 1 and np.ptp(inputs) > 0
    return Fit(shown, trace_curve(answer, inputs) if has_curve else None).arrays()


def trace_curve(answer: Callable[[np.ndarray], Prediction], inputs: np.ndarray) -> Curve:
    """Trace a model over the range of a dataset's one column of `inputs`."""

    def function(points: np.ndarray) -> np.ndarray:
        return answered_values(answer(points[:, None]))

    known = np.unique(inputs)
    shares = np.linspace(0, 1, _CURVE_POINTS)
    # Even steps show what happens between the rows, and quantiles follow rows that crowd.
    points = np.union1d(np.interp(shares, [0, 1], known[[0, -1]]), np.quantile(known, shares))
    with np.errstate(all="ignore"):
        return Curve(points, function(points), find_poles(function, known[0], known[-1]))


def find_poles(function: Function, low: float, high: float) -> np.ndarray:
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
    """Tell whether the answer at `place` dwarfs both a typical one and those a `step` away."""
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
    """Return the points that bend more than their neighbours, as a pole does even on a slope."""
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
