"""Computing the data for plots of a fit at training time, because a report runs no model."""

import numpy as np

from polebench.methods.contract import Model
from polebench.models.poles import Section
from polebench.schema.arrays import Arrays
from polebench.schema.fit import Curve, Fit, answered_values, shown_rows
from polebench.tasks.scales import columns_spanning_decades

_CURVE_POINTS = 500


def fit_arrays(model: Model, inputs: np.ndarray) -> Arrays:
    """Return a model's `Fit`. `inputs` holds the training, validation and test rows, in order."""
    shown = answered_values(model.predict(inputs[shown_rows(len(inputs))]))
    has_curve = inputs.shape[1] == 1 and np.ptp(inputs) > 0
    return Fit(shown, trace_curve(model, inputs) if has_curve else None).arrays()


def trace_curve(model: Model, inputs: np.ndarray) -> Curve:
    """Evaluate a model over the range of `inputs`, which must have a single column."""
    known = np.unique(inputs)
    shares = np.linspace(0, 1, _CURVE_POINTS)
    # Even steps show what happens between the rows, and quantiles follow rows that crowd.
    points = np.union1d(np.interp(shares, [0, 1], known[[0, -1]]), np.quantile(known, shares))
    is_log = bool(columns_spanning_decades(inputs))
    section = Section(model, 0, inputs[0], known[0], known[-1], is_log)
    return Curve(points, section(points), section.divergences())
