"""Collecting a fitted method's answers for scores, rollouts and plots, and timing them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from polebench.methods.contract import Model
from polebench.models.poles import Section
from polebench.runner.cells.resources import latency
from polebench.schema.arrays import Arrays, Dataset, Prediction, nest
from polebench.schema.fit import Curve, Fit, answered_values, shown_rows
from polebench.schema.plan import MethodSpec
from polebench.schema.record import Metrics
from polebench.tasks.base import Task
from polebench.tasks.scales import columns_spanning_decades

_CURVE_POINTS = 500


@dataclass(frozen=True)
class Answerer:
    """A fitted method, with the side information that it needs at inference."""

    task: Task
    spec: MethodSpec
    model: Model

    def __call__(self, inputs: np.ndarray, stored: Arrays | None = None) -> Prediction:
        return self.model.predict(inputs, self._side(inputs, stored))

    def _side(self, inputs: np.ndarray, stored: Arrays | None) -> Arrays:
        wanted = self.spec.inference_side
        offered = self.task.side(inputs, wanted) or stored or {}
        return {name: offered[name] for name in wanted}

    def arrays(
        self, train: Dataset, validation: Dataset, test: Dataset, paths: Arrays
    ) -> dict[str, Arrays]:
        predictions: Arrays = {}
        for name, rows in (("validation", validation), ("test", test)):
            predictions |= nest(name, self(rows.inputs, rows.all_side()).arrays())
        if test.signed.any():
            side = self._side(test.inputs, test.all_side())
            predictions["test.leaning"] = self.model.leaning(test.inputs, side)
        if not self.spec.inference_side:
            inputs = np.concatenate([train.inputs, validation.inputs, test.inputs])
            predictions |= _fit_arrays(self.model, inputs)
        rollouts = self.task.follow(paths, self) if paths else {}
        return {"predictions": predictions, "rollouts": rollouts}

    def step_latency(self, paths: Arrays, trajectories: Arrays) -> Metrics:
        return self.task.time_steps(paths, trajectories, self) if paths else {}

    def latencies(self, data: Dataset, batch_size: int) -> dict[str, float]:
        """Time the whole way from raw inputs to answers, including computing side information."""
        batch, single = (data.take(np.arange(size) % len(data)) for size in (batch_size, 1))
        return {
            "latency_batch_seconds": latency(partial(self, batch.inputs, batch.all_side())),
            "latency_batch_size": batch_size,
            "latency_single_seconds": latency(partial(self, single.inputs, single.all_side())),
        }


def _fit_arrays(model: Model, inputs: np.ndarray) -> Arrays:
    """Return the data for plots of a fit, which are stored because a report runs no model.

    `inputs` holds the training, validation and test rows, in order.
    """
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
