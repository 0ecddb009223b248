"""Errors and coverage on the test rows."""

from collections.abc import Sequence

from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import Measure, method_table, metric
from polebench.reporting.tables.model import Column, Table
from polebench.reporting.text import given, whole
from polebench.schema.plan import FALLBACK
from polebench.scoring.buckets import NEAR_BUCKETS

_VALID_ONLY = ("mse_valid_only", "success_rate")
"""Always side by side: refusing the hard samples lowers the first."""
_ERRORS = ("mse_filled", "relative_error", "mse_common", "mse_with_penalty")
_REFUSALS = ("false_bottom_rate", "false_finite_rate", "gap_rate")


def first_table(summary: Summary) -> Table:
    """The table that Protocol v1 puts first."""
    buckets = ["all", *summary.buckets[:NEAR_BUCKETS]]
    return _by_slice(summary, "first", "near the pole", _VALID_ONLY, buckets)


def claim_table(summary: Summary) -> Table:
    scores, training = summary.scores, summary.plan.training
    bucket = training.claim_bucket

    def ratio(other: str, name: str) -> Measure:
        def value(label: str) -> float | None:
            ranked = label == FALLBACK or any(row.label == label for row in summary.searched)
            paired = scores.paired(label, other) if ranked else None
            return paired.ratio if paired else None

        return Measure(Column(name, "ratio to"), value)

    measures = [Measure(Column(training.claim_metric), scores.typical, ranked_on=bucket)]
    if comparator := summary.comparator:
        measures.append(ratio(comparator.label, comparator.name))
    measures.append(ratio(FALLBACK, FALLBACK))
    measures += [
        metric(summary, name, bucket) for name in _REFUSALS if name in summary.metrics(bucket)
    ]
    legend = f"{summary.over_seeds}."
    if len(summary.results.records) > 1:
        legend = f"{summary.over_seeds}, geometric for the error and its ratios."
    return method_table(summary, "claim", f"The claim metric: {summary.claim}", legend, measures)


def own_tables(summary: Summary) -> list[Table]:
    """The metrics that the task adds, if any."""
    known = {"count", *_VALID_ONLY, *_ERRORS, *_REFUSALS}
    measures = [
        metric(summary, name, "all") for name in summary.metrics("all") if name not in known
    ]
    legend = f"{summary.over_seeds}."
    table = method_table(summary, "task-metrics", "The task's own metrics", legend, measures)
    return [table] if measures else []


def bucket_tables(summary: Summary) -> list[Table]:
    """Every metric in every slice that the first table leaves out."""
    further = ["near", *summary.buckets[NEAR_BUCKETS:]]
    tables = [_by_slice(summary, "further", "in the other slices", _VALID_ONLY, further)]
    for name in (*_ERRORS, *_REFUSALS):
        if name in summary.metrics("all"):
            buckets = ["all", *summary.buckets, "near"]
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
    task = summary.plan.task
    bounds = [f"{b} ≤ {given(edge)}" for b, edge in zip(summary.buckets, task.edges, strict=False)]
    summed = " over all seeds" if len(summary.results.records) > 1 else ""
    legend = (
        f"{summary.over_seeds}; n counts test rows{summed}. Buckets by {task.distance_name}: "
        f"{', '.join(bounds)}, {summary.buckets[-1]} beyond."
    )
    return method_table(summary, key, f"{' and '.join(names)} {where}", legend, measures)
