"""Errors and coverage on the test rows."""

from collections.abc import Sequence
from dataclasses import replace

from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import (
    FIT_COLUMNS,
    Measure,
    claimed_error,
    is_error,
    method_table,
    metric,
)
from polebench.reporting.tables.model import Column, Table
from polebench.reporting.text import given, whole
from polebench.schema.plan import FALLBACK
from polebench.scoring.buckets import FAR, INSIDE, NEAR_BUCKETS
from polebench.scoring.metrics import METRICS, SHARE, describe_metric

_VALID_ONLY = ("mse_valid_only", "success_rate")
"""These two are always shown together, since refusing the hard rows lowers the first."""
_OTHERS = [name for name, each in METRICS.items() if each.terms and name not in _VALID_ONLY]
_REFUSALS = [name for name in _OTHERS if METRICS[name].unit == SHARE]


def first_table(summary: Summary) -> Table:
    """Return Protocol v1's first table: the MSE of valid answers, and the success rate."""
    buckets = ["all", *summary.buckets[:NEAR_BUCKETS]]
    return _by_slice(summary, "first", "near the pole", _VALID_ONLY, buckets)


def brief_table(summary: Summary, more: Sequence[Measure]) -> Table:
    """Return the table for the terminal: the claim's error, then the columns of `first_table`.

    Those columns use the metric names of Protocol v1. The success rates are left out if all of them
    are 100%.
    """
    scores, labels = summary.scores, [spec.label for spec in summary.plan.rows]
    answers_all = all(scores.mean(label, "success_rate") in (1, None) for label in labels)
    measures, error = _claim_measures(summary), _VALID_ONLY[0]
    for bucket in ("all", *summary.buckets[:NEAR_BUCKETS]):
        title = f"{bucket} n={whole(summary.count(bucket))}"
        if answers_all:
            measures.append(metric(summary, error, bucket, error, title))
        else:
            measures += [metric(summary, name, bucket, title, name) for name in _VALID_ONLY]
    legend = (
        f"{summary.over_seeds}. {bucket_legend(summary)} {error} is the {METRICS[error].title}."
    )
    legend += " Every success_rate is 100%." * answers_all
    return method_table(summary, "brief", "", legend, [*measures, *more])


def claim_table(summary: Summary) -> Table:
    """Return the ranking of a study: its methods in the order of the claim's error."""
    bucket = summary.plan.claim[1]
    measures = _claim_measures(summary, _ratio(summary, FALLBACK, FALLBACK))
    measures += [
        metric(summary, name, bucket) for name in _REFUSALS if name in summary.metrics(bucket)
    ]
    legend = f"{summary.over_seeds}."
    if summary.plan.rollout_claim:
        legend += f" The order and the ratios are by geometric means over {summary.scores.unit}s."
    title = f"The ranking, by {summary.claim}"
    return method_table(summary, "claim", title, legend, measures, ranked=True)


def _claim_measures(summary: Summary, *more_ratios: Measure) -> list[Measure]:
    """Return columns for the claim's error and its ratios to other methods.

    Columns for fitting time and model size are added if any network or estimator is outside the
    matched division.
    """
    plan, (name, bucket) = summary.plan, summary.plan.claim
    entry = describe_metric(name)
    measures = [claimed_error(summary) if is_error(entry) else metric(summary, name, bucket)]
    if bucket == INSIDE:
        inside = replace(measures[0], column=Column(INSIDE, entry.title))
        measures = [metric(summary, name, FAR, entry.title, FAR), inside]
    if comparator := summary.comparator:
        measures.append(_ratio(summary, comparator.label, comparator.name))
    measures += more_ratios
    if any(plan.division(spec) != "matched" for spec in summary.searched):
        seconds, numbers = FIT_COLUMNS
        measures += [
            Measure(seconds, lambda label: summary.cost(label, "train_seconds")),
            Measure(numbers, lambda label: summary.cost(label, "stored_numbers"), whole),
        ]
    return measures


def _ratio(summary: Summary, other: str, name: str) -> Measure:
    def value(label: str) -> float | None:
        ranked = label == FALLBACK or any(spec.label == label for spec in summary.plan.judged)
        paired = summary.scores.paired(label, other) if ranked else None
        return paired.ratio if paired else None

    return Measure(Column(name, "ratio to"), value)


def own_tables(summary: Summary) -> list[Table]:
    """Return a table of the task's own extra metrics, or no table if it has none."""
    known = {"count", *_VALID_ONLY, *_OTHERS}
    measures = [
        metric(summary, name, "all") for name in summary.metrics("all") if name not in known
    ]
    legend = f"{summary.over_seeds}."
    table = method_table(summary, "task-metrics", "The task's own metrics", legend, measures)
    return [table] if measures else []


def bucket_tables(summary: Summary) -> list[Table]:
    """Return tables of all the metrics and slices that `first_table` leaves out."""
    sides = [] if summary.plan.task.gap is None else [INSIDE, FAR]
    further = ["near", *summary.buckets[NEAR_BUCKETS:], *sides]
    tables = [_by_slice(summary, "further", "in the other slices", _VALID_ONLY, further)]
    for name in _OTHERS:
        if name in summary.metrics("all"):
            buckets = ["all", *summary.buckets, "near", *sides]
            tables.append(_by_slice(summary, name.replace("_", "-"), "by bucket", [name], buckets))
    return tables


def _by_slice(
    summary: Summary, key: str, where: str, names: Sequence[str], buckets: Sequence[str]
) -> Table:
    measures = []
    for bucket in buckets:
        heading, count = summary.slice_name(bucket), f"n={whole(summary.count(bucket))}"
        if len(names) == 1:
            measures.append(metric(summary, names[0], bucket, heading, count))
        else:
            measures += [metric(summary, name, bucket, f"{heading} {count}") for name in names]
    summed = " over all seeds" if len(summary.results.records) > 1 else ""
    legend = f"{summary.over_seeds}; n counts test rows{summed}. {bucket_legend(summary)}"
    title = f"The {' and the '.join(METRICS[name].title for name in names)}, {where}"
    return method_table(summary, key, title, legend, measures)


def bucket_legend(summary: Summary) -> str:
    task = summary.plan.task
    bounds = [f"{b} ≤ {given(edge)}" for b, edge in zip(summary.buckets, task.edges, strict=False)]
    return f"Buckets by {task.distance_name}: {', '.join(bounds)}, {summary.buckets[-1]} beyond."
