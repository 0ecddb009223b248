"""Running a study in a folder: only what is missing, and never over another study."""

import collections
import contextlib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from polebench.errors import InputError
from polebench.runner.announcing import estimate, rerun_reasons
from polebench.runner.cluster import connect
from polebench.runner.execution import Executor
from polebench.runner.local import LocalPool
from polebench.runner.planning import Prepared, probe
from polebench.runner.records import ScoredSeed
from polebench.runner.resume import NEW, Pending, identity, merge, own_sources, pending_cells
from polebench.schema.plan import Plan, Training
from polebench.store.folder import RunFolder, record_path, seed_path, slug
from polebench.store.results import Results, load
from polebench.store.seed import StoredSeed
from polebench.store.writer import DrawnSeed, Writer, writing
from polebench.tasks.restore import restore_task

_LATER_KEYS = ("learning_rates", "optimizer", "activation")
"""At their defaults these are no part of a folder's name, so that older folders are still found."""


def default_folder(plan: Plan) -> Path:
    """Return a folder that is named after the study, so that the same command resumes it."""
    fields = identity(plan)
    for name in _LATER_KEYS:
        if getattr(plan.training, name) == Training.model_fields[name].default:
            del fields[name]
    study = hashlib.sha256(json.dumps([fields, plan.seeds[0]]).encode()).hexdigest()
    return Path("runs", f"{slug(plan.task.name.lower())}-{study[:6]}")


@dataclass(frozen=True)
class Run:
    """A planned study, with where and how to run it."""

    prepared: Prepared
    folder: RunFolder
    console: Console
    device: str
    engine: str
    pool: LocalPool
    scheduler: str | None

    def execute(self) -> Results:
        cluster = connect(self.scheduler) if self.scheduler else contextlib.nullcontext()
        with cluster as client, writing(self.folder.root) as writer:
            plan = merge(self.folder, self.prepared)
            pending = self._begin(writer, plan)
            left = collections.Counter(each.job.seed for each in pending)
            told: set[str] = set()
            executor = Executor(self.folder, self.console, self.pool, client)
            try:
                with contextlib.closing(executor.run([each.job for each in pending])) as results:
                    for computed in results:
                        cell = computed.cell
                        writer.cell(cell, computed.files)
                        for notice in sorted({*cell.notices} - told):
                            self.console.print(notice)
                        told.update(cell.notices)
                        left[cell.seed] -= 1
                        if not left[cell.seed]:
                            self._write_record(writer, plan, cell.seed)
            except KeyboardInterrupt:
                self._finish(writer, plan)
                raise
            self._finish(writer, plan)
        return load(self.folder.root)

    def preview(self) -> None:
        """Print the cells that would run, and about how long they would take. Writes nothing."""
        plan = merge(self.folder, self.prepared)
        pending = self._pending(plan)
        self.prepared.source.check_metrics(plan, self.prepared.first)
        self._announce(plan, pending)
        device = "cpu" if self.scheduler else self.device
        rows = list({each.job.row.label: each.job.row for each in pending}.values())
        found = probe(self.prepared, rows, self.pool, device=device, engine=self.engine, timed=True)
        seconds = {label: findings.seconds for label, findings in found.items()}
        for line in estimate(plan, pending, seconds, self.pool.size):
            self.console.print(line)

    def _pending(self, plan: Plan) -> list[Pending]:
        return list(pending_cells(self.folder, plan, self.prepared, self.device, self.engine))

    def _begin(self, writer: Writer, plan: Plan) -> list[Pending]:
        """Store the study and its data, and clear the way for the cells to compute."""
        pending = self._pending(plan)
        missing = [seed for seed in plan.seeds if not self.folder.has(seed_path(seed))]
        self.prepared.source.check_metrics(plan, self.prepared.first)
        self._announce(plan, pending)
        # All that can refuse has done so once the new seeds are drawn, and nothing is written yet.
        with writer.adding_seeds(plan, (self._drawn(plan, seed) for seed in missing)):
            changed = {each.job.seed for each in pending}
            writer.withdraw([s for s in plan.seeds if s in changed or not self._recorded(plan, s)])
            for relative, files in own_sources(self.prepared).items():
                writer.sources(relative, files)
            writer.plan(plan)
        for seed in plan.seeds:
            writer.reseal(seed, plan.task)
        _supersede(writer, pending)
        back = writer.reinstate({(p.job.seed, p.job.row.label): p.job.key for p in pending})
        if back or missing:
            pending = self._pending(plan)
        if back:
            _supersede(writer, pending)  # One that came back may be damaged.
            self.console.print(f"{back} came back from superseded/; {len(pending)} left to run.")
        return pending

    def _drawn(self, plan: Plan, seed: int) -> DrawnSeed:
        first = self.prepared.first
        drawn = first if seed == first.seed else self.prepared.source.draw(seed, plan.samples)
        drawn.check(plan)
        return seed, drawn.arrays(), list(drawn.data.notes)

    def _announce(self, plan: Plan, pending: Sequence[Pending]) -> None:
        total = len(plan.seeds) * len(plan.rows)
        where = "the cluster" if self.scheduler else f"{self.device}, {self.engine} engine"
        self.console.print(
            f"{plan.task.name}: {len(pending)} of {total} cells to run on {where}, "
            f"into {self.folder.root}"
        )
        notes = (*self.prepared.first.data.notes, *self.prepared.notices)
        for line in (*notes, *plan.violations(), *rerun_reasons(pending)):
            self.console.print(line)

    def _recorded(self, plan: Plan, seed: int) -> bool:
        try:
            record = self.folder.record(seed)
            return (record.study, record.cells) == (plan, StoredSeed(self.folder, plan, seed).cells)
        except InputError:
            return False

    def _write_record(self, writer: Writer, plan: Plan, seed: int) -> None:
        source, stored = self.prepared.source, ScoredSeed(self.folder, plan, seed)
        with source.blaming():
            record = stored.record(source.task if source.sources else restore_task(plan.task))
        writer.record(record)

    def _finish(self, writer: Writer, plan: Plan) -> None:
        for seed in plan.seeds:
            if not self.folder.has(record_path(seed)):
                self._write_record(writer, plan, seed)
        writer.results()


def _supersede(writer: Writer, pending: Sequence[Pending]) -> None:
    for each in pending:
        if each.reason != NEW:
            writer.supersede(each.job.seed, each.job.row.label)
