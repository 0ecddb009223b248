"""The table of metrics: what each is called, how it is computed, and since when it is stored.

To add a metric, add an entry whose `since` is the next format version. Older run folders are then
not expected to hold it. Never change what a released entry computes: `verify` recomputes it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from polebench.errors import InputError, choices
from polebench.robots import Arm, Rollout, families
from polebench.schema.arrays import Arrays, Dataset, Prediction
from polebench.schema.plan import Plan
from polebench.schema.record import InvalidPolicy, Metrics
from polebench.scoring.buckets import INSIDE, bucket_names, bucket_of, slices
from polebench.scoring.errors import Errors, mean_or_none

SHARE, COUNT = "%", "count"
"""Two units.

`SHARE` is a number between 0 and 1, which tables show in percent. `COUNT` is a whole number.
"""
WITH_BOTTOM = "relative_error_with_bottom"
"""The claim metric that also counts the rows whose truth is ⊥."""

Terms = tuple[np.ndarray, np.ndarray | bool]
"""A value for each row, and a mask of the rows that count toward the mean."""


@dataclass(frozen=True)
class Metric:
    """One number that a run records about a method.

    Attributes:
        name: what the record and `results.csv` call it.
        title: what tables call it.
        unit: the unit. It is empty if the metric has no unit, or is in the target's own units.
        better: which direction is better. None for a purely descriptive metric.
        since: the first format version that stored it.
        terms: for a mean over test rows, a function that returns the values to average. If it
            returns None, the metric is left out.
        of_rollout: for a rollout metric, a function that returns its value on a family of paths.
        needs: the key of `Rollout.scored_errors` that it is computed from, if any.
        claim: whether it is an error on the test rows that a study may make its claim about.
    """

    name: str
    title: str
    unit: str = ""
    better: Literal["lower", "higher"] | None = "lower"
    since: int = 1
    terms: Callable[[Errors], Terms | None] | None = None
    of_rollout: Callable[[Rollout], float | None] | None = None
    needs: str | None = None
    claim: bool = False

    def on(self, rollout: Rollout) -> float | None:
        """Return the metric's value on a family of paths, or None if it is undefined for them."""
        if not (self.of_rollout and self.is_defined_on(rollout)):
            return None
        value = self.of_rollout(rollout)
        return None if value is None else float(value)

    def is_defined_on(self, rollout: Rollout) -> bool:
        # An extended folder of format 1 keeps its paths, which lack tolerances (`standard`).
        is_recorded = bool(self.of_rollout and (rollout.standard or self.since == 1))
        return is_recorded and (self.needs is None or self.needs in rollout.scored_errors)

    @property
    def heading(self) -> str:
        """The title with its unit, for a column of a table."""
        return self.title if self.unit in ("", SHARE, COUNT) else f"{self.title} ({self.unit})"


def _penalised(errors: Errors) -> Terms | None:
    if errors.policy.penalty is None:
        return None
    return np.where(errors.answered, errors.squared, errors.policy.penalty), errors.finite


def _with_bottom(errors: Errors) -> Terms:
    """Return the relative error, where a ⊥ truth scores 0 if it is refused and 1 if answered."""
    return np.where(errors.finite, errors.relative, errors.answered), True


def _in_gap_band(errors: Errors) -> Terms:
    gap = errors.prediction.gap
    return (errors.answered, False) if gap is None else (gap, True)


def _mean(values: np.ndarray | None) -> float | None:
    return None if values is None else mean_or_none(values)


def _joint_step(name: str, title: str, percentile: float) -> Metric:
    def size(rollout: Rollout) -> float | None:
        steps = rollout.joint_steps
        return float(np.percentile(steps, percentile)) if len(steps) else None

    return Metric(f"joint_step_{name}", title, "rad", of_rollout=size)


def _tracking(key: str, unit: str) -> list[Metric]:
    """Return the mean and the largest tracking error in a physical unit, and its tolerance."""
    entry = partial(Metric, unit=unit, since=2, needs=key)
    return [
        entry(
            f"tracking_error_{key}", "mean error", of_rollout=lambda r: r.scored_errors[key].mean()
        ),
        entry(
            f"tracking_error_max_{key}",
            "max error",
            of_rollout=lambda r: r.scored_errors[key].max(),
        ),
        entry(f"tolerance_{key}", "tolerance", better=None, of_rollout=lambda r: r.tolerances[key]),
    ]


