"""The figure of each method's error against its training time and its inference latency."""

from polebench.errors import printable
from polebench.reporting.figures.drawing import Picture, finish, legend, log_axis, loggable, panels
from polebench.reporting.figures.palette import looks
from polebench.reporting.summary import Summary

_COSTS = {
    "train_seconds": ("training time of the whole search (s)", 1.0),
    "latency_single_seconds": ("latency for one sample (ms)", 1e3),
}


def draw_cost(summary: Summary) -> Picture | None:
    errors = {
        spec.label: e for spec in summary.searched if (e := summary.scores.typical(spec.label))
    }
    costs = {
        title: paid
        for name, (title, scale) in _COSTS.items()
        if (paid := {label: c * scale for label in errors if (c := summary.cost(label, name))})
    }
    if not costs:
        return None
    figure, all_axes = panels(2.6, len(costs))
    look = looks(summary.plan.rows)
    for axes, (title, paid) in zip(all_axes, costs.items(), strict=True):
        for label, value in paid.items():
            axes.plot(loggable([value]), loggable([errors[label]]), **look[label], markersize=7)
        axes.margins(0.12)
        log_axis(axes, "x")
        log_axis(axes, "y")
        axes.set_xlabel(title)
    all_axes[0].set_ylabel(printable(summary.claim))
    legend(figure, summary.plan.rows, errors)
    caption = (
        "The geometric mean of the claim metric against the median cost, over seeds; lower left is "
        "better. Budgets are equal in steps, not in seconds."
    )
    return finish(figure, "cost", "Accuracy against cost", caption)
