"""Options for any task: reserving the rows near the pole for the test, and adding label noise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from polebench.errors import InputError
from polebench.schema.arrays import Dataset, Split
from polebench.schema.plan import TaskInfo
from polebench.schema.streams import Stream
from polebench.schema.table_options import SamplingOptions
from polebench.scoring.buckets import NEAR_BUCKETS
from polebench.tasks.base import Task
from polebench.tasks.files.measured import LEAST_ROWS, MeasuredTask
from polebench.tasks.splits import STRATIFIED, keep_for_test


@dataclass(frozen=True)
class Sampling:
    """How rows are split and labelled. Rows within `gap` of the pole, if set, are only tested."""

    gap: float | None
    noise: float
    copies_together: bool = False
    """Whether duplicate rows are kept in the same part of the split."""

    @classmethod
    def of(cls, info: TaskInfo) -> Self:
        return cls(info.gap, info.noise, info.copies_together)

    @classmethod
    def resolve(cls, task: Task, options: SamplingOptions) -> Self:
        """Return the sampling that the options ask for, with the task's defaults filled in."""
        split = options.split or ("near" if options.gap else task.default_split)
        if options.gap and split != "near":
            raise InputError(f"--gap is for --split near, not for --split {split}; leave one out")
        is_random = split == "random" and task.split_description == STRATIFIED
        if split not in (None, "near") and not (is_random or isinstance(task, MeasuredTask)):
            raise InputError(
                f"the split {split!r} does not apply to {task.name}; leave it out, or use near"
            )
        if split != "near":
            return cls(None, options.noise or 0.0)
        gap = options.gap or task.default_gap or max(task.edges[:NEAR_BUCKETS], default=0)
        if not gap > 0:
            raise InputError(f"{task.name} has no default gap above 0; give one with --gap")
        return cls(float(gap), options.noise or 0.0)

    def for_data(self, task: Task, data: Dataset) -> Self:
        """Return the sampling with `copies_together` set, if the data has duplicate rows.

        It is not set if the data has groups, or if a file or a user's task prescribes the split.
        """
        is_ours = type(task).split in (Task.split, MeasuredTask.split) and data.group is None
        has_copies = is_ours and LEAST_ROWS <= len(np.unique(data.originals())) < len(data)
        return replace(self, copies_together=has_copies)

    def split(self, task: Task, data: Dataset, seed: int) -> Split:
        """Return the task's own split, with all rows inside the gap moved to the test."""
        data, rng = data.without_noise(), Stream.SPLIT.rng(seed)
        if self.copies_together:
            distinct, copy_of = np.unique(data.originals(), return_inverse=True)
            parts = task.split(data.take(distinct), rng).arrays().values()
            split = Split(*(np.flatnonzero(np.isin(copy_of, part)) for part in parts))
        else:
            split = task.split(data, rng)
        return split if self.gap is None else keep_for_test(split, data.distance <= self.gap)

    def labelled(self, clean: Dataset, split: Split, seed: int) -> Dataset:
        """Return the data with any label noise added to the training and validation rows."""
        if not self.noise:
            return clean
        factors = 1 + self.noise * Stream.NOISE.rng(seed).standard_normal(clean.targets.shape)
        factors[split.test] = 1.0
        noisy = {"targets": clean.targets * factors, "clean_targets": clean.targets}
        return Dataset.from_arrays(clean.arrays() | noisy, clean.notes)
