"""Tables on closed-loop tracking, which report each family of paths separately."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import Measure, method_table, metric
from polebench.reporting.tables.model import Column, Table
from polebench.reporting.text import given, number, percent
from polebench.robots.rollouts.measuring import CHATTER_COSINE, SHARE_OF_MOTION
from polebench.robots.rollouts.paths import OWN
from polebench.schema.plan import FALLBACK
from polebench.scoring.buckets import NEAR_BUCKETS
from polebench.scoring.metrics import METRICS, STEPS_IN

_NEAR = "near"
"""The share of steps near the pole, which is worked out here from the steps in each bucket."""

# The columns of the two tables on each family, in order.
_TRACKING = (
    *("tracking_error_mm", "tracking_error_max_mm", "tracking_error_deg", "tracking_error_max_deg"),
    *("tracking_error_position", "tracking_error_rotation", "tracking_error_relative"),
    *("within_tolerance_rate", _NEAR, "least_distance", "failure_rate", "chatter_rate"),
    *("joint_limit_violation_rate", "joint_step_max"),
)
_STEPS = (
    *("joint_step_p95", "joint_step_p99", "gap_rate"),
    *("bottom_count", "nonfinite_count", "chatter_count", "joint_limit_violation_count"),
)
_LATENCY = [name for name in METRICS if name.startswith("step_latency_")]
_IN_SCALED_UNITS = {
    "tracking_error_mm": "tracking_error_position",
    "tracking_error_deg": "tracking_error_rotation",
}
"""The scaled metric that replaces each of these if a seed was stored without physical units."""

_BRIEF_FAMILY = "crossing"
_BRIEF_OWN = (
    *("tracking_error_mm", "tracking_error_max_mm", "tracking_error_max_deg"),
    *("within_tolerance_rate", _NEAR, "least_distance", "failure_rate"),
    *("joint_step_max", "chatter_rate"),
)
_STEP = "Step: ‖dq‖ before any limit."
_CHATTER = f"Chatter: consecutive steps with a cosine of {CHATTER_COSINE:g} or less."
_PURPOSES = {
    "clear": "They keep away from singularities.",
    "grazing": "They pass close to a singularity.",
    "crossing": "They pass through a singularity at full speed.",
    "creep": "They pass through a singularity in very small steps, so read the relative error.",
    "escape": "They start on a singularity.",
    "beyond": "They go out of reach and back; errors count on the way back only.",
}


def brief_measures(summary: Summary) -> list[Measure]:
    """Return columns for tracking error on `crossing` paths, and for failure rate if not zero."""
    if _BRIEF_FAMILY not in summary.families:
        return []
    names = ["tracking_error_mm", "tracking_error_position"]
    methods = summary.plan.rows
    if any(summary.scores.mean(spec.label, "failure_rate", _BRIEF_FAMILY) for spec in methods):
        names.append("failure_rate")
    shown = _shown(summary, _BRIEF_FAMILY, names)
    return [metric(summary, name, _BRIEF_FAMILY, group=_BRIEF_FAMILY) for name in shown]


def lead_measures(summary: Summary, family: str) -> list[Measure]:
    """Return the columns that compare damping schemes: tracking error, largest step, chatter."""
    names = [*_shown(summary, family, _TRACKING[:6])[:1], "joint_step_max", "chatter_rate"]
    return [metric(summary, name, family, group=family) for name in names]


def lead_table(summary: Summary, brief: bool = False) -> Table:
    """Return the opening table of a study of formulas. `brief` keeps at most three families."""
    first = [summary.plan.claim[1], _BRIEF_FAMILY, "beyond"]
    wanted = dict.fromkeys(first if brief else [*first, *summary.families])
    families = [family for family in wanted if family in summary.families]
    measures = [measure for family in families for measure in lead_measures(summary, family)]
    legend = f"{summary.over_seeds}. {_STEP} {_CHATTER}"
    return method_table(summary, "rollouts", "Tracking, joint steps and chatter", legend, measures)


def own_path(summary: Summary) -> list[Table]:
    """Return a short table on the user's own path, if there is one."""
    if OWN not in summary.families:
        return []
    measures = [_measure(summary, name, OWN) for name in _shown(summary, OWN, _BRIEF_OWN)]
    legend = f"{summary.over_seeds}. {_tolerance(summary, OWN)}"
    return [method_table(summary, "rollouts-own", _title(OWN), legend, measures)]


