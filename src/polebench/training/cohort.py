"""The one training loop. A cohort is several trials, stepped together on the same batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from polebench.methods.batch import Batch
from polebench.schema.plan import Training
from polebench.training.adam import StackedAdam, schedule

CURVE_POINTS = 12


class Cohort(ABC):
    """The networks of several trials, stacked on a leading axis; a trial's members are adjacent."""

    engine: str
    trials: int
    weights: Tensor
    """(networks, parameters)."""
    rates: Tensor
    """Each network's learning rate."""
    notice: str | None = None
    """What the user should know about how it trains."""

    @abstractmethod
    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each network's loss, and its gradient in the shape of `weights`."""

    @abstractmethod
    def network(self, trial: int) -> nn.Module:
        """A copy of one trial for inference: (features, drive, side) → `Decoded`."""

    def optimizer(self, clip: float) -> StackedAdam:
        return StackedAdam(self.weights, self.rates, clip)


def train(
    cohort: Cohort, batches: Iterable[Batch], steps: int, training: Training
) -> Iterator[tuple[int, Tensor]]:
    """Step on every batch. Now and then, yield the steps taken and each trial's mean loss since.

    Nothing here reads a value back from the device, so a GPU never waits between steps.
    """
    optimizer = cohort.optimizer(training.clip)
    pauses = {round(steps * (point + 1) / CURVE_POINTS) for point in range(CURVE_POINTS)}
    total, since = torch.zeros_like(cohort.weights[:, 0]), 0
    for batch in batches:
        losses, gradient = cohort.gradient(batch)
        optimizer.step(gradient, schedule(optimizer.steps, steps, training.warmup))
        total += losses
        if optimizer.steps in pauses:
            yield optimizer.steps, total.view(cohort.trials, -1).mean(1) / (optimizer.steps - since)
            total, since = torch.zeros_like(total), optimizer.steps
