"""Running planned studies, each in its own folder, on the same workers."""

import collections
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from polebench.runner.announcing import engine_names, estimate, rerun_reasons
from polebench.runner.cells.cell import Job
from polebench.runner.planning.prepare import Prepared
from polebench.runner.run import Run, default_folder
from polebench.runner.workers.cluster import connect
from polebench.runner.workers.execution import Executor
from polebench.runner.workers.local import LocalPool
from polebench.store.folder import RunFolder
from polebench.store.results import Results, load
from polebench.store.writer import locked

Placed = tuple[Prepared, RunFolder]
"""A planned study, and the folder that it goes into."""


@dataclass(frozen=True)
class Runner:
    """Runs studies with one device, engine and set of workers.

    The cells of all the studies wait in one queue.
    """

    console: Console
    device: str
    engine: str
    pool: LocalPool
    scheduler: str | None

    def rehearsed(self, studies: Sequence[Prepared]) -> list[Prepared]:
        """Train the user's methods for two steps in each study, and refuse any that cannot work."""
        rehearsals, seen = [], set()
        for study, spec in ((each, spec) for each in studies for spec in each.untried):
            # Choosing an engine is slow, and seldom depends on the task. A cell announces a change.
            engine = "loop" if spec.label in seen else self.engine
            rehearsals.append(study.rehearsal(spec, self._local_device, engine, timed=False))
            seen.add(spec.label)
        results = iter(self.pool.map(rehearsals))
        return [
            study.rehearsed({spec.label: next(results) for spec in study.untried})
            for study in studies
        ]

    @property
    def _local_device(self) -> str:
        return "cpu" if self.scheduler else self.device

    def run_one(self, prepared: Prepared, out: Path | None, dry_run: bool) -> Results:
        """Run or preview a single study, as opposed to a suite."""
        [prepared] = self.rehearsed([prepared])
        folder, title = RunFolder(out or default_folder(prepared.plan)), prepared.plan.task.name
        if dry_run:
            self.preview([(prepared, folder)], title, folder)
            return Results(folder.root, prepared.plan, {})
        self.execute([(prepared, folder)], title, folder)
        return load(folder.root)

    def execute(
        self,
        studies: Sequence[Placed],
        title: str,
        folder: RunFolder,
        begin: Callable[[], None] = lambda: None,
    ) -> None:
        """Compute the missing cells. `begin` is called after all checks, before the first write."""
        with contextlib.ExitStack() as stack:
            client = stack.enter_context(connect(self.scheduler)) if self.scheduler else None
            for _, own in studies:
                stack.enter_context(locked(own.root))
            runs = self._announced(studies, title, folder)
            begin()
            queue = [(run, pending.job) for run in runs for pending in run.begin(self.console)]
            try:
                self._compute(queue, Executor(self.console, self.pool, client))
            except KeyboardInterrupt:
                _finish(runs)
                raise
            _finish(runs)

    def preview(self, studies: Sequence[Placed], title: str, folder: RunFolder) -> None:
        """Print the cells that would run, and about how long they would take. Writes nothing."""
        device, timed = self._local_device, []
        for run in self._announced(studies, title, folder):
            specs = {each.job.spec.label: each.job.spec for each in run.pending}
            rehearsals = [
                run.prepared.rehearsal(spec, device, self.engine, timed=True)
                for spec in specs.values()
            ]
            found = dict(zip(specs, self.pool.map(rehearsals), strict=True))
            timed += [(each.job, found[each.job.spec.label].seconds) for each in run.pending]
        for line in estimate(timed, self.pool.size):
            self.console.print(line)

    def _announced(self, studies: Sequence[Placed], title: str, folder: RunFolder) -> list[Run]:
        """Check each study against its folder, and say what is about to happen."""
        runs = [Run(*each, self.device, self.engine) for each in studies]
        pending = [cell for each in runs for cell in each.pending]
        total = sum(len(each.plan.seeds) * len(each.plan.rows) for each in runs)
        engines = engine_names(runs, self.engine)
        where = ", ".join(["the cluster" if self.scheduler else self.device, *engines])
        lines = [f"{title}: {len(pending)} of {total} cells to run on {where}, into {folder.root}"]
        for each in runs:
            lines += [*each.prepared.source.first.data.notes, *each.prepared.notices]
            lines += [*each.plan.violations(), *rerun_reasons(each.pending)]
        for line in dict.fromkeys(lines):
            self.console.print(line)
        return runs

    def _compute(self, queue: Sequence[tuple[Run, Job]], executor: Executor) -> None:
        left = collections.Counter((run, job.seed) for run, job in queue)
        told = {notice for run, _ in queue for notice in run.prepared.notices}
        orders = [(run.folder, job) for run, job in queue]
        with contextlib.closing(executor.run(orders, told)) as results:
            for place, computed in results:
                (run, _), cell = queue[place], computed.cell
                run.writer.cell(cell, computed.files)
                left[run, cell.seed] -= 1
                if not left[run, cell.seed]:
                    run.write_record(cell.seed)


def _finish(runs: Sequence[Run]) -> None:
    for run in runs:
        run.finish()
