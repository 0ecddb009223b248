"""The training loop that all networks share."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from polebench.neural.batches import Batches
from polebench.neural.engines import Engine
from polebench.neural.optimizers import Optimizer, schedule

CURVE_POINTS = 12


def train(
    engine: Engine, optimizer: Optimizer, blocks: Iterable[Batches], steps: int, warmup: float
) -> Iterator[tuple[int, Tensor]]:
    """Train the engine's cohort, and pause at each point of the learning curve.

    Each pause yields the number of steps taken, and each trial's mean loss since the last pause.
    Nothing here reads a value back from the device, so a GPU never waits between steps.
    """
    cohort, factors = engine.cohort, schedule(steps, warmup)
    points = range(1, CURVE_POINTS + 1)
    pauses = sorted({round(steps * point / CURVE_POINTS) for point in points} - {0}, reverse=True)
    total, count = torch.zeros_like(cohort.weights[:, 0]), 0
    cohort.train()
    for block in blocks:
        # Each gradient counts as a step and uses up a batch, also those of a line search.
        while optimizer.steps < block.steps.stop:
            ahead = range(optimizer.steps, min(block.steps.stop, pauses[-1]))
            losses = optimizer.advance(engine, block.at(ahead), factors[ahead.start : ahead.stop])
            total, count = total + losses.sum(0), count + len(losses)
            if optimizer.steps >= pauses[-1]:
                mean = total.view(cohort.trials, -1).mean(1) / count
                total, count = torch.zeros_like(total), 0
                cohort.update_modules()
                while pauses and optimizer.steps >= pauses[-1]:
                    yield pauses.pop(), mean
                if pauses:
                    cohort.train()
