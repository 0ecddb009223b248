"""The figure of tracking error against joint step size, which is the trade-off in damping."""

import math

from polebench.errors import printable
from polebench.reporting.figures.drawing import Picture, finish, legend, log_axis, loggable, panels
from polebench.reporting.figures.palette import looks
from polebench.reporting.summary import Summary
from polebench.reporting.tables.rollouts import lead_measures

_PANELS_ACROSS = 3


def draw_tradeoff(summary: Summary) -> Picture | None:
    """Draw one panel for each family of paths, if the study's claim is about rollouts."""
    if not (summary.plan.rollout_claim and summary.families):
        return None
    columns = min(len(summary.families), _PANELS_ACROSS)
    depth = math.ceil(len(summary.families) / columns)
    figure, all_axes = panels(0.3 + 2.0 * depth, columns, depth)
    labels, look = [spec.label for spec in summary.plan.rows], looks(summary.plan.rows)
    for axes, family in zip(all_axes, summary.families, strict=False):
        error, step, *_ = lead_measures(summary, family)
        for label in labels:
            point = (loggable([each.value(label) or 0]) for each in (step, error))
            axes.plot(*point, **look[label], markersize=7)
        axes.margins(0.15)
        log_axis(axes, "x", ticks=5, least_span=2)
        log_axis(axes, "y", least_span=2)
        axes.set(title=printable(family), xlabel=step.column.title, ylabel=error.column.title)
    for axes in all_axes[len(summary.families) :]:
        axes.remove()
    legend(figure, summary.plan.rows, labels)
    caption = "Lower left is better: the tip is followed closely, with small joint steps."
    return finish(figure, "tradeoff", "Tracking error against step size", caption)
