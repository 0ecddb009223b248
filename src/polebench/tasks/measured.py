"""What tasks on a user's file have in common: fixed rows, their split and their buckets."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from polebench.errors import InputError
from polebench.schema.arrays import Dataset, Split
from polebench.schema.study import TaskOptions
from polebench.tasks.base import Task
from polebench.tasks.splits import GROUPED, ORDERED, STRATIFIED, TEST_SHARE, ordered_split

LEAST_ROWS = 10
FEW_ROWS = 100
BUCKET_SHARES = (0.05, 0.1, 0.25, 0.5)
"""Without given edges: the share of rows in B0, in B0 and B1, and so on."""


class MeasuredTask(Task):
    """A task whose data is fixed, so that a seed changes all but the data."""

    def __init__(
        self, path: Path, data: Dataset, options: TaskOptions, notes: Sequence[str]
    ) -> None:
        if (finite := int((~data.bottom).sum())) < LEAST_ROWS:
            raise InputError(
                f"{path} has {finite} rows with a finite target, too few to split into training, "
                f"validation and test rows; give {LEAST_ROWS} or more"
            )
        self.name = path.stem
        self.fixed_size = len(data)
        self.true_poles = bool(data.bottom.any())
        self.notes = list(notes)
        self._data = data
        self._ordered = options.split == "ordered"
        self.split_description = STRATIFIED if data.group is None else GROUPED
        if self._ordered:
            self.split_description = ORDERED + ("" if data.group is None else ", by whole groups")
        if len(data) < FEW_ROWS:
            self.notes.append(
                f"With {len(data)} rows, about {round(TEST_SHARE * len(data))} are left to test "
                "on: enough to show a gross failure, not to rank methods. More seeds only "
                "reuse the same rows."
            )
        if options.edges is None:
            self.edges = self._default_edges()
        elif options.edges[0] >= 0 and all(low < high for low, high in pairwise(options.edges)):
            self.edges = options.edges
        else:
            raise InputError("--edges must ascend and not be negative, as in --edges 0.1,1")

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        return self._data

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        return ordered_split(data) if self._ordered else super().split(data, rng)

    def _default_edges(self) -> Sequence[float]:
        """Quantiles of the distance, rounded to be readable."""
        off_pole = self._data.distance[self._data.distance > 0]
        if not len(off_pole):
            raise InputError(f"{self.distance_name} is 0 in every row; choose another distance")
        edges = sorted({float(f"{edge:.3g}") for edge in np.quantile(off_pole, BUCKET_SHARES)})
        listed = ", ".join(f"{edge:g}" for edge in edges)
        self.notes = [
            *self.notes,
            f"The bucket edges ({listed}) are quantiles of the distance; --edges sets others.",
        ]
        return edges
