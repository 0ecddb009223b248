"""Errors and coverage on the test rows."""

from collections.abc import Sequence
from dataclasses import replace

from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import Measure, method_table, metric
from polebench.reporting.tables.model import Column, Table
from polebench.reporting.text import given, whole
from polebench.schema.plan import FALLBACK
from polebench.scoring.buckets import FAR, INSIDE, NEAR_BUCKETS
from polebench.scoring.metrics import METRICS, SHARE

_VALID_ONLY = ("mse_valid_only", "success_rate")
"""Always side by side: refusing the hard samples lowers the first."""
_OTHERS = [name for name, each in METRICS.items() if each.terms and name not in _VALID_ONLY]
_REFUSALS = [name for name in _OTHERS if METRICS[name].unit == SHARE]


def first_table(summary: Summary) -> Table:
    """The table that Protocol v1 puts first."""
    buckets = ["all", *summary.buckets[:NEAR_BUCKETS]]
    return _by_slice(summary, "first", "near the pole", _VALID_ONLY, buckets)


def brief_table(summary: Summary, more: Sequence[Measure]) -> Table:
    """Return the claim and v1's first table in one, with success rates only where any is short."""
    scores, labels = summary.scores, [spec.label for spec in summary.plan.rows]
    answers_all = all(scores.mean(label, "success_rate") in (1, None) for label in labels)
    measures = _claim_measures(summary)
    for bucket in ("all", *summary.buckets[:NEAR_BUCKETS]):
        title = f"{bucket} n={whole(summary.count(bucket))}"
        if answers_all:
            measures.append(metric(summary, _VALID_ONLY[0], bucket, _VALID_ONLY[0], title))
        else:
            measures += [metric(summary, name, bucket, title) for name in _VALID_ONLY]
    legend = f"{summary.over_seeds}. {_bounds(summary)}"
    legend += " Every success_rate is 100%." * answers_all
    return method_table(summary, "brief", "", legend, [*measures, *more])


def claim_table(summary: Summary) -> Table:
    bucket = summary.plan.claim[1]
    measures = [*_claim_measures(summary), _ratio(summary, FALLBACK, FALLBACK)]
    measures += [
        metric(summary, name, bucket) for name in _REFUSALS if name in summary.metrics(bucket)
    ]
    legend = f"{summary.over_seeds}."
    if summary.plan.rollout_claim:
        legend += f" Ratios are geometric means over {summary.scores.unit}s."
    elif len(summary.results.records) > 1:
        legend = f"{summary.over_seeds}, geometric for the error and its ratios."
    return method_table(summary, "claim", f"The claim metric: {summary.claim}", legend, measures)


def _claim_measures(summary: Summary) -> list[Measure]:
    """Return the claim metric and its ratio, after the far rows' where the study extrapolates."""
    name, bucket = summary.plan.training.claim_metric, summary.plan.training.claim_bucket
    measures = [Measure(Column(name), summary.scores.typical, ranked_on=bucket)]
    if claim := summary.plan.rollout_claim:
        measures = [
            replace(metric(summary, claim.metric, claim.family, claim.family), ranked_on=None)
        ]
    elif bucket == INSIDE:
        inside = replace(measures[0], column=Column(INSIDE, name))
        measures = [metric(summary, name, FAR, name, FAR), inside]
    if comparator := summary.comparator:
        measures.append(_ratio(summary, comparator.label, comparator.name))
    if summary.estimators:  # They are not held to the networks' budget, so theirs is shown.
        measures += [
            Measure(Column("time (s)", "fit"), lambda label: summary.cost(label, "train_seconds")),
            Measure(
                Column("numbers", "fit"), lambda key: summary.cost(key, "stored_numbers"), whole
            ),
        ]
    return measures


def _ratio(summary: Summary, other: str, name: str) -> Measure:
    def value(label: str) -> float | None:
        ranked = label == FALLBACK or any(spec.label == label for spec in summary.plan.judged)
        paired = summary.scores.paired(label, other) if ranked else None
        return paired.ratio if paired else None

    return Measure(Column(name, "ratio to"), value)


def own_tables(summary: Summary) -> list[Table]:
    """The metrics that the task adds, if any."""
    known = {"count", *_VALID_ONLY, *_OTHERS}
    measures = [
        metric(summary, name, "all") for name in summary.metrics("all") if name not in known
    ]
    legend = f"{summary.over_seeds}."
    table = method_table(summary, "task-metrics", "The task's own metrics", legend, measures)
    return [table] if measures else []


def bucket_tables(summary: Summary) -> list[Table]:
    """Every metric in every slice that the first table leaves out."""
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
    legend = f"{summary.over_seeds}; n counts test rows{summed}. {_bounds(summary)}"
    return method_table(summary, key, f"{' and '.join(names)} {where}", legend, measures)


def _bounds(summary: Summary) -> str:
    task = summary.plan.task
    bounds = [f"{b} ≤ {given(edge)}" for b, edge in zip(summary.buckets, task.edges, strict=False)]
    return f"Buckets by {task.distance_name}: {', '.join(bounds)}, {summary.buckets[-1]} beyond."
