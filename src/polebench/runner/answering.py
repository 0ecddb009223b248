"""What a finished method answers: on held-out rows, in closed loop, and how quickly."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from polebench.schema.arrays import Arrays, Dataset, Prediction, nest
from polebench.schema.plan import Row
from polebench.tasks.base import Task
from polebench.training.resources import latency

Predict = Callable[[np.ndarray, Arrays], Prediction]
"""From inputs and side information to answers."""


@dataclass(frozen=True)
class Answerer:
    """A finished method, with the side information that it needs at inference."""

    task: Task
    row: Row
    predict: Predict

    def __call__(self, inputs: np.ndarray, stored: Arrays | None = None) -> Prediction:
        wanted = self.row.inference_side
        offered = self.task.side(inputs, wanted) or stored or {}
        return self.predict(inputs, {name: offered[name] for name in wanted})

    def arrays(self, validation: Dataset, test: Dataset, paths: Arrays) -> dict[str, Arrays]:
        predictions: Arrays = {}
        for name, rows in (("validation", validation), ("test", test)):
            predictions |= nest(name, self(rows.inputs, rows.all_side()).arrays())
        rollouts = self.task.follow(paths, self) if paths else {}
        return {"predictions": predictions, "rollouts": rollouts}

    def latencies(self, data: Dataset, batch_size: int) -> dict[str, float]:
        """From raw inputs to answers, the side information included."""
        batch, single = (data.take(np.arange(size) % len(data)) for size in (batch_size, 1))
        return {
            "latency_batch_seconds": latency(partial(self, batch.inputs, batch.all_side())),
            "latency_batch_size": batch_size,
            "latency_single_seconds": latency(partial(self, single.inputs, single.all_side())),
        }
