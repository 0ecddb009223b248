"""What the measured tasks have in common: their distance, their groups and their split."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from polebench.schema.arrays import Dataset, Split
from polebench.tasks.base import Task


class Measurement(Task, ABC):
    """A task that learns a published measurement from a few of its points.

    Only `sample` reads the files, so a stored run can be used without them. The rows at one setting
    of the inputs, or at nearly the same setting, form a group, which the split never divides.
    """

    kind = "measured"
    distance_from_targets = True
    edges = (0.1, 0.25, 0.5, 0.75)
    inputs: tuple[str, ...]
    """The names of the inputs. The first is the one that is swept."""
    targets: tuple[str, ...]
    source: str
    """Who made the measurement, and who hosts it."""
    licence: str
    """The licence of the repository that hosts the files."""
    training_groups: int
    validation_groups: int
    resolution = 0.0
    """Consecutive rows are in one group if their first inputs differ by no more than this."""
    peak_level: float
    """A round number in the target's units. Rows with a larger |y| are in the buckets B0 to B2."""

    def __init__(self) -> None:
        self.distance_name = f"{self.peak_level:g}/({self.peak_level:g} + |y|)"
        self.split_description = (
            f"{self.training_groups} settings spread over the sweep for training, "
            f"{self.validation_groups} for validation, and all others for the test"
        )
        self.notes = [f"The data are from {self.source}; the host's licence is {self.licence}."]

    @abstractmethod
    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and the target, which may be complex, with one row for each point."""

    def distance(self, magnitude: np.ndarray) -> np.ndarray:
        """Return each row's distance from the singularity, given the magnitude of its target.

        Methods may train on the distance, so it must depend on that row alone. A distance from the
        peaks of the whole sweep would tell them where the peaks among the test rows are.
        """
        return self.peak_level / (self.peak_level + magnitude)

    def column_names(self) -> tuple[Sequence[str], Sequence[str]]:
        return self.inputs, self.targets

    def details(self) -> dict[str, JsonValue]:
        return {"source": self.source}

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        inputs, target = self.read()
        inputs = inputs.reshape(len(target), -1)
        order = np.lexsort(inputs.T)  # One sweep after another, each ascending in the first input.
        inputs, target = inputs[order], target[order]
        starts_group = np.abs(np.diff(inputs[:, 0], prepend=inputs[0, 0])) > self.resolution
        return Dataset(
            inputs,
            _portable(target[:, None].view(np.float64)),
            _portable(self.distance(np.abs(target))),
            group=np.cumsum(starts_group),
        )

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        """Choose the training and validation groups by their place in the sweep alone."""
        assert data.group is not None
        groups = np.unique(data.group)
        train = _spread(groups, self.training_groups, rng)
        validation = _spread(np.setdiff1d(groups, train), self.validation_groups, rng)
        test = np.setdiff1d(groups, [*train, *validation])
        parts = (train, validation, test)
        return Split(*(np.flatnonzero(np.isin(data.group, part)) for part in parts))


def _spread(groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the groups into `count` equal stretches, and return one at random from each stretch."""
    bounds = np.arange(count + 1) * len(groups) // count
    return groups[rng.integers(bounds[:-1], bounds[1:])]


def _portable(values: np.ndarray) -> np.ndarray:
    """Round to single precision, which is still far finer than any of these measurements.

    The last bits of a logarithm or a power depend on the CPU. Reference scores are matched to a run
    by a hash of its data, which must therefore be the same everywhere.
    """
    return values.astype(np.float32)
