"""Opening a study's task, and drawing each seed's data from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polebench import limits
from polebench.errors import InputError, describe
from polebench.methods.usercode.live import ObjectSources
from polebench.methods.usercode.loading import entry_points, file_code, load_entry_point
from polebench.methods.usercode.sources import Sources, digest
from polebench.schema.arrays import Arrays, Dataset, Split, hash_arrays
from polebench.schema.plan import Plan, TaskInfo
from polebench.schema.streams import Stream
from polebench.schema.study import Study
from polebench.scoring.buckets import slices
from polebench.tasks.base import Task
from polebench.tasks.catalog import BUILTIN_TASKS, check_options, open_task
from polebench.tasks.table import TableTask

_COPIES_OF_DATA = 6
"""About how often a worker holds a dataset: as bytes, as arrays, split and packed."""
_BYTES_PER_PARAMETER = 16


@dataclass(frozen=True)
class SeedData:
    seed: int
    data: Dataset
    split: Split
    paths: Arrays

    def arrays(self) -> dict[str, Arrays]:
        return {"dataset": self.data.arrays(), "split": self.split.arrays(), "paths": self.paths}

    def check(self, plan: Plan) -> None:
        """There must be something to train on, and something to choose a winner by."""
        bucket = plan.training.claim_bucket
        claimed = slices(self.data.distance, plan.task.edges)[bucket]
        for part, rows in self.split.arrays().items():
            wanted = "all" if part == "train" else bucket
            if not (~self.data.bottom & (claimed | (wanted == "all")))[rows].any():
                raise InputError(
                    f"{plan.task.name}, seed {self.seed}: no {part} row in {wanted!r} has a finite "
                    "target; use more rows, or a wider bucket for the claim"
                )


@dataclass(frozen=True)
class TaskSource:
    task: Task
    sources: Sources
    """Empty unless the task is the user's own code."""

    @classmethod
    def open(cls, study: Study, given: Any = None) -> Self:
        """The study's task; or `given`, a `Task` or its class."""
        sources: Sources = {}
        if given is None and study.task not in BUILTIN_TASKS:
            if code := file_code(study.task):
                given, sources = code.load(), code.sources
            elif study.task in (installed := entry_points("tasks")):
                given = load_entry_point(installed[study.task])
        if given is None:
            task = open_task(study.task, study)
        elif not (sources or isinstance(given, Task | type)):
            task = TableTask(given, study)
        else:
            task = _own_task(given)
            sources = sources or ObjectSources(type(task)).files
        check_options(task, study)
        return cls(task, sources)

    def draw(self, seed: int, samples: int) -> SeedData:
        data = self._sample(self.task.fixed_size or samples, Stream.DATA.rng(seed))
        split = self.task.split(data, Stream.SPLIT.rng(seed))
        paths = {} if self.sources else self.task.paths(Stream.PATHS.rng(seed))
        return SeedData(seed, data, split, paths)

    def info(self, first: SeedData, name: str | None) -> TaskInfo:
        """What identifies the task. Data that a description cannot pin down is hashed."""
        pinned = dict(self.sources)
        if self.sources or self.task.fixed_size:
            pinned[""] = hash_arrays(first.data.arrays()).encode()
        info = self.task.info(digest(pinned) if pinned else "")
        kind = Task.kind if self.sources else info.kind
        return info.model_copy(update={"name": name or info.name, "kind": kind})

    def check_memory(self, study: Study) -> None:
        """Refuse, from a few rows, a study that a worker could not hold."""
        samples, few = self.task.fixed_size or study.amount("samples"), 20
        arrays = self._sample(few, Stream.DATA.rng(0)).arrays().values()
        row_bytes = sum(array[0].nbytes for array in arrays)
        needed = _COPIES_OF_DATA * samples * row_bytes
        needed += _BYTES_PER_PARAMETER * study.amount("parameters") * study.amount("trials")
        if needed > limits.STUDY_MEMORY_BYTES:
            raise InputError(
                f"this study needs about {needed / limits.MIB:,.0f} MiB per worker, past the limit "
                f"of {limits.STUDY_MEMORY_BYTES // limits.MIB:,} MiB; "
                "use fewer samples, parameters or trials"
            )

    def _sample(self, count: int, rng: np.random.Generator) -> Dataset:
        try:
            data = self.task.sample(count, rng)
        except Exception as error:
            if not self.sources:
                raise
            raise InputError(f"task {self.task.name}: {describe(error)}") from error
        if not isinstance(data, Dataset) or len(data) < 10:
            raise InputError(
                f"task {self.task.name}: sample() must give a polebench.Dataset of 10 rows or more"
            )
        return data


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
