"""Computing one cell. A worker gets a `Job` and returns a `Computed`; it touches no file."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import torch

from polebench.errors import InputError, describe
from polebench.methods import BUILTIN
from polebench.methods.base import AnalyticMethod, Method
from polebench.methods.custom import ModuleMethod
from polebench.runner.answering import Answerer, Predict
from polebench.runner.keys import REASONS, local_code
from polebench.runner.rows import Provided
from polebench.schema.arrays import Arrays, Dataset, Split, hash_arrays
from polebench.schema.plan import Plan, Row
from polebench.schema.record import Cell, Resources
from polebench.store.files import dump_arrays, parse_arrays
from polebench.tasks.restore import restore_task
from polebench.training.environment import check_device, environment, repeatable
from polebench.training.resources import MemoryMeter
from polebench.training.search import Searcher
from polebench.usercode.loading import UserCode

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Job:
    plan: Plan
    row: Row
    seed: int
    key: dict[str, str]
    code: UserCode | None
    device: str
    engine: str
    files: dict[str, bytes] = field(default_factory=dict)
    """The seed's stored arrays. They are added at the last moment, as they are large."""


@dataclass(frozen=True)
class Computed:
    cell: Cell
    files: dict[str, bytes]

    @classmethod
    def crashed(cls, job: Job, cause: str) -> Self:
        cell = Cell(label=job.row.label, seed=job.seed, status="crashed", cause=cause, key=job.key)
        return cls(cell, {})


def compute(job: Job, progress: Progress = lambda share: None) -> Computed:
    """The cell. Whatever goes wrong in it fails this cell and no other."""
    try:
        method = ModuleMethod(job.code.load()) if job.code else BUILTIN[job.row.method]
        _check_code(job, Provided(method, job.code))
        with repeatable():
            return _compute(job, method, progress)
    except (Exception, SystemExit) as error:
        return Computed.crashed(job, describe(error))


def _check_code(job: Job, provided: Provided) -> None:
    """Workers may join late, or from another machine, so every cell checks."""
    for name, value in (local_code() | {"method": provided.source_digest}).items():
        if job.key[name] != value:
            raise InputError(f"{REASONS[name]} differs on the worker; install the same everywhere")


def _compute(job: Job, method: Method, progress: Progress) -> Computed:
    device = check_device(job.device)
    meter = MemoryMeter(device)
    stored = {name: parse_arrays(job.files.pop(name), name) for name in list(job.files)}
    data, split = Dataset.from_arrays(stored.pop("dataset")), Split(**stored["split"])
    parts = {name: data.take(rows) for name, rows in split.arrays().items()}
    del data
    fields: dict[str, Any] = {"status": "ok"}
    costs: dict[str, Any] = {}
    arrays: dict[str, Arrays] = {}
    if isinstance(method, AnalyticMethod):
        predict: Predict = partial(method.answer, settings=job.row.fixed)
    else:
        learning = parts.pop("train"), parts["validation"]
        searcher = Searcher(method, job.row, job.plan, job.seed, learning, device)
        fields["environment"] = environment(device, job.engine)  # Compiles, so it is not timed.
        started = time.perf_counter()
        outcome = searcher.run(job.engine, progress)
        seconds = time.perf_counter() - started
        costs = {"train_seconds": seconds, "train_seconds_per_trial": seconds / job.row.trials}
        fields |= {"capacity": searcher.builder.capacity, "search": outcome.search}
        fields["notices"] = outcome.notices
        if outcome.search.winner is None:
            cause = f"every trial diverged; in the first, {outcome.search.trials[0].diverged}"
            fields |= {"status": "diverged", "cause": cause}
        arrays["weights"], predict = outcome.predictor.arrays(), outcome.predictor.predict
    if fields["status"] == "ok":
        answerer = Answerer(restore_task(job.plan.task), job.row, predict)
        arrays |= answerer.arrays(parts["validation"], parts["test"], stored["paths"])
        costs |= answerer.latencies(parts["validation"], job.plan.training.batch_size)
    resources = Resources(
        **costs,
        start_rss_bytes=meter.start,
        peak_rss_bytes=meter.peak_rss(),
        peak_cuda_bytes=meter.peak_cuda(),
        unavailable=meter.unavailable,
    )
    fields.setdefault("environment", environment(torch.device("cpu"), ""))
    hashes = {name: hash_arrays(each) for name, each in arrays.items()}
    cell = Cell(
        label=job.row.label, seed=job.seed, key=job.key, resources=resources, files=hashes, **fields
    )
    return Computed(cell, {name: dump_arrays(each) for name, each in arrays.items()})
