"""The one training loop."""

from collections.abc import Iterable, Iterator
from functools import partial

import torch
from torch import Tensor

from polebench.methods.batch import Batch
from polebench.neural.engines import Engine
from polebench.neural.optimizers import Optimizer, schedule

CURVE_POINTS = 12


def train(
    engine: Engine, optimizer: Optimizer, batches: Iterable[Batch], steps: int, warmup: float
) -> Iterator[tuple[int, Tensor]]:
    """Step on the batches. Now and then, yield the steps taken and each trial's mean loss since.

    Nothing here reads a value back from the device, so a GPU never waits between steps.
    """
    cohort = engine.cohort
    points = range(1, CURVE_POINTS + 1)
    pauses = sorted({round(steps * point / CURVE_POINTS) for point in points} - {0}, reverse=True)
    total, count = torch.zeros_like(cohort.weights[:, 0]), 0
    cohort.train()
    for index, batch in enumerate(batches):
        if index < optimizer.steps:  # Each further gradient of a step used up a batch.
            continue
        total += optimizer.step(partial(engine.gradient, batch), schedule(index, steps, warmup))
        count += 1
        if optimizer.steps >= pauses[-1]:
            mean = total.view(cohort.trials, -1).mean(1) / count
            total, count = torch.zeros_like(total), 0
            cohort.update_modules()
            while pauses and optimizer.steps >= pauses[-1]:
                yield pauses.pop(), mean
            if pauses:
                cohort.train()
