"""Collecting a fitted method's answers on held-out rows and in rollouts, and timing them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from polebench.methods.contract import Model
from polebench.runner.cells.fits import fit_arrays
from polebench.runner.cells.resources import latency
from polebench.schema.arrays import Arrays, Dataset, Prediction, nest
from polebench.schema.plan import MethodSpec
from polebench.schema.record import Metrics
from polebench.tasks.base import Task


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
            predictions |= fit_arrays(self.model, inputs)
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
