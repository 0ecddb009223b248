"""Opening a study's task, and drawing each seed's data from it."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from polebench import limits
from polebench.errors import InputError, describe
from polebench.methods.usercode.live import ObjectSources
from polebench.methods.usercode.loading import entry_points, file_code, load_entry_point
from polebench.methods.usercode.sources import Sources, digest
from polebench.neural.method import COHORT_TRIALS
from polebench.readers.touchstone import is_network
from polebench.robots import families
from polebench.schema.arm_options import PATH_OPTIONS
from polebench.schema.arrays import Arrays, Dataset, Split, hash_arrays
from polebench.schema.plan import Plan, TaskInfo
from polebench.schema.streams import Stream
from polebench.schema.study import Study, TaskOptions
from polebench.schema.table_options import ReadingOptions
from polebench.scoring.errors import constant_prediction, invalid_policy
from polebench.scoring.metrics import claim_score
from polebench.tasks.base import Task
from polebench.tasks.catalog import BUILTIN_TASKS, check_options, open_task
from polebench.tasks.files.table import TableTask
from polebench.tasks.files.touchstone import TouchstoneTask
from polebench.tasks.sampling import Sampling

_COPIES_OF_DATA = 6
"""Roughly how many copies of a dataset a worker holds: as bytes, as arrays, split and packed."""
_BYTES_PER_PARAMETER = 16
_BYTES_PER_ACTIVATION = 16
"""The memory that one hidden unit needs for one row.

