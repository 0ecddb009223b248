"""Each seed's error ratio to the baseline, with the mean and its interval."""

import textwrap

import numpy as np

from polebench.errors import printable
from polebench.reporting.figures.drawing import Picture, finish, log_axis, loggable, panels
from polebench.reporting.figures.palette import looks
from polebench.reporting.summary import Summary
from polebench.reporting.tables.by_method import method_name


def draw_ratios(summary: Summary) -> Picture | None:
    verdicts = [each for each in next(iter(summary.claims.against.values()), []) if each.paired]
    if not verdicts:
        return None
    methods, look = summary.by_error, looks(summary.plan.rows)
    figure, [axes] = panels(0.7 + 0.3 * len(methods))
    axes.axvline(1, color="black", linewidth=0.8)
    for verdict in verdicts:
        assert verdict.paired
        height, own = methods.index(summary.plan.spec(verdict.method)), look[verdict.method]
        if interval := verdict.paired.interval:
            seeds = np.exp(verdict.paired.logs)
            below = np.full(len(seeds), height + 0.27)
            axes.plot(seeds, below, "o", color=own["color"], markersize=2.6, markeredgewidth=0)
            axes.plot(loggable(interval), [height] * 2, color=own["color"], linewidth=1.8)
        face = own["color"] if verdict.outcome in ("better", "worse") else "white"
        axes.plot(verdict.paired.ratio, height, **own, markersize=5.5, markerfacecolor=face)
    names = [textwrap.fill(printable(method_name(summary, each)), 32) for each in methods]
    axes.set_yticks(range(len(methods)), names)
    axes.set_ylim(len(methods) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    axes.margins(x=0.1)
    log_axis(axes, "x")
    against = summary.plan.spec(verdicts[0].against).name
    axes.set_xlabel(printable(f"{summary.claim}, divided by {against}'s (lower is better)"))
    caption = (
        "Markers are geometric means and bars their unadjusted 95% intervals; dots are single "
        f"{summary.scores.unit}s. A filled marker is a verdict of better or worse, after Holm's "
        "adjustment."
    )
    return finish(figure, "ratios", f"Error ratios, paired by {summary.scores.unit}", caption)
