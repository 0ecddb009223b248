from types import SimpleNamespace

import numpy as np
import pytest
from synthetic import make_results

from polebench.reporting.figures.drawing import house_style, looks
from polebench.reporting.figures.errors import Sample, draw_errors, draw_risk, trade
from polebench.reporting.summary import Summary
from polebench.schema.comparators import PROTOCOL_METHODS


def sample(squared, *, finite=None, answered=None, confidence=None, distance=None):
    everywhere = [True] * len(squared)
    squared = np.array(squared, float)
    finite, answered = np.array(finite or everywhere), np.array(answered or everywhere)
    distance = np.linspace(0, 1, len(squared)) if distance is None else np.array(distance, float)
    errors = SimpleNamespace(finite=finite, answered=answered, squared=squared)
    errors.data = SimpleNamespace(distance=distance)
    errors.prediction = SimpleNamespace(confidence=confidence and np.array(confidence, float))
    return Sample(errors)


def looks_of(labels):
    return looks(make_results({label: [0.1] for label in labels}).plan.rows)


def test_a_method_keeps_its_look_whatever_else_is_in_the_study():
    extra = [f"mine {index}" for index in range(5)]
    crowded = looks_of([*PROTOCOL_METHODS, *extra])
    assert len({look["color"] for look in crowded.values()}) == len(crowded)
    for label in ("scm-full", "mlp", extra[0]):
        assert looks_of([label])[label] == crowded[label]


def test_the_trade_refuses_the_least_confident_first():
    rows = sample(
        [1, 3, 8, 99, 0, 0],
        finite=[True] * 4 + [False] * 2,
        answered=[True, True, True, False, True, True],
        confidence=[9, 7, 5, 1, 6, 2],
    )
    points = np.unique(trade(rows, "mse_filled").T, axis=0)
    assert points.tolist() == [[0.25, 1, 0], [0.5, 2, 0], [0.75, 4, 0.5], [0.75, 4, 1]]


def test_without_a_confidence_the_trade_is_one_point():
    points = np.unique(trade(sample([1, 2, 6]), "mse_filled").T, axis=0)
    assert points.tolist() == [[1, 3, 0]]


@pytest.mark.parametrize(
    ("edges", "distance"),
    [([1e-5, 1e-2], [0, 0, 1e-3, 1]), ([-1.0, 0.0], [-3, 0, 1, 2]), ([5.0], [0, 1, 2, 3])],
)
def test_figures_take_any_buckets_and_extreme_errors(edges, distance):
    summary = Summary(make_results({"dls": [0.0], "mlp": [0.1]}, task={"edges": edges}))
    errors = {"dls": [0] * 4, "mlp": [0, 1e-320, 1e308, np.inf], "fallback": [1] * 4}
    samples = {label: [sample(own, distance=distance)] for label, own in errors.items()}
    with house_style():
        pictures = [draw_errors(summary, samples), draw_risk(summary, samples)]
    assert [(each.png[1:4], each.pdf[1:4]) for each in pictures] == [(b"PNG", b"PDF")] * 2