It holds the unit's value before and after the activation, and the gradients of both.
"""
DEFAULT_DEPTH = 2
_FILE_OPTIONS = {*ReadingOptions.model_fields, *PATH_OPTIONS, "start", "xacro_arg", "joint_range"}
"""The options that are not recorded, because they only read a file and some contain file paths."""


@dataclass(frozen=True)
class SeedData:
    """The dataset, the split and the rollout paths that are drawn for one seed."""

    seed: int
    data: Dataset
    split: Split
    paths: Arrays
    sampling: Sampling

    def arrays(self) -> dict[str, Arrays]:
        return {"dataset": self.data.arrays(), "split": self.split.arrays(), "paths": self.paths}

    def check(self, plan: Plan) -> None:
        """Refuse data that has nothing to train on, to choose a winner by, or to test on."""
        place, gap = f"{plan.task.name}, seed {self.seed}", plan.task.gap
        if gap is not None:
            self._check_gap(place, gap, plan.task.distance_name)
        for part, rows in self.split.arrays().items():
            data = self.data.take(rows)
            if part == "train":
                wanted, is_empty = "all", bool(data.bottom.all())
            else:
                policy = invalid_policy(plan, data)
                score = claim_score(plan, data, constant_prediction(policy, len(data)), policy)
                wanted, is_empty = plan.training.claim_bucket, score is None
            if is_empty:
                raise InputError(
                    f"{place}: no {part} row in {wanted!r} has a finite target; "
                    "use more rows, or a wider bucket for the claim"
                )

    def _check_gap(self, place: str, gap: float, distance_name: str) -> None:
        distance = self.data.distance[~self.data.bottom]
        has_far_rows = len(self.split.train) and len(self.split.validation)
        if not (has_far_rows and (distance <= gap).any()):
            missing, cure = ("test inside", "larger") if has_far_rows else ("train on", "smaller")
            raise InputError(
                f"{place}: a gap of {gap:g} leaves too few rows to {missing}, as {distance_name} "
                f"runs from {distance.min():.3g} to {distance.max():.3g}; give a {cure} --gap"
            )


@dataclass(frozen=True)
class TaskSource:
    """A task, together with the study that asked for it and the user's source code."""

    task: Task
    sources: Sources
    """Empty unless the task is the user's own code."""
    study: Study
    sampling: Sampling

    @classmethod
    def open(cls, study: Study, given: Any = None) -> Self:
        """Open the study's task, or `given` if it is set: a table, a `Task` or a `Task` class."""
        sources: Sources = {}
        if given is None and study.task not in BUILTIN_TASKS:
            if code := file_code(study.task):
                given, sources = code.load(), code.sources
            elif study.task in (installed := entry_points("tasks")):
                given = load_entry_point(installed[study.task])
        if given is None:
            task = open_task(study.task, study)
        elif not (sources or isinstance(given, Task | type)):
            task = (TouchstoneTask if is_network(given) else TableTask)(given, study)
        else:
            task = _own_task(given)
            sources = sources or ObjectSources(type(task)).files
        check_options(task, study)
        return cls(task, sources, study, Sampling.resolve(task, study))

    def draw(self, seed: int, samples: int, sampling: Sampling | None = None) -> SeedData:
        """Draw one seed's data. Later seeds are given the `sampling` that the first one chose."""
        clean = self._sample(self.task.fixed_size or samples, Stream.DATA.rng(seed))
        if sampling is None:
            is_users = self.sources or self.task.fixed_size
            sampling = self.sampling.for_data(self.task, clean) if is_users else self.sampling
        split = sampling.split(self.task, clean, seed)
        paths = {} if self.sources else self.task.paths(Stream.PATHS.rng(seed))
        return SeedData(seed, sampling.labelled(clean, split, seed), split, paths, sampling)

    @cached_property
    def first(self) -> SeedData:
        """The first seed's data, which planning needs."""
        self._check_memory()
        return self.draw(self.study.first_seed, self.study.amount("samples"))

    @cached_property
    def info(self) -> TaskInfo:
        """The task's description. For a user's task, it includes a hash of the data."""
        first, pinned = self.first, dict(self.sources)
        if self.sources or self.task.fixed_size:
            pinned[""] = hash_arrays(first.data.without_noise().arrays()).encode()
        info = self.task.info(digest(pinned) if pinned else "")
        info = info.model_copy(
            update={"name": self.study.name or info.name, **vars(first.sampling)}
        )
        if first.paths and isinstance(rollouts := info.details.get("rollouts"), dict):
            rollouts["families"] = [*families(first.paths)]
        if self.sources:
            return info.model_copy(update={"kind": Task.kind})
        recorded = set(TaskOptions.model_fields) - _FILE_OPTIONS
        origin = {
            "builtin": self.study.task if self.study.task in BUILTIN_TASKS else None,
            "options": self.study.model_dump(mode="json", include=recorded, exclude_none=True),
        }
        return info.model_copy(update=origin)

    @contextlib.contextmanager
    def blaming(self) -> Iterator[None]:
        """Turn any exception from a user's task into a one-line `InputError`."""
        try:
            yield
        except Exception as error:
            if not self.sources:
                raise
            raise InputError(f"task {self.task.name}: {describe(error)}") from error

    def _check_memory(self) -> None:
        """Refuse a study that would need too much memory, as estimated from a few rows."""
        study, few = self.study, 20
        samples = self.task.fixed_size or study.amount("samples")
        data = self._sample(few, Stream.DATA.rng(0))
        row_bytes = sum(array[0].nbytes for array in data.arrays().values())
        parameters, trials = study.amount("parameters"), study.amount("trials")
        depth = study.ground.depth or self.task.ground.depth or DEFAULT_DEPTH
        units = _hidden_units(parameters, depth, data.inputs.shape[1] + data.targets.shape[1])
        batch = min(study.ground.batch_size, samples)
        needed = _COPIES_OF_DATA * samples * row_bytes
        needed += _BYTES_PER_PARAMETER * parameters * trials
        needed += _BYTES_PER_ACTIVATION * batch * units * min(trials, COHORT_TRIALS)
        if needed > limits.STUDY_MEMORY_BYTES:
            raise InputError(
                f"this study needs about {needed / limits.MIB:,.0f} MiB per worker, past the limit "
                f"of {limits.STUDY_MEMORY_BYTES // limits.MIB:,} MiB; "
                "use fewer samples, parameters or trials, or a smaller ground.batch_size"
            )

    def _sample(self, count: int, rng: np.random.Generator) -> Dataset:
        with self.blaming():
            data = self.task.sample(count, rng)
        if not isinstance(data, Dataset) or len(data) < 10:
            raise InputError(
                f"task {self.task.name}: sample() must give a polebench.Dataset of 10 rows or more"
            )
        return data


def _hidden_units(parameters: int, depth: int, ends: int) -> int:
    """Estimate a network's hidden units. `ends` is its number of inputs plus outputs."""
    width = math.isqrt(parameters // (depth - 1)) if depth > 1 else parameters // (ends + 1)
    return depth * width


def _own_task(given: object) -> Task:
    if isinstance(given, type) and issubclass(given, Task):
        try:
            return given()
        except Exception as error:
            raise InputError(f"{given.__name__}() failed: {describe(error)}") from error
    if not isinstance(given, Task):
        name = getattr(given, "__name__", type(given).__name__)
        raise InputError(f"{name} is not a task; subclass polebench.Task")
    return given
