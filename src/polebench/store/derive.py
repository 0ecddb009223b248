"""A seed's record, from its stored data and cells. Both `run` and `verify` come through here."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polebench.errors import InputError
from polebench.schema.arrays import Arrays, Dataset, Prediction, Split, hash_arrays
from polebench.schema.plan import FALLBACK, Plan
from polebench.schema.record import Bucket, Cell, InvalidPolicy, Metrics, RunRecord, SplitLists
from polebench.scoring import metrics as scores
from polebench.scoring.buckets import bucket_names, bucket_of
from polebench.store.folder import RunFolder
from polebench.tasks.base import Task


@dataclass(frozen=True)
class StoredSeed:
    """One seed of a run folder, read as it is needed."""

    folder: RunFolder
    plan: Plan
    seed: int

    @cached_property
    def data(self) -> Dataset:
        return self.folder.dataset(self.seed)

    @cached_property
    def split(self) -> Split:
        return self.folder.split(self.seed, len(self.data))

    @cached_property
    def paths(self) -> Arrays:
        return self.folder.seed_arrays(self.seed, "paths")

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The parts of a cell's key that the seed's arrays decide."""
        arrays = {"dataset": self.data.arrays(), "split": self.split.arrays(), "paths": self.paths}
        return {name: hash_arrays(each) for name, each in arrays.items()}

    @cached_property
    def policy(self) -> InvalidPolicy:
        return scores.invalid_policy(self.plan, self.data.take(self.split.train))

    @cached_property
    def cells(self) -> dict[str, Cell]:
        stored = {row.label: self.folder.cell(self.seed, row.label) for row in self.plan.rows}
        return {label: cell for label, cell in stored.items() if cell}

    def record(self, task: Task) -> RunRecord:
        return RunRecord(
            seed=self.seed,
            study=self.plan,
            violations=self.plan.violations(),
            dataset_hash=self.hashes["dataset"],
            paths_hash=self.hashes["paths"],
            notes=self.folder.notes(self.seed).notes,
            buckets=self.buckets(),
            invalid_policy=self.policy,
            cells=self.cells,
            metrics=self.metrics(task),
            split=SplitLists(**{part: rows.tolist() for part, rows in self.split.arrays().items()}),
        )

    def buckets(self) -> list[Bucket]:
        edges = self.plan.task.edges
        bucket = bucket_of(self.data.distance, edges)
        scalars = {name: side for name, side in self.data.all_side().items() if side.ndim == 1}
        return [
            Bucket(
                name=name,
                lower=[0.0, *edges][index],
                upper=[*edges, None][index],
                count=int((bucket[self.split.test] == index).sum()),
                total=int((bucket == index).sum()),
                medians={k: _median(values[bucket == index]) for k, values in scalars.items()},
            )
            for index, name in enumerate(bucket_names(edges))
        ]

    def metrics(self, task: Task) -> dict[str, Metrics]:
        test = self.data.take(self.split.test)
        answers = {
            label: self.folder.prediction(self.seed, label, "test", test)
            for label, cell in self.cells.items()
            if cell.status == "ok"
        }
        common = np.ones(len(test), bool)
        for prediction in answers.values():
            common &= prediction.answered

        def scored(prediction: Prediction, trajectories: Arrays) -> Metrics:
            metrics = scores.bucket_metrics(self.plan, test, prediction, self.policy, common)
            metrics["all"] = _own_metrics(task, test, prediction, metrics["all"])
            return metrics | task.score_rollouts(self.paths, trajectories)

        def constant(valid: bool) -> Metrics:
            def answer(inputs: np.ndarray) -> Prediction:
                return scores.constant_prediction(self.policy, len(inputs), valid)

            return scored(
                answer(test.inputs), task.follow(self.paths, answer) if self.paths else {}
            )

        found = {}
        for label, cell in self.cells.items():
            if cell.status == "ok":
                trajectories = self.folder.cell_arrays(self.seed, label, "rollouts")
                found[label] = scored(answers[label], trajectories)
            elif cell.status == "diverged":
                found[label] = constant(valid=False)
        return found | {FALLBACK: constant(valid=True)}


def _own_metrics(
    task: Task, test: Dataset, prediction: Prediction, common: dict[str, float | None]
) -> dict[str, float | None]:
    own = task.metrics(test, prediction)
    for name in own.keys() & common.keys():
        raise InputError(f"task {task.name}: the metric {name!r} is the protocol's; rename yours")
    return common | {name: _finite(value) for name, value in own.items()}


def _median(values: np.ndarray) -> float | None:
    return _finite(np.median(values.astype(float))) if len(values) else None


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
