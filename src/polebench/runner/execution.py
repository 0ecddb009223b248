"""Where cells run, and the progress bar that shows them."""

import contextlib
import pickle
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich import progress as bars
from rich.console import Console

from polebench import limits
from polebench.runner.cell import Computed, Job
from polebench.runner.cluster import run_on_cluster
from polebench.runner.local import LocalPool
from polebench.store.folder import SEED_ARRAYS, RunFolder, array_file, seed_path


@dataclass(frozen=True)
class Executor:
    """Runs the cells of a folder on a pool or a cluster. The pool's timeout holds for both."""

    folder: RunFolder
    console: Console
    pool: LocalPool
    client: Any = None
    """A Dask client, if cells run on a cluster."""

    def run(self, jobs: Sequence[Job]) -> Generator[Computed]:
        """Yield the cells as they finish. Close the generator, so that a cluster stops at once."""
        if not jobs:
            return
        done = {(job.seed, job.row.label): 0.0 for job in jobs}
        work = {(job.seed, job.row.label): _work(job) for job in jobs}
        with self._bar() as bar:
            task = bar.add_task(f"0/{len(jobs)} cells", total=sum(work.values()))

            def advance(cell: tuple[int, str], share: float) -> None:
                bar.advance(task, (share - done[cell]) * work[cell])
                done[cell] = share

            if self.client:
                results = run_on_cluster(jobs, self._pack, self.client, self.pool.timeout)
            else:
                finished = self.pool.run(
                    jobs, self._pack, lambda job, share: advance((job.seed, job.row.label), share)
                )
                results = (computed for _, computed in finished)
            with contextlib.closing(results):
                for count, computed in enumerate(results, start=1):
                    yield computed
                    cell = computed.cell
                    advance((cell.seed, cell.label), 1.0)
                    bar.update(task, description=f"{count}/{len(jobs)} cells")
                    if not self.console.is_terminal:  # A log file gets lines instead of a bar.
                        line = f"{count}/{len(jobs)} seed {cell.seed} {cell.label}: {cell.status}"
                        self.console.print(line + _time_left(bar.tasks[0]))

    def _pack(self, job: Job) -> bytes:
        files = {
            name: self.folder.read(f"{seed_path(job.seed)}/{array_file(name)}", limits.ARRAY_BYTES)
            for name in SEED_ARRAYS
        }
        return pickle.dumps(replace(job, files=files))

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


def _work(job: Job) -> float:
    return max(1, job.row.steps * job.row.trials * job.row.parameters)


def _time_left(task: bars.Task) -> str:
    if not (task.elapsed and 1 < task.percentage < 100):
        return ""
    return f", about {duration(task.elapsed * (100 / task.percentage - 1))} left"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
