"""The checks of a study as a whole. Each yields its problems, and nothing if the fact holds."""

import collections
import csv
import io
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from polebench.audit import inventory
from polebench.audit.declarations import check_row
from polebench.audit.description import check_description
from polebench.audit.findings import Problems, differences
from polebench.schema.arrays import Dataset
from polebench.schema.plan import Plan
from polebench.store.folder import RESULTS, RunFolder, notes_path
from polebench.store.results import Results, TidyRows, as_csv, load
from polebench.tasks.base import Task
from polebench.tasks.catalog import restore_task
from polebench.tasks.signatures import shapes_of


@dataclass(frozen=True)
class StudyChecks:
    folder: RunFolder
    plan: Plan

    @cached_property
    def task(self) -> Task:
        """The task, rebuilt from its record. A user's task comes back as a blank one."""
        return restore_task(self.plan.task, self._first_data)

    def files(self) -> Problems:
        for check in (inventory.check_files, inventory.check_sources, inventory.check_superseded):
            yield from check(self.folder, self.plan)

    def seeds(self) -> Problems:
        seeds, planned = self.plan.seeds, self.plan.planned_seeds
        if seeds[-1] - seeds[0] >= len(seeds):
            yield f"a seed between {seeds[0]} and {seeds[-1]} is left out"
        if not 1 <= planned <= len(seeds):
            yield f"the study planned {planned} seeds, and has {len(seeds)}"
        for seed in seeds:
            then = self.folder.notes(seed).study_seeds
            if then is not None and not planned <= then <= len(seeds):
                yield f"seed {seed} was drawn for a study of {then} seeds"

    def description(self) -> Problems:
        info = self.plan.task
        if info.kind != Task.kind:
            yield from check_description(info, self.task)
        seal = info.seal() if self.plan.format_version > 1 else None
        for seed in self.plan.seeds:
            if self.folder.notes(seed).task != seal:
                yield f"{notes_path(seed)} was written for another description of the task"
        if self.plan.format_version > 1:
            stated = self.plan.shapes and self.plan.shapes.model_dump()
            yield from differences(stated, shapes_of(info, self._first_data).model_dump(), "shapes")

    def rows(self) -> Problems:
        for spec in self.plan.rows:
            yield from check_row(self.plan, spec)
        built_in = [r for r in self.plan.rows if r.role == "method" and r.searched and not r.custom]
        # Format 1 gave no refusal to a method without a confidence.
        refusals = {
            spec.refusal for spec in built_in if spec.refusal or self.plan.format_version > 1
        }
        if len(refusals) > 1:
            yield "the built-in methods are not all given the same refusal"

    def independent_seeds(self) -> Problems:
        records = self._results.records
        datasets = {seed: each.rows_hash for seed, each in records.items()}
        is_ours = self.plan.task.kind != Task.kind
        if is_ours and not self.task.fixed_size:
            yield from (f"{seeds} have the same dataset" for seeds in _copies(datasets.items()))
        elif is_ours and len(set(datasets.values())) > 1:
            yield "the task's data is fixed, yet the seeds have different datasets"
        for spec in self.plan.rows:
            start = spec.start or ("own" if spec.custom else "common")
            if spec.learned and start == "common":  # A start of its own need not be random.
                cells = [record.cells.get(spec.label) for record in records.values()]
                weights = [(c.seed, c.files["weights"]) for c in cells if c and c.status == "ok"]
                yield from (
                    f"{each} have the same weights of {spec.label}" for each in _copies(weights)
                )

    def table(self) -> Problems:
        return check_table(self.folder, self._results)

    @cached_property
    def _results(self) -> Results:
        return load(self.folder.root)

    @cached_property
    def _first_data(self) -> Dataset:
        return self.folder.dataset(self.plan.seeds[0])


def check_table(folder: RunFolder, rows: TidyRows) -> Problems:
    pairs = itertools.zip_longest(*map(_lines, (folder.read(RESULTS), as_csv(rows))))
    for line, (stated, found) in enumerate(pairs, start=1):
        if stated != found:
            yield f"line {line} of {RESULTS} does not follow from the records"
            return


def _copies(hashes: Iterable[tuple[int, str]]) -> list[str]:
    """Return, in words, each set of seeds that share a hash."""
    seeds = collections.defaultdict(list)
    for seed, digest in hashes:
        seeds[digest].append(str(seed))
    return [f"seeds {', '.join(same)}" for same in seeds.values() if len(same) > 1]


def _lines(content: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
