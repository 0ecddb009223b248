"""Figures of rollouts: one path of each family, and the trade-off that damping makes."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from polebench.errors import InputError, printable
from polebench.reporting.figures.drawing import (
    Look,
    Picture,
    finish,
    legend,
    looks,
    panels,
)
from polebench.reporting.figures.scales import log_axis, loggable
from polebench.reporting.summary import Summary
from polebench.reporting.tables.rollouts import lead_measures
from polebench.robots import History, StepOutcome
from polebench.robots.rollouts.paths import OWN
from polebench.scoring.buckets import NEAR_BUCKETS
from polebench.store.folder import array_file, cell_path
from polebench.tasks.builtin.arm import ArmTask
from polebench.tasks.catalog import restore_task

_PANEL_HEIGHT = 1.1
_GUIDE: Look = {"color": "black", "linewidth": 0.6, "linestyle": ":"}
_REFUSAL_MARKS = {StepOutcome.BOTTOM: "|", StepOutcome.NONFINITE: "x"}
_PANELS_ACROSS = 3


def draw_rollouts(summary: Summary) -> Picture | None:
    if not summary.families:
        return None
    seed = min(summary.results.records)
    found = _read_histories(summary, seed)
    if not found:
        return None
    families = sorted(found, key=lambda family: family != OWN)
    figure, all_axes = panels(_PANEL_HEIGHT * len(families) + 0.6, columns=4, depth=len(families))
    look = looks(summary.plan.rows)
    near_edge = summary.plan.task.edges[:NEAR_BUCKETS][-1]
    for index, family in enumerate(families):
        axes = all_axes[4 * index : 4 * index + 4]
        _draw_family(axes, found[family], look, near_edge)
        axes[0].set_ylabel(printable(family), fontsize="large")

    labels = found[families[0]]
    unit = "mm" if next(iter(labels.values())).standard else "scaled"
    titles = (f"tip position ({unit})", f"error ({unit})", "|det J|", "joint step ‖dq‖ (rad)")
    for panel, title in zip(all_axes, titles, strict=False):
        panel.set_title(title)
    for index, panel in enumerate(all_axes[:-4]):
        panel.tick_params(labelbottom=index % 4 == 0)
    for panel in all_axes[-3:]:
        panel.set_xlabel("step")
    legend(figure, summary.plan.rows, labels)
    # An automatic layout of so many panels would take longer than drawing them.
    figure.set_layout_engine(None)
    height = figure.get_figheight()
    bottom = 1 - (_PANEL_HEIGHT * len(families) + 0.05) / height
    figure.subplots_adjust(0.1, bottom, 0.99, 1 - 0.25 / height, wspace=0.6, hspace=0.28)
    caption = (
        f"The first path of each family on seed {seed}. From the left: the wanted tip path (wide, "
        "grey, from the black dot at the origin) and where each method took the tip; the position "
        "error, with the tolerance dotted; |det J| at the poses reached, near the pole below the "
        "dotted line; and joint steps before any limit, with a tick at the foot for each ⊥ and a "
        "cross for each NaN or Inf."
    )
    return finish(figure, "rollouts", "Rollout paths and joint steps", caption)


def _draw_family(
    axes: Sequence[Axes], histories: Mapping[str, History], look: Mapping[str, Look], edge: float
) -> None:
    tip, error, distance, step = axes
    first = next(iter(histories.values()))
    scale = first.standard.millimetres if first.standard else 1.0
    origin = first.wanted[0]
    path = scale * (first.wanted - origin)
    tip.plot(*path.T, color="#d9d9d9", linewidth=6, solid_capstyle="round", zorder=1)
    tip.plot(0, 0, "o", color="black", markersize=4, zorder=3)
    for label, history in histories.items():
        line: Look = look[label] | {"linewidth": 0.8, "markersize": 3, "markevery": [-1]}
        tip.plot(*(scale * (history.reached - origin)).T, **line)
        error.plot(loggable(scale * history.error), **line)
        # An exactly singular pose would stretch the axis over ten empty decades.
        distance.plot(loggable(np.maximum(history.distance, edge / 1e4)), **line)
        step.plot(loggable(history.step), **line)
        for refusal, mark in _REFUSAL_MARKS.items():
            if len(steps := np.flatnonzero(history.refusal == refusal)):
                foot = step.get_xaxis_transform()
                step.plot(
                    steps, np.full(len(steps), 0.04), mark, color=line["color"], transform=foot
                )

    # Framed on the wanted path, which a method that wanders off would shrink to a dot.
    centre = (path.min(axis=0) + path.max(axis=0)) / 2
    reach = (0.7 * np.ptp(path, axis=0).max() or 1.0) * np.array([-1, 1])
    tip.set(xlim=centre[0] + reach, ylim=centre[1] + reach, aspect="equal")
    tip.locator_params(nbins=3)
    if first.standard:
        error.axhline(first.standard.tolerance_mm, **_GUIDE)
    distance.axhline(edge, **_GUIDE)
    for panel in (error, distance, step):
        log_axis(panel, "y", ticks=5, least_span=2)


def _read_histories(summary: Summary, seed: int) -> dict[str, dict[str, History]]:
    """Return each method's rollout on the first path of each family, by family and label."""
    folder, task = summary.folder, restore_task(summary.plan.task)
    if not isinstance(task, ArmTask):
        return {}
    paths = folder.seed_arrays(seed, "paths")
    found: dict[str, dict[str, History]] = {}
    for spec in summary.answering(seed):
        trajectories = folder.cell_arrays(seed, spec.label, "rollouts")
        try:
            histories = task.histories(paths, trajectories)
            sound = all(map(_is_sound, histories.values()))
        except (LookupError, TypeError, ValueError):
            sound = False
        if not sound:
            file = folder.root / cell_path(seed, spec.label) / array_file("rollouts")
            raise InputError(f"{file} does not fit the seed's paths; copy the run folder again")
        for family, history in histories.items():
            found.setdefault(family, {})[spec.label] = history
    return found


def _is_sound(history: History) -> bool:
    wanted = history.wanted
    shapes_agree = wanted.shape == history.reached.shape == (*history.step.shape, 2)
    return shapes_agree and wanted.size > 0 and bool(np.isfinite(wanted).all())


def draw_tradeoff(summary: Summary) -> Picture | None:
    """Draw tracking error against step size for each family, if the claim is about rollouts."""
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
