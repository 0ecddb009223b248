"""Computing a seed's record from its stored data and cells, for both `run` and `verify`."""

import math

import numpy as np

from polebench.errors import InputError
from polebench.schema.arrays import Arrays, Dataset, Prediction
from polebench.schema.plan import FALLBACK, Plan
from polebench.schema.record import Bucket, Metrics, RunRecord, SplitLists
from polebench.scoring.buckets import bucket_names, bucket_of
from polebench.scoring.errors import Errors, constant_prediction, invalid_policy
from polebench.scoring.metrics import COSTS, bucket_metrics, stored_in
from polebench.store.seed import StoredSeed
from polebench.tasks.base import Task


class ScoredSeed(StoredSeed):
    """A stored seed, with the metrics and buckets that are computed from its arrays."""

    def record(self, task: Task) -> RunRecord:
        return RunRecord(
            seed=self.seed,
            study=self.plan,
            violations=self.plan.violations(),
            dataset_hash=self.hashes["dataset"],
            clean_hash=self.clean_hash,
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
        test = self.part("test")
        answers = {
            label: self.folder.prediction(self.seed, label, "test", test)
            for label, cell in self.cells.items()
            if cell.status == "ok"
        }
        common = np.ones(len(test), bool)
        for prediction in answers.values():
            common &= prediction.answered

        def scored(prediction: Prediction, trajectories: Arrays) -> Metrics:
            metrics = bucket_metrics(self.plan, Errors(test, prediction, self.policy, common))
            metrics |= task.score_rollouts(self.paths, trajectories)
            version = self.plan.format_version
            metrics = {name: stored_in(version, values) for name, values in metrics.items()}
            own = _own_metrics(task, test, prediction, metrics["all"])
            # A user's task may have had a metric of the same name before we did.
            metrics["all"] |= own if task.kind == Task.kind else stored_in(version, own)
            return metrics

        def constant(valid: bool) -> Metrics:
            def answer(inputs: np.ndarray) -> Prediction:
                return constant_prediction(self.policy, len(inputs), valid)

            trajectories = task.follow(self.paths, answer) if self.paths else {}
            return scored(answer(test.inputs), trajectories)

        found = {}
        for label, cell in self.cells.items():
            if cell.status == "ok":
                trajectories = self.folder.cell_arrays(self.seed, label, "rollouts")
                found[label] = scored(answers[label], trajectories)
            elif cell.status == "diverged":
                found[label] = constant(valid=False)
        return found | {FALLBACK: constant(valid=True)}


def check_metric_names(plan: Plan, task: Task, data: Dataset) -> None:
    """Before any training, refuse a task whose own metrics fail or have built-in names."""
    policy = invalid_policy(plan, data)
    answers = constant_prediction(policy, len(data))
    common = bucket_metrics(plan, Errors(data, answers, policy))
    _own_metrics(task, data, answers, common["all"])


def _own_metrics(
    task: Task, test: Dataset, prediction: Prediction, common: dict[str, float | None]
) -> dict[str, float | None]:
    own = task.metrics(test, prediction)
    if taken := sorted(own.keys() & {*common, *COSTS}):
        raise InputError(f"the metric {taken[0]!r} is the protocol's; rename yours")
    return {name: _finite(value) for name, value in own.items()}


def _median(values: np.ndarray) -> float | None:
    return _finite(np.median(values.astype(float))) if len(values) else None


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
