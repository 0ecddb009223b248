"""Error against the distance from the pole."""

import numpy as np
from matplotlib.axes import Axes

from polebench.errors import printable
from polebench.reporting.figures.drawing import Picture, finish, legend, log_axis, loggable, panels
from polebench.reporting.figures.palette import looks
from polebench.reporting.figures.samples import Sample, Samples, mean_error
from polebench.reporting.summary import Summary
from polebench.schema.plan import FALLBACK
from polebench.scoring.metrics import claim_values, describe_metric

_BINS = 18
_ROWS_PER_BIN = 25
"""Small test sets get fewer bins, so that a point is not one row's error."""


def draw_errors(summary: Summary, samples: Samples) -> Picture | None:
    task, metric = summary.plan.task, summary.plan.training.claim_metric
    title = describe_metric(metric).title
    if FALLBACK not in samples:
        return None
    distance = np.concatenate([each.distance[each.errors.finite] for each in samples[FALLBACK]])
    if len(np.unique(distance)) < 2:
        return None
    logarithmic = min(task.edges) > 0 and distance.max() > min(task.edges)
    edges = _bin_edges(distance, min(task.edges) if logarithmic else None)
    centres = np.sqrt(edges[:-1] * edges[1:]) if logarithmic else (edges[:-1] + edges[1:]) / 2
    curves = {
        label: mean_error([_binned(each, edges, metric) for each in own])
        for label, own in samples.items()
    }

    # An exact analytic answer would squeeze all learned curves into a strip at the top.
    analytic = [
        spec.label for spec in summary.plan.rows if not spec.searched and spec.label in curves
    ]
    ranked = np.concatenate([curve for label, curve in curves.items() if label not in analytic])
    if np.isnan(ranked).all():
        return None
    floor = np.nanmin(ranked) / 3
    below = {label: " (below the axis)" for label in analytic if not (curves[label] > floor).any()}

    figure, [axes] = panels(3.3)
    look = looks(summary.plan.rows)
    for label, curve in curves.items():
        if label not in below:
            known = ~np.isnan(curve)
            axes.plot(centres[known], curve[known], **look[label])
    axes.set_xlim(edges[0], edges[-1])
    axes.set_ylim(floor, 2 * np.nanmax(np.concatenate(list(curves.values()))))
    log_axis(axes, "y")
    if logarithmic:
        log_axis(axes, "x")
    _mark_buckets(axes, summary, edges[0], edges[-1], logarithmic)
    axes.set(xlabel=printable(task.distance_name), ylabel=title)
    legend(figure, summary.plan.rows, curves, below)
    caption = (
        f"The {title} in bins of {task.distance_name}, over the test rows with a finite truth. The "
        "first bin includes all nearer rows. Methods that are not networks are dashed."
    )
    if (seeds := len(samples[FALLBACK])) > 1:
        caption += f" Each point is a geometric mean over {seeds:,} seeds."
    return finish(figure, "errors", f"Error against {task.distance_name}", caption)


def _bin_edges(distance: np.ndarray, first_edge: float | None) -> np.ndarray:
    """Return the edges of the distance bins, evenly spaced if `first_edge` is None.

    Otherwise they are logarithmic, and start at most a decade below that first bucket edge.
    """
    count = 1 + int(np.clip(len(distance) // _ROWS_PER_BIN, 2, _BINS))
    if first_edge is None:
        return np.linspace(distance.min(), distance.max(), count)
    start, stop = loggable([first_edge, distance.max()])
    return np.geomspace(min(max(start / 10, distance.min()), stop / 2), stop, count)


def _binned(sample: Sample, edges: np.ndarray, metric: str) -> np.ndarray:
    """Return one seed's mean error in each bin, and zero for an empty bin."""
    finite, count = sample.errors.finite, len(edges) - 1
    bins = np.searchsorted(edges[1:-1], sample.distance[finite])
    sums = np.bincount(bins, claim_values(metric, sample.errors)[finite], count)
    return sums / np.maximum(np.bincount(bins, minlength=count), 1)


def _mark_buckets(axes: Axes, summary: Summary, low: float, high: float, logarithmic: bool) -> None:
    axes.grid(False, axis="x")
    axes.tick_params(bottom=True)
    bounds = np.clip([low, *summary.plan.task.edges, high], low, high)
    for name, left, right in zip(summary.buckets, bounds[:-1], bounds[1:], strict=True):
        if left < right:
            middle = np.sqrt(left * right) if logarithmic else (left + right) / 2
            axes.text(middle, 1.01, name, transform=axes.get_xaxis_transform(), ha="center")
            axes.axvline(right, color="#c8c8c8", linewidth=0.7, zorder=1)
