"""Poles are found from a model's answers alone. Closed forms are the oracles."""

import numpy as np
import pytest

from polebench.methods.array_model import ArrayModel
from polebench.models.poles import scan_divergences
from polebench.runner.cells.answering import trace_curve
from polebench.schema.arrays import Prediction


def strictly(values):
    return np.where(np.abs(values) > 1e6, np.nan, values)


CASES = {
    "tangent": (np.tan, [np.pi / 2, 3 * np.pi / 2]),
    "tangent in float32": (lambda x: np.tan(x.astype(np.float32)), [np.pi / 2, 3 * np.pi / 2]),
    "a weak pole on a slope": (lambda x: 50 * x + 1e-3 / (x - 1.2345), [1.2345]),
    "on a point of the scan": (lambda x: strictly(1 / (x - 2.5)), [2.5]),
    "double, and refused nearby": (lambda x: strictly(100 / (x - 2.001) ** 2), [2.001]),
    "a narrow finite peak": (lambda x: 1 / ((x - 2.001) ** 2 + 1e-7), []),
    "steps": (lambda x: np.floor(3 * x) ** 3, []),
    "a flat line": (np.zeros_like, []),
    "a refused stretch": (lambda x: np.where(np.abs(x - 2) < 0.3, np.nan, x), []),
    "no answer at all": (lambda x: x * np.nan, []),
}


@pytest.mark.parametrize("case", CASES)
def test_poles(case):
    function, expected = CASES[case]
    with np.errstate(all="ignore"):
        found = scan_divergences(lambda x: function(x)[:, None].astype(float), 0, 5)
    assert found.tolist() == pytest.approx(expected, abs=2e-3 if "refused" in case else 1e-5)


def test_the_curve_follows_crowded_rows_and_keeps_refusals():
    inputs = np.geomspace(1e-6, 1, 50)[:, None]
    curve = trace_curve(ArrayModel(lambda x, _: Prediction(2 * x, x[:, 0] < 0.5), {}), inputs)
    assert (curve.inputs < 1e-3).sum() > 200
    expected = np.where(curve.inputs < 0.5, 2 * curve.inputs, np.nan)
    np.testing.assert_array_equal(curve.values[:, 0], expected)