def _event(key: str, title: str) -> list[Metric]:
    """Return how often one of `Rollout.events` happened, as a count and as a rate."""
    entry = partial(Metric, since=2)
    return [
        entry(f"{key}_count", f"{title} count", COUNT, of_rollout=lambda r: r.events[key].sum()),
        entry(f"{key}_rate", f"{title} rate", SHARE, of_rollout=lambda r: _mean(r.events[key])),
    ]


_ON_TEST_ROWS = (
    Metric("count", "test rows", COUNT, None),
    Metric(
        "mse_valid_only", "MSE of valid answers", terms=lambda e: (e.squared, e.finite & e.answered)
    ),
    Metric("success_rate", "success rate", SHARE, "higher", terms=lambda e: (e.answered, True)),
    Metric("mse_filled", "MSE", terms=lambda e: (e.squared, e.finite), claim=True),
    Metric("relative_error", "relative error", terms=lambda e: (e.relative, e.finite), claim=True),
    Metric(WITH_BOTTOM, "relative error with ⊥", since=5, terms=_with_bottom, claim=True),
    Metric(
        "mse_common",
        "MSE where all methods answer",
        terms=lambda e: (e.squared, e.finite & e.answered & e.answered_by_all),
    ),
    Metric("false_bottom_rate", "false ⊥ rate", SHARE, terms=lambda e: (~e.answered, e.finite)),
    Metric(
        "false_finite_rate", "false finite rate", SHARE, terms=lambda e: (e.answered, ~e.finite)
    ),
    Metric(
        "gap_rate",
        "gap rate",
        SHARE,
        None,
        terms=_in_gap_band,
        of_rollout=lambda r: _mean(r.log.get("gap")),
    ),
    Metric("mse_with_penalty", "MSE with penalty", terms=_penalised),
)

_OF_ROLLOUTS = (
    Metric(
        "tracking_error_position",
        "mean error",
        "scaled",
        of_rollout=lambda r: _mean(r.scored_errors.get("position")),
    ),
    Metric(
        "tracking_error_rotation",
        "mean error",
        "rad",
        of_rollout=lambda r: _mean(r.scored_errors.get("rotation")),
    ),
    Metric("failure_rate", "failure rate", SHARE, of_rollout=lambda r: _mean(~r.log["valid"])),
    _joint_step("max", "max step", 100),
    _joint_step("p95", "P95 step", 95),
    _joint_step("p99", "P99 step", 99),
    Metric(
        "tracking_error_relative", "relative error", since=2, of_rollout=lambda r: r.relative_error
    ),
    *_tracking("mm", "mm"),
    *_tracking("deg", "°"),
    Metric(
        "within_tolerance_rate",
        "within tolerance",
        SHARE,
        "higher",
        since=2,
        of_rollout=lambda r: _mean(r.within_tolerance),
    ),
    *_event("joint_limit_violation", "limit"),
    *_event("chatter", "chatter"),
    *_event("bottom", "⊥"),
    *_event("nonfinite", "NaN"),
    Metric(
        "least_distance",
        "least |det J|",
        better=None,
        since=2,
        # On a singularity all further digits are rounding, which `verify` could not repeat.
        of_rollout=lambda r: round(float(r.distances.min()), 9),
    ),
)
STEPS_IN = "steps_in_"
"""The prefix of the metrics that count a rollout's steps in a bucket, as in `steps_in_B0`."""

_STEP_LATENCIES = (  # A worker measures these during rollouts.
    Metric("step_latency_p95_seconds", "P95 latency", "s", since=2),
    Metric("step_latency_max_seconds", "max latency", "s", since=2),
    Metric("step_latency_over_budget_rate", "over budget", SHARE, since=2),
)

_OF_BUILTIN_TASKS = (  # Each task's `metrics` method computes these.
    Metric("peak_retention", "peak retention", better="higher"),
    Metric("peak_yield", "peak yield", SHARE, "higher", since=3),
    Metric("peak_yield_one_sided", "one-sided peak yield", SHARE, "higher", since=3),
    Metric("phase_error_deg", "phase error", "°", since=3),
    Metric("right_direction_rate", "right direction", SHARE, "higher", since=3),
    Metric("core_log_mse", "squared error in decades", since=3),
)

