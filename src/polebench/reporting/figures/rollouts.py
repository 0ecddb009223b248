"""One path of each family: where the tip went, and the joint steps that took it there."""

import numpy as np

from polebench.errors import InputError
from polebench.reporting.figures.drawing import Picture, finish, legend, log_axis, loggable, panels
from polebench.reporting.figures.palette import Look, looks
from polebench.reporting.summary import Summary
from polebench.reporting.text import printable
from polebench.store.folder import RunFolder, array_file, cell_path
from polebench.tasks.base import Trace
from polebench.tasks.restore import restore_task

_TITLES = ("tip position", "gap to the wanted tip", "joint step ‖dq‖")


def draw_rollouts(summary: Summary) -> Picture | None:
    if not summary.families:
        return None
    seed = min(summary.results.records)
    traces = _read_traces(summary, seed)
    wanted = {family: trace[0] for own in traces.values() for family, trace in own.items()}
    if not wanted:
        return None
    figure, all_axes = panels(5.6, len(wanted), rows=3)
    look = looks(summary.plan.rows)
    for column, (family, path) in enumerate(wanted.items()):
        above, middle, below = all_axes[column :: len(wanted)]
        above.plot(*path.T, color="#d9d9d9", linewidth=6, solid_capstyle="round", zorder=1)
        above.plot(*path[0], "o", color="black", markersize=4, zorder=3)
        for label, own in traces.items():
            if family in own:
                _, reached, steps = own[family]
                line: Look = look[label] | {"linewidth": 0.9, "markersize": 3}
                above.plot(*reached.T, **line, markevery=[-1])
                middle.plot(
                    loggable(np.linalg.norm(reached - path, axis=1)), **line, markevery=[-1]
                )
                below.plot(loggable(steps), **line, markevery=[-1])
        # Framed on the wanted path, which a method that wanders off would shrink to a dot.
        centre = (path.min(axis=0) + path.max(axis=0)) / 2
        reach = 0.7 * np.ptp(path, axis=0).max() * np.array([-1, 1])
        above.set(xlim=centre[0] + reach, ylim=centre[1] + reach, aspect="equal")
        above.set_title(printable(family))
        above.locator_params(nbins=4)
        below.set_xlabel("step")
        log_axis(middle, "y")
        log_axis(below, "y")
    for axes, title in zip(all_axes[:: len(wanted)], _TITLES, strict=True):
        axes.set_ylabel(title)
    legend(figure, summary, traces)
    caption = (
        f"The first path of each family on seed {seed}. Top: the wanted tip path (wide, grey, "
        "from the black dot) and where each method took the tip, in scaled lengths. Middle: the "
        "gap between them, in that view. Bottom: joint steps before any limit; an invalid answer "
        "breaks the line."
    )
    return finish(figure, "rollouts", "Rollout paths and joint steps", caption)


def _read_traces(summary: Summary, seed: int) -> dict[str, dict[str, Trace]]:
    """By label, then by family."""
    folder, task = RunFolder(summary.results.path), restore_task(summary.plan.task)
    paths, found = folder.seed_arrays(seed, "paths"), {}
    for row in summary.plan.rows:
        cell = summary.scores.cells(row.label).get(seed)
        if cell is None or cell.status != "ok":
            continue
        trajectories = folder.cell_arrays(seed, row.label, "rollouts")
        try:
            found[row.label] = traces = task.traces(paths, trajectories)
            sound = all(_is_sound(*trace) for trace in traces.values())
        except (LookupError, TypeError, ValueError):
            sound = False
        if not sound:
            file = folder.root / cell_path(seed, row.label) / array_file("rollouts")
            raise InputError(f"{file} does not fit the seed's paths; copy the run folder again")
    return found


def _is_sound(wanted: np.ndarray, reached: np.ndarray, steps: np.ndarray) -> bool:
    shapes_agree = wanted.shape == reached.shape == (*steps.shape, 2)
    return shapes_agree and wanted.size > 0 and bool(np.isfinite(wanted).all())
