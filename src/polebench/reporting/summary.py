"""A run, with what every table and figure derives from it."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median_high

import numpy as np

from polebench.errors import InputError
from polebench.reporting.caveats import caveats
from polebench.reporting.path_errors import read_path_errors
from polebench.reporting.text import counted, listed, span
from polebench.schema.comparators import COMPARATORS
from polebench.schema.plan import FALLBACK, MethodSpec
from polebench.schema.record import Search
from polebench.schema.streams import Stream
from polebench.scoring.buckets import FAR, INSIDE, NEAR_BUCKETS, bucket_names
from polebench.scoring.claims import judge
from polebench.scoring.scores import Scores
from polebench.store.folder import RunFolder
from polebench.store.results import Results
from polebench.store.seed import StoredSeed
from polebench.store.shared_rows import read_block_sums
from polebench.tasks.splits import describe_split


class Summary:
    """A run with its verdicts and caveats.

    Args:
        results: the run.
        failed_checks: sentences on what `verify` found wrong, which every table repeats.
    """

    def __init__(self, results: Results, failed_checks: Sequence[str] = ()) -> None:
        self.results = results
        self.plan = results.plan
        self.scores = Scores(results.plan, results.records)
        if self.scores.shares_rows and not results.unfinished:
            with contextlib.suppress(InputError):  # Without them, `judge` gives no verdict.
                self.scores = replace(self.scores, block_sums=read_block_sums(results))
        if self.plan.rollout_claim and not (
            any(s.searched for s in self.plan.rows) or results.unfinished
        ):
            with contextlib.suppress(InputError, LookupError, ValueError):  # They are damaged.
                self.scores = replace(self.scores, by_path=read_path_errors(results))
        self.claims = judge(self.scores)
        self.caveats = caveats(results, [*failed_checks, *self._leaked_copies()])
        self.buckets = bucket_names(self.plan.task.edges)
        self.learned = [spec for spec in self.plan.rows if spec.learned]
        self.estimators = [spec for spec in self.plan.rows if spec.kind == "estimator"]
        self.searched = [spec for spec in self.plan.rows if spec.searched]
        self.cells = [
            cell for spec in self.plan.rows for cell in self.scores.cells(spec.label).values()
        ]

    @property
    def comparator(self) -> MethodSpec | None:
        """The row that ratios refer to: the baseline to beat, or else the next in line."""
        first = next(iter(self.claims.against), None)
        return self.plan.spec(first) if first else None

    @property
    def absent_comparators(self) -> list[str]:
        """The protocol's comparators that the study lacks, unless it has another baseline."""
        if self.plan.baseline or self.plan.rollout_claim:
            return []
        return [name for label, name in COMPARATORS.items() if label not in self.claims.against]

    @property
    def families(self) -> list[str]:
        """The families of rollout paths: whatever has metrics and is not a slice of the rows."""
        slices = {"all", "near", INSIDE, FAR, *self.buckets}
        return [name for name in self._metric_names if name not in slices]

    @property
    def searches(self) -> list[Search]:
        """The searches of the networks."""
        return [cell.search for cell in self.cells if cell.search and cell.search.steps]

    @property
    def parameter_counts(self) -> list[int]:
        return [cell.capacity.parameters for cell in self.cells if cell.capacity]

    @property
    def split_sizes(self) -> str:
        splits = [record.split for record in self.results.records.values()]
        parts = {"train": "training row", "validation": "validation row", "test": "test row"}
        return listed(
            span((len(getattr(split, part)) for split in splits), noun)
            for part, noun in parts.items()
        )

    @property
    def split_description(self) -> str:
        """How the first seed's rows were split, as its stored arrays show."""
        task, seed = self.plan.task, self.plan.seeds[0]
        stored = StoredSeed(RunFolder(self.results.path), self.plan, seed)
        try:
            rng = Stream.SPLIT.rng(seed)
            return describe_split(task, stored.data, stored.split, rng)
        except InputError:  # The report says elsewhere that they are damaged.
            return task.split

    @property
    def claim(self) -> str:
        """The claim metric and its slice, in words."""
        metric, where = self.plan.claim
        return f"{metric} on {where} paths" if self.plan.rollout_claim else self.row_error

    @property
    def row_error(self) -> str:
        """The study's error on rows, and its slice, in words."""
        training = self.plan.training
        return f"{training.claim_metric} on {self.slice_name(training.claim_bucket)}"

    @property
    def budget(self) -> str:
        plan, training = self.plan, self.plan.training
        if plan.rollout_claim and not self.searched:
            trials = [counted(training.trials, "trial")] * any(s.has_trials for s in plan.rows)
            return ", ".join([counted(len(plan.seeds), "seed"), *trials])
        return (
            f"{counted(plan.samples, 'sample')}, {counted(len(plan.seeds), 'seed')}, "
            f"{counted(training.trials, 'trial')} of {counted(training.steps, 'step')}, "
            f"{counted(training.parameters, 'parameter')}"
        )

    @property
    def over_seeds(self) -> str:
        seeds = len(self.results.records)
        return "One seed" if seeds == 1 else f"Means over {counted(seeds, 'seed')}"

    def slice_name(self, bucket: str) -> str:
        near = f"B0–{self.buckets[:NEAR_BUCKETS][-1]}"
        names = {"all": "all rows", "near": near, INSIDE: "rows inside the gap", FAR: "far rows"}
        return names.get(bucket, bucket)

    def count(self, bucket: str) -> float:
        """Return the test rows, summed over the seeds."""
        return sum(self.scores.by_seed(FALLBACK, "count", bucket).values())

    def cost(self, label: str, name: str) -> float | None:
        """Return the median over seeds of a budget or a resource."""
        values = [self.results.value(seed, label, name) for seed in self.scores.cells(label)]
        known = [
            value for value in values if value is not None and abs(value) <= sys.float_info.max
        ]
        return median_high(known) if known else None

    def _leaked_copies(self) -> Iterator[str]:
        """Yield a warning if test rows are copies of training rows, as a user's data may have."""
        if not self.plan.task.digest or self.plan.task.copies_together:
            return
        stored = StoredSeed(RunFolder(self.results.path), self.plan, self.plan.seeds[0])
        with contextlib.suppress(InputError):  # The report says elsewhere that they are damaged.
            original, split = stored.data.without_noise().originals(), stored.split
            if leaked := np.isin(original[split.test], original[split.train]).sum():
                yield (
                    f"{leaked:,} of {len(split.test):,} test rows are exact copies of training "
                    "rows, which rewards memorising; remove them, or run again in another --out"
                )

    def metrics(self, bucket: str) -> list[str]:
        """Return the metrics that are not null everywhere in a slice or family."""
        return list(self._metric_names.get(bucket, ()))

    @cached_property
    def _metric_names(self) -> dict[str, dict[str, None]]:
        names: dict[str, dict[str, None]] = {}
        for record in self.results.records.values():
            for metrics in record.metrics.values():
                for bucket, values in metrics.items():
                    present = (name for name, value in values.items() if value is not None)
                    names.setdefault(bucket, {}).update(dict.fromkeys(present))
        return names