_COSTS = (  # A worker measures these while it computes a cell.
    Metric("parameters", "parameters", COUNT, None),
    Metric("steps", "steps", COUNT, None),
    Metric("epochs", "epochs", better=None),
    Metric("trials", "trials", COUNT, None),
    Metric("train_seconds", "fitting time", "s"),
    Metric("train_seconds_per_trial", "time per trial", "s"),
    Metric("latency_batch_seconds", "latency of a batch", "s"),
    Metric("latency_batch_size", "rows in that batch", COUNT, None),
    Metric("latency_single_seconds", "latency of one row", "s"),
    Metric("start_rss_bytes", "memory at the start", "bytes"),
    Metric("peak_rss_bytes", "peak memory", "bytes"),
    Metric("peak_cuda_bytes", "peak CUDA memory", "bytes"),
    Metric("stored_numbers", "stored numbers", COUNT, since=4),
)

METRICS = {
    metric.name: metric
    for metric in (*_ON_TEST_ROWS, *_OF_ROLLOUTS, *_STEP_LATENCIES, *_OF_BUILTIN_TASKS, *_COSTS)
}
COSTS = tuple(metric.name for metric in _COSTS)


def describe_metric(name: str) -> Metric:
    """Return a metric's entry. For a metric of a user's task, the entry is made from the name."""
    if name.startswith(STEPS_IN):
        return Metric(name, f"steps in {name.removeprefix(STEPS_IN)}", COUNT, None)
    return METRICS.get(name) or Metric(name, name, SHARE if name.endswith("_rate") else "", None)


def claim_metric(name: str) -> Metric:
    """Return the entry of a metric that a study names for its claim."""
    allowed = [
        each.name for each in METRICS.values() if each.claim or (each.of_rollout and each.better)
    ]
    if name not in allowed:
        raise InputError(f"claim.metric: a claim cannot use {name!r}. {choices(name, allowed, 40)}")
    return METRICS[name]


def stored_in(version: int, values: Mapping[str, float | None]) -> dict[str, float | None]:
    """Return only the metrics that a record of this format version stores."""
    return {name: value for name, value in values.items() if describe_metric(name).since <= version}


def bucket_metrics(plan: Plan, errors: Errors) -> Metrics:
    """Return every metric of the test rows, on every slice of them."""
    terms = {metric.name: metric.terms(errors) for metric in METRICS.values() if metric.terms}
    found: Metrics = {}
    for name, rows in slices(errors.data.distance, plan.task.edges, plan.task.gap).items():
        means = {key: mean_or_none(each[0][rows & each[1]]) for key, each in terms.items() if each}
        found[name] = {"count": int(rows.sum()), **means}
    return found


def rollout_metrics(
    arm: Arm, paths: Arrays, trajectories: Arrays, edges: Sequence[float]
) -> Metrics:
    """Return every metric of the rollouts, for each family of paths."""
    found: Metrics = {}
    for family in families(paths):
        rollout = Rollout(arm, paths, trajectories, family)
        defined = [metric for metric in METRICS.values() if metric.is_defined_on(rollout)]
        found[family] = {metric.name: metric.on(rollout) for metric in defined}
        buckets = bucket_of(rollout.distances, edges)
        for index, name in enumerate(bucket_names(edges)):
            found[family][STEPS_IN + name] = int((buckets == index).sum())
    return found


def claim_terms(plan: Plan, errors: Errors) -> tuple[np.ndarray, np.ndarray]:
    """Return the claim metric of each row, and a mask of the rows that count.

    A study with a gap has no validation rows inside the gap, so all its validation rows count.
    """
    masks = slices(errors.data.distance, plan.task.edges, plan.task.gap)
    is_validation = INSIDE in masks and not masks[INSIDE].any()
    values, counted = _terms(plan.training.claim_metric, errors)
    return values, masks["all" if is_validation else plan.training.claim_bucket] & counted


def claim_values(name: str, errors: Errors) -> np.ndarray:
    """Return a claim metric for each row, whether or not the row counts."""
    return _terms(name, errors)[0]


def _terms(name: str, errors: Errors) -> Terms:
    compute = claim_metric(name).terms
    terms = compute(errors) if compute else None
    assert terms
    return terms


def claim_score(
    plan: Plan, data: Dataset, prediction: Prediction, policy: InvalidPolicy
) -> float | None:
    """Return the study's claim metric on its slice of `data`."""
    values, counted = claim_terms(plan, Errors(data, prediction, policy))
    return mean_or_none(values[counted])
