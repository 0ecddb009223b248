"""The figures of a suite: its ranking beside a heat map, and a sweep's curves."""

import math
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from polebench.errors import printable
from polebench.reporting.figures.drawing import (
    Picture,
    finish,
    house_style,
    legend,
    looks,
    panels,
)
from polebench.reporting.figures.scales import log_axis, loggable
from polebench.reporting.suites.board import Board
from polebench.reporting.suites.scoresheet import specs_by_key
from polebench.reporting.text import given
from polebench.schema.plan import FALLBACK, MethodSpec
from polebench.schema.suite import Part
from polebench.scoring.metrics import describe_metric
from polebench.scoring.ranking import CLIP, typical
from polebench.scoring.verdicts import Verdict

_PANELS_ACROSS = 3
_MOST_NUMBERED_TASKS = 16


def draw_suite(board: Board) -> list[Picture]:
    with house_style():
        if board.manifest.swept:
            return [_curves(board, key) for key in board.manifest.swept if _scored_parts(board)]
        return [_ranking(board)] if board.standings else []


def _ranking(board: Board) -> Picture:
    shown = sorted(board.standings, key=lambda each: each.method not in board.complete)
    figure, (headline, heat) = panels(1.5 + 0.21 * len(shown), 2, widths=(1, 2.3))
    _headline(headline, board, shown)
    _heat_map(heat, board, shown)
    if (complete := sum(each.method in board.complete for each in shown)) < len(shown):
        for axes in (headline, heat):
            axes.axhline(complete - 0.5, color="black", linewidth=0.6)
    caption = (
        f"Ratios of {board.metric} to {board.name(board.baseline)}'s; lower and bluer is better. "
        "Left: the geometric mean over tasks with its unadjusted 95% interval, filled where the "
        "verdict is better or worse. Right: each task's."
    )
    caption += " Methods below the line skipped some tasks." * (complete < len(shown))
    return finish(figure, "ranking", "The ranking, and each task's ratio", caption)


def _headline(axes: Axes, board: Board, shown: Sequence[Verdict]) -> None:
    axes.axvline(1, color="black", linewidth=0.8)
    for height, standing in enumerate(shown):
        if standing.paired and standing.paired.interval:
            axes.plot(standing.paired.interval, [height] * 2, color="#332288", linewidth=1.6)
        face = "#332288" if standing.outcome in ("better", "worse") else "white"
        axes.plot(standing.ratio, height, "o", color="#332288", mfc=face, markersize=5)
    names = [
        textwrap.shorten(printable(board.marked(e.method)), 40, placeholder="…") for e in shown
    ]
    axes.set_yticks(range(len(shown)), names)
    for height, standing in enumerate(shown):
        if board.sheet.methods[standing.method].is_own:
            axes.axhspan(height - 0.5, height + 0.5, color="#e4e2f2", linewidth=0, zorder=0)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, 0.9 / CLIP), min(high, 1.1 * CLIP))
    log_axis(axes, "x")
    axes.set_xlabel(textwrap.fill(f"error ÷ {printable(board.name(board.baseline))}'s", 26))


def _heat_map(axes: Axes, board: Board, shown: Sequence[Verdict]) -> None:
    tasks = list(board.sheet.tasks)
    by_task = [board.ranking.ratios(each.method, each.against) for each in shown]
    ratios = np.array([[each.get(task, np.nan) for task in tasks] for each in by_task])
    axes.imshow(ratios, cmap="RdBu_r", norm=LogNorm(1 / CLIP, CLIP), aspect="auto")
    for (height, column), ratio in np.ndenumerate(ratios):
        if math.isfinite(ratio) and len(tasks) <= _MOST_NUMBERED_TASKS:
            colour = "white" if abs(math.log(ratio, CLIP)) > 0.6 else "black"
            text = f"{ratio:.2f}"[1:] if ratio < 0.995 else f"{ratio:.1f}".replace("10.0", "10")
            axes.text(column, height, text, ha="center", va="center", fontsize=6, color=colour)
    labels = [printable(task) for task in tasks]
    axes.set_xticks(range(len(tasks)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks([])
    axes.grid(False)
    axes.spines[:].set_visible(False)


def _curves(board: Board, key: str) -> Picture:
    """Draw the errors along one swept key, with a panel for each task and value of the others."""
    lines = dict(_lines_of_points(board, key))
    specs = {key: next(iter(each.values())) for key, each in specs_by_key(board.summaries).items()}
    columns = min(len(lines), _PANELS_ACROSS)
    depth = math.ceil(len(lines) / columns)
    figure, all_axes = panels(0.4 + 2.2 * depth, columns, depth)
    for axes, (title, parts) in zip(all_axes, lines.items(), strict=False):
        _curve_panel(axes, board, key, parts, specs)
        axes.set_title(textwrap.fill(printable(title), 110 // columns - 6))
    for axes in all_axes[len(lines) :]:
        axes.remove()
    legend(figure, list(specs.values()), [*(spec.label for spec in specs.values()), FALLBACK])
    caption = "Lines are geometric means over the seeds, and bands their range."
    return finish(figure, f"sweep-{key}", f"The error against {key}", caption)


def _scored_parts(board: Board) -> list[Part]:
    scored = [name for name, task in board.sheet.tasks.items() if typical(task, FALLBACK)]
    return [part for part in board.manifest.parts if part.name in scored]


def _lines_of_points(board: Board, key: str) -> Iterator[tuple[str, list[Part]]]:
    def title(part: Part) -> str:
        others = (f"{name}={value:.10g}" for name, value in part.point.items() if name != key)
        return ", ".join([part.task, *others])

    parts = _scored_parts(board)
    for name in dict.fromkeys(map(title, parts)):
        yield name, [part for part in parts if title(part) == name]


def _curve_panel(
    axes: Axes, board: Board, key: str, parts: Sequence[Part], specs: dict[str, MethodSpec]
) -> None:
    places, tasks = [part.point[key] for part in parts], [board.sheet.tasks[p.name] for p in parts]
    look = looks(list(specs.values()))
    for method, label in {
        **{k: spec.label for k, spec in specs.items()},
        FALLBACK: FALLBACK,
    }.items():
        errors = [typical(task, method) or np.nan for task in tasks]
        axes.plot(places, loggable(errors), **look[label])
        seeds = [[s for s in task.scores.get(method, []) if s] or [np.nan] for task in tasks]
        low, high = (loggable([pick(each) for each in seeds]) for pick in (min, max))
        axes.fill_between(places, low, high, color=look[label]["color"], alpha=0.12, linewidth=0)
    if min(places) > 0:
        axes.set_xscale("log")
    axes.set_xticks(places, [f"{p:,}" if isinstance(p, int) else given(p) for p in places])
    log_axis(axes, "y")
    axes.minorticks_off()
    axes.set_xlabel(key)
    error = f"{describe_metric(tasks[0].metric).title} on {tasks[0].bucket}"
    axes.set_ylabel(textwrap.fill(printable(error), 28))
