"""Closed-loop tracking. Families of paths are never pooled."""

from dataclasses import replace

from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import Measure, method_table, metric
from polebench.reporting.tables.model import Table
from polebench.reporting.text import whole

_TITLES = {
    "tracking_error_position": "position error",
    "tracking_error_rotation": "rotation error",
    "failure_rate": "failure rate",
    "gap_rate": "gap rate",
    "joint_step_p95": "step P95",
    "joint_step_p99": "step P99",
    "joint_step_max": "step max",
}
_BRIEF = ("tracking_error_position", "tracking_error_rotation", "failure_rate", "joint_step_max")
_STEPS_IN = "steps_in_"


def brief_tables(summary: Summary) -> list[Table]:
    """The families side by side, if the task has rollouts."""
    measures = [
        _measure(summary, name, family, family)
        for family in summary.families
        for name in _BRIEF
        if name in summary.metrics(family)
    ]
    title = "Rollouts, by family of paths"
    return (
        [method_table(summary, "rollouts", title, _legend(summary), measures)] if measures else []
    )


def family_tables(summary: Summary) -> list[Table]:
    """Every metric, in one table per family."""
    tables = []
    for index, family in enumerate(summary.families, 1):
        present = summary.metrics(family)
        names = [name for name in _TITLES if name in present]
        names += [name for name in present if name not in _TITLES]
        measures = [_measure(summary, name, family) for name in names]
        title = f"Rollouts on {family} paths"
        tables.append(method_table(summary, f"rollouts-{index}", title, _legend(summary), measures))
    return tables


def _measure(summary: Summary, name: str, family: str, group: str = "") -> Measure:
    if name.startswith(_STEPS_IN):
        steps = metric(summary, name, family, "steps spent in", name.removeprefix(_STEPS_IN))
        return replace(steps, show=whole)
    measure = metric(summary, name, family, group, _TITLES.get(name, name))
    if name != "joint_step_max":
        return measure
    by_seed = summary.scores.by_seed
    return replace(
        measure, value=lambda label: max(by_seed(label, name, family).values(), default=None)
    )


def _legend(summary: Summary) -> str:
    return (
        f"{summary.over_seeds}. Mean tracking error; share of invalid steps; joint step ‖dq‖ "
        "before any limit, the max over all seeds."
    )