def family_tables(summary: Summary) -> list[Table]:
    """Return a tracking table and a joint-step table for each family, the user's path first."""
    tables = []
    for index, family in sorted(enumerate(summary.families, 1), key=lambda pair: pair[1] != OWN):
        in_buckets = [name for name in summary.metrics(family) if name.startswith(STEPS_IN)]
        for suffix, subject, names, explain in (
            ("", "", _TRACKING, _tracking_legend),
            ("-steps", ": the steps", [*_STEPS, *in_buckets, *_LATENCY], _steps_legend),
        ):
            measures = [_measure(summary, name, family) for name in _shown(summary, family, names)]
            legend = " ".join([_over_seeds(summary, family), *explain(summary, family)])
            key, title = f"rollouts-{index}{suffix}", _title(family) + subject
            tables.append(method_table(summary, key, title, legend, measures))
    return tables


def _title(family: str) -> str:
    return "Rollouts on your own path" if family == OWN else f"Rollouts on {family} paths"


def _shown(summary: Summary, family: str, names: Sequence[str]) -> list[str]:
    """Return the metrics in `names` that the family has, keeping each error in only one unit."""
    present = {_NEAR, *summary.metrics(family)}
    for name in _LATENCY:
        if any(summary.by_seed(spec.label, name, family) for spec in summary.plan.rows):
            present.add(name)
    seeds = _seeds(summary, family)
    for physical, scaled in _IN_SCALED_UNITS.items():
        on_every_seed = physical in present and _seeds(summary, family, physical) == seeds
        present.discard(scaled if on_every_seed else physical)
    return [name for name in names if name in present]


def _measure(summary: Summary, name: str, family: str) -> Measure:
    """Return a column of a metric's mean over seeds, or its largest value if it is a maximum."""
    if name == _NEAR:
        return Measure(Column("near pole"), lambda key: _near_share(summary, key, family), percent)
    if name not in _LATENCY:
        return metric(summary, name, family)

    def latency(label: str) -> float | None:
        values = summary.by_seed(label, name, family)
        pooled = (max if "_max" in name else fmean)(values) if values else None
        return 1e6 * pooled if pooled and name.endswith("_seconds") else pooled

    column = Column(METRICS[name].heading.replace("(s)", "(µs)"))
    return Measure(column, latency, number if name.endswith("_seconds") else percent)


def _near_share(summary: Summary, label: str, family: str) -> float | None:
    steps = [summary.scores.mean(label, STEPS_IN + name, family) or 0 for name in summary.buckets]
    return sum(steps[:NEAR_BUCKETS]) / sum(steps) if any(steps) else None


def _seeds(summary: Summary, family: str, name: str = "failure_rate") -> int:
    """Count the seeds that recorded a metric. Seeds from an older release lack some metrics."""
    return len(summary.by_seed(FALLBACK, name, family))


def _over_seeds(summary: Summary, family: str) -> str:
    seeds, newer = _seeds(summary, family), _seeds(summary, family, "within_tolerance_rate")
    text = "One seed" if seeds == 1 else f"Means over {seeds:,} seeds, geometric for errors"
    if 0 < newer < seeds:
        text += f" ({newer} for max errors, relative error, tolerance, |det J|, chatter and limits)"
    text += "." if seeds == 1 else "; a max is the largest on any seed."
    if summary.scores.by_path and family == summary.plan.claim[1]:
        text += " A mean error that the claim is about is a geometric mean over the paths."
    return text


def _tracking_legend(summary: Summary, family: str) -> Iterator[str]:
    if family in _PURPOSES:
        yield _PURPOSES[family]
    if "tracking_error_position" in _shown(summary, family, _TRACKING):
        yield "Scaled lengths are divided by the length scale."
    if "tracking_error_relative" in summary.metrics(family):
        yield "Relative error is 1 for holding still."
        yield _tolerance(summary, family)
        yield f"{_CHATTER} Limit: steps that a joint limit cut short."
    yield f"Near pole: steps in {summary.slice_name('near')}. Failure: invalid steps. {_STEP}"


def _steps_legend(summary: Summary, family: str) -> Iterator[str]:
    yield "Step: ‖dq‖ before any limit, with slides in scaled lengths. Counts are per seed."
    if _shown(summary, family, _LATENCY):
        yield (
            "Latency is one Python call from q and dx to dq, in eager PyTorch or in NumPy with the "
            "Jacobian. It is not deployed latency: export prints a model's own."
        )
    if isinstance(budget := summary.plan.task.details.get("latency_budget_ms"), float):
        yield f"The budget is {given(budget)} ms."


def _tolerance(summary: Summary, family: str) -> str:
    bounds = [
        given(value) + unit
        for name, unit in (("tolerance_mm", " mm"), ("tolerance_deg", "°"))
        if (value := summary.scores.mean(FALLBACK, name, family))
    ]
    return (
        f"Within tolerance: paths whose error never exceeds {', '.join(bounds)} or "
        f"{SHARE_OF_MOTION:.0%} of the motion asked for."
    )
