"""The base class of the simulated tasks, which turns an equation into a dataset."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from polebench.schema.arrays import Dataset
from polebench.tasks.base import Task

CANDIDATES_PER_ROW = 20
NEAR_SHARE = 0.3
NEAR_DISTANCE = 0.1
"""`NEAR_SHARE` of the rows lie within this distance, and more densely toward the singularity."""
BOTTOM_SHARE = 0.05
UNIT_DECADES = 2.0
"""A column's unit is up to this many decades larger or smaller than the equation's."""

Ranges = Mapping[str, tuple[float, float]]
Values = SimpleNamespace
"""An equation's arguments by name: an array for each input, and a number for each constant."""


class Solution(NamedTuple):
    """What an equation gives for each row."""

    answer: np.ndarray
    """NaN where no answer exists."""
    margin: np.ndarray
    """Any quantity that is smaller in magnitude nearer the singularity."""


class SimulatedTask(Task):
    """A task given by an equation, whose constants and columns differ from seed to seed.

    Each seed draws the constants, the order of the inputs and the unit of every column. The columns
    have no names, and all such tasks have one `kind`, so a method is not told which one it is on.

    A row's distance is the share of the input space that is nearer the singularity than the row.
    Buckets and gaps therefore mean the same on every task.

    Attributes:
        inputs: the range over which each input is uniform.
        constants: the range from which a seed draws each constant.
        has_bottom: whether rows without an answer are kept as ⊥. Otherwise they are left out.
            The answer must grow toward +∞ as they are approached.
    """

    kind = "simulated"
    true_poles = True
    distance_name = "share of the inputs nearer the singularity"
    distance_from_targets = True
    edges = (1e-3, 1e-2, 1e-1, 0.3)
    default_gap = 0.03
    notes = ("Each seed draws the constants, and the order and units of the columns.",)

    inputs: Ranges
    constants: Ranges
    has_bottom = False

    def equation(self, x: Values) -> Solution:
        raise NotImplementedError

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        # These are drawn first, so that a seed gives the same function for any number of rows.
        constants = {name: rng.uniform(*bounds) for name, bounds in self.constants.items()}
        order = rng.permutation(len(self.inputs))
        units = 10 ** rng.uniform(-UNIT_DECADES, UNIT_DECADES, len(self.inputs) + 1)

        size = CANDIDATES_PER_ROW * count
        columns = {name: rng.uniform(*bounds, size) for name, bounds in self.inputs.items()}
        with np.errstate(all="ignore"):
            answer, margin = self.equation(Values(**columns, **constants))
        bottom = ~np.isfinite(answer)
        distance = np.zeros(size)
        distance[~bottom] = _ranks(np.abs(margin[~bottom]))

        rows = self._choose_rows(count, distance, bottom, rng)
        return Dataset(
            np.column_stack([column[rows] for column in columns.values()])[:, order] * units[1:],
            answer[rows] * units[0],
            distance[rows],
            bottom=bottom[rows],
            direction=bottom[rows],
            signed=bottom[rows],
        )

    def _choose_rows(
        self, count: int, distance: np.ndarray, bottom: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Choose among the candidates: some near the singularity, some ⊥, and the rest anywhere."""
        near_count = round(NEAR_SHARE * count)
        undefined = np.flatnonzero(bottom)[: round(BOTTOM_SHARE * count) if self.has_bottom else 0]
        anywhere, others = np.split(np.flatnonzero(~bottom), [count - near_count - len(undefined)])
        # Taking the lowest of these keys draws without replacement, in proportion to 1/distance.
        keys = rng.exponential(size=len(distance)) * distance
        ranked = np.lexsort((keys[others], distance[others] > NEAR_DISTANCE))
        near = np.sort(others[ranked[:near_count]])
        return rng.permutation(np.concatenate([anywhere, near, undefined]))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Return, for each value, the share of the values that are not above it."""
    return (values.argsort().argsort() + 1) / len(values)


def root(function: Callable[..., np.ndarray], bracket: tuple, *arguments: object) -> np.ndarray:
    """Solve function(value, *arguments) = 0 in each row. It is NaN if `bracket` holds no root."""
    from scipy.optimize.elementwise import find_root  # Late, as it is slow to import.

    return find_root(function, bracket, args=arguments).x


def only_where(is_defined: np.ndarray, answer: np.ndarray) -> np.ndarray:
    return np.where(is_defined, answer, np.nan)
