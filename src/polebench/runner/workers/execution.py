"""Running cells on local workers or on a cluster, and showing their progress."""

import contextlib
import math
import pickle
import time
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich import progress as bars
from rich.console import Console

from polebench import limits
from polebench.runner.cells.cell import Computed, Job
from polebench.runner.workers.cluster import run_on_cluster
from polebench.runner.workers.local import LocalPool
from polebench.store.folder import SEED_ARRAYS, RunFolder, array_file, seed_path

_LOG_SECONDS = 15
"""The seconds between lines of progress, which replace the bar when output goes to a file."""

Order = tuple[RunFolder, Job]
"""A cell to compute, with the folder that holds its data."""


@dataclass(frozen=True)
class Executor:
    """Runs cells on a local pool or on a cluster. The pool's timeout applies in both cases."""

    console: Console
    pool: LocalPool
    client: Any = None
    """A Dask client, if cells run on a cluster."""

    def run(
        self, orders: Sequence[Order], announced: Iterable[str] = ()
    ) -> Generator[tuple[int, Computed]]:
        """Yield each cell as it finishes, with its index in `orders`.

        The caller should close the generator, so that a cluster stops at once. Each notice is
        printed once. Notices in `announced` have been printed already, and are skipped.
        """
        if not orders:
            return
        jobs = [job for _, job in orders]
        folders = {id(job): folder for folder, job in orders}
        told = set(announced)
        done = dict.fromkeys(folders, 0.0)
        with self._bar() as bar:
            task = bar.add_task(f"0/{len(jobs)} cells", total=sum(map(_work, jobs)))

            def advance(job: Job, news: float | str) -> None:
                if not isinstance(news, str):
                    bar.advance(task, (news - done[id(job)]) * _work(job))
                    done[id(job)] = news
                elif news not in told:
                    told.add(news)
                    self.console.print(news)

            def pack(job: Job) -> bytes:
                return _with_data(job, folders[id(job)])

            if self.client:
                results = run_on_cluster(jobs, pack, self.client, self.pool.timeout)
            else:
                results = self.pool.run(jobs, pack, advance)
            logged = -math.inf
            with contextlib.closing(results):
                for count, (place, computed) in enumerate(results, start=1):
                    yield place, computed
                    for notice in computed.cell.notices:
                        advance(jobs[place], notice)
                    advance(jobs[place], 1.0)
                    bar.update(task, description=f"{count}/{len(jobs)} cells")
                    cell, now = computed.cell, time.monotonic()
                    is_due = now - logged > _LOG_SECONDS or cell.status != "ok"
                    if is_due and not self.console.is_terminal:
                        line = f"{count}/{len(jobs)} seed {cell.seed} {cell.label}: {cell.status}"
                        self.console.print(line + _time_left(bar.tasks[0]))
                        logged = now

    def _bar(self) -> bars.Progress:
        return bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left"),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
            disable=not self.console.is_terminal,
        )


def _with_data(job: Job, folder: RunFolder) -> bytes:
    files = {
        name: folder.read(f"{seed_path(job.seed)}/{array_file(name)}", limits.ARRAY_BYTES)
        for name in SEED_ARRAYS
    }
    return pickle.dumps(replace(job, files=files))


def _work(job: Job) -> float:
    return max(1, job.spec.steps * job.spec.trials * job.spec.parameters)


def _time_left(task: bars.Task) -> str:
    if not (task.elapsed and 1 < task.percentage < 100):
        return ""
    return f", about {duration(task.elapsed * (100 / task.percentage - 1))} left"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
