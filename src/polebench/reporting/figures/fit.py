"""Each method's answers over the data, with its residuals, its refusals and the split."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from polebench.errors import printable
from polebench.reporting.figures.drawing import WIDTH, Picture, finish
from polebench.reporting.figures.scales import frame, frame_input, plottable
from polebench.reporting.fits import Fits, MethodFit
from polebench.schema.arrays import Dataset
from polebench.schema.fit import SHOWN_ROWS, Curve, refusals, runs

_MOST_TARGETS = 4
_COLUMNS = 3
_PANELS_DOWN = 9
"""The number of stacked panels that fill a printed page. A method's title counts as a panel."""
_DOT: dict[str, Any] = {"linestyle": "", "markeredgewidth": 0, "rasterized": True}
_MARKS: dict[str, dict[str, Any]] = {
    "train": _DOT | {"color": "#aaaaaa", "marker": "o", "markersize": 2.6},
    "validation": _DOT | {"color": "#EE7733", "marker": "s", "markersize": 2.6},
    "test": _DOT | {"color": "#0077BB", "marker": "^", "markersize": 3.2},
    "model": {"color": "black", "linewidth": 0.8},
    "pole": {"color": "#CC3311", "linewidth": 0.7, "linestyle": "--"},
    "refused": {"color": "#CC3311", "linestyle": "", "marker": "x", "markersize": 3.5},
    "true ⊥": {"color": "#332288", "linestyle": "", "marker": "|", "markersize": 6},
}


@dataclass(frozen=True)
class Panel:
    """One plot in a view. It is drawn once for each method."""

    label: str
    height: Callable[[np.ndarray], np.ndarray]
    """Gives the (N, K) heights at which to draw (N, O) values."""
    residual: bool = False
    """Whether the values are the answers minus the truth, and not the answers."""
    wraps_at: float = np.inf
    """A curve is broken where it jumps by more than this."""
    in_target_units: bool = True
    """Whether heights may grow without bound near a pole. False for angles and decibels."""


@dataclass(frozen=True)
class View:
    """The layout of one figure: a stack of panels that is repeated for each method."""

    title: str
    across: str
    """The name of the horizontal axis."""
    panels: list[Panel]
    over_input: bool
    """Whether the horizontal axis shows the task's only input. If not, it shows the truth."""


def views(fits: Fits) -> list[View]:
    inputs, targets = fits.shapes.inputs, fits.shapes.outputs
    if len(inputs) > 1:
        return [_against_truth(targets)]
    if fits.is_sweep:
        found = [_sweep(inputs[0], targets[i], i) for i in range(0, len(targets), 2)]
    else:
        found = [_curve(inputs[0], target, i) for i, target in enumerate(targets)]
    return found[:_MOST_TARGETS]


def _against_truth(targets: list[str]) -> View:
    panels = [Panel("predicted", np.asarray)]
    if len(targets) == 1:  # Several targets share a panel, and their residuals would be a blur.
        panels.append(Panel("residual", np.asarray, residual=True))
    across = f"true {targets[0]}" if len(targets) == 1 else "true"
    return View("Predicted against true", across, panels, over_input=False)


def _curve(across: str, target: str, index: int) -> View:
    def own(values: np.ndarray) -> np.ndarray:
        return values[:, [index]]

    panels = [Panel(target, own), Panel("residual", own, residual=True)]
    return View(f"Fit of {target}", across, panels, over_input=True)


def _sweep(across: str, real_part: str, index: int) -> View:
    def decibels(values: np.ndarray) -> np.ndarray:
        return 20 * np.log10(np.hypot(values[:, [index]], values[:, [index + 1]]))

    def degrees(values: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan2(values[:, [index + 1]], values[:, [index]]))

    name = real_part.removesuffix(".real")
    panels = [
        Panel(f"|{name}| (dB)", decibels, in_target_units=False),
        Panel("phase (°)", degrees, wraps_at=180, in_target_units=False),
        Panel("|residual| (dB)", decibels, residual=True, in_target_units=False),
    ]
    return View(f"Fit of {name}", across, panels, over_input=True)


def draw_fits(fits: Fits | None) -> Iterator[Picture]:
    """Yield a figure for each view of the fit, or several if the methods overflow one page."""
    if fits is None:
        return
    pages = []
    for view in views(fits):
        most = _COLUMNS * (_PANELS_DOWN // (len(view.panels) + 1))
        pages += [(view, fits.methods[i : i + most]) for i in range(0, len(fits.methods), most)]
    for number, (view, methods) in enumerate(pages, start=1):
        figure = draw_page(fits, view, methods)
        key = "fit" if number == 1 else f"fit-{number}"
        yield finish(figure, key, view.title, _caption(fits, view))


@np.errstate(all="ignore")  # A residual of zero is −∞ dB, and is left out.
def draw_page(fits: Fits, view: View, methods: Sequence[MethodFit]) -> Figure:
    """Draw one stack of the view's panels for each method."""
    columns = min(_COLUMNS, len(methods))
    figure, stacks = _stacks(view, len(methods), columns)
    for index, (method, own) in enumerate(zip(methods, stacks, strict=True)):
        own[0].set_title(printable(method.spec.name))
        for axes, panel in zip(own, view.panels, strict=True):
            _draw_panel(axes, fits, view, panel, method)
            axes.tick_params(labelsize=7, labelbottom=axes is own[-1])
            if index % columns == 0:
                axes.set_ylabel(printable(panel.label))
        if index + columns >= len(methods):
            own[-1].set_xlabel(printable(view.across))
    drawn = {line.get_label() for axes in figure.axes for line in axes.lines}
    handles = [Line2D([], [], label=name, **_MARKS[name]) for name in _MARKS if name in drawn]
    figure.legend(handles=handles, loc="lower center", ncols=len(_MARKS), markerscale=1.6)
    return figure


def _stacks(view: View, count: int, columns: int) -> tuple[Figure, list[list[Axes]]]:
    """Return a figure with `count` stacks of panels, placed by hand as auto-layout is slow."""
    bands = math.ceil(count / columns)
    heights = [0.6 if panel.residual else 1.05 if bands > 1 else 1.5 for panel in view.panels]
    stack_height, gap, legend = sum(heights) * 1.08, 0.62, 0.75  # In inches.
    height = bands * (stack_height + gap) - gap / 2 + legend
    figure = Figure(figsize=(WIDTH, height))
    grid = figure.add_gridspec(bands, columns, left=0.09, right=0.99, wspace=0.27)
    grid.update(top=1 - gap / 2 / height, bottom=legend / height, hspace=gap / stack_height)
    stacks = []
    for index in range(count):
        stack = grid[index].subgridspec(len(heights), 1, height_ratios=heights, hspace=0.12)
        stacks.append([figure.add_subplot(stack[level]) for level in range(len(heights))])
    return figure, stacks


def _draw_panel(axes: Axes, fits: Fits, view: View, panel: Panel, method: MethodFit) -> None:
    places, framed = [], []
    for part, rows in fits.parts.items():
        truth, answers = _truth(rows), method.answers.get(part)
        across = rows.inputs if view.over_input else truth
        places.append(across.ravel())
        if view.over_input and not panel.residual:
            heights = panel.height(truth)
        elif answers is not None:
            heights = panel.height(answers - truth if panel.residual else answers)
        else:
            continue
        axes.plot(across.ravel(), plottable(heights).ravel(), label=part, **_MARKS[part])
        framed.append(heights.ravel())
        if not panel.residual:
            _mark_edge(axes, across[rows.bottom], "true ⊥", 0.96)
            if answers is not None:
                _mark_edge(axes, across[refusals(answers)], "refused", 0.04)
    if view.over_input:
        frame_input(axes, np.concatenate(places))
    else:
        if not panel.residual:  # One scale for both axes keeps the diagonal straight.
            framed = places
        frame(axes, "x", np.concatenate(places), compress=True)
    frame(axes, "y", np.concatenate(framed), compress=panel.in_target_units)
    if panel.residual and panel.in_target_units:
        axes.axhline(0, color="black", linewidth=0.5)
    elif not view.over_input:
        axes.plot(axes.get_xlim(), axes.get_xlim(), color="black", linewidth=0.5)
    elif not panel.residual:
        _draw_model(axes, fits, panel, method)


def _draw_model(axes: Axes, fits: Fits, panel: Panel, method: MethodFit) -> None:
    """Draw the model's stored curve. If it has none, join its stored answers with a line."""
    if method.curve:
        _draw_curve(axes, panel, method.curve)
        return
    across = np.concatenate([fits.parts[part].inputs for part in method.answers])
    heights = plottable(panel.height(np.concatenate(list(method.answers.values()))))
    order = np.argsort(across[:, 0])
    axes.plot(across[order], heights[order], label="model", marker="+", **_MARKS["model"])


def _draw_curve(axes: Axes, panel: Panel, curve: Curve) -> None:
    heights = plottable(panel.height(curve.values))[:, 0]
    jumps = 1 + np.flatnonzero(np.abs(np.diff(heights)) > panel.wraps_at)
    breaks = np.union1d(jumps, np.searchsorted(curve.inputs, curve.poles))
    broken = (np.insert(values, breaks, np.nan) for values in (curve.inputs, heights))
    axes.plot(*broken, label="model", **_MARKS["model"])
    for pole in curve.poles:
        axes.axvline(pole, label="pole", **_MARKS["pole"])
    for first, last in runs(refusals(curve.values)):
        axes.axvspan(curve.inputs[first], curve.inputs[last], color="#CC3311", alpha=0.12)


def _mark_edge(axes: Axes, places: np.ndarray, name: str, height: float) -> None:
    """Mark rows that have no value to plot. `height` is a fraction of the panel's height."""
    if len(places := places[np.isfinite(places)]):
        heights = np.full(len(places), height)
        axes.plot(places, heights, transform=axes.get_xaxis_transform(), label=name, **_MARKS[name])


def _truth(rows: Dataset) -> np.ndarray:
    return np.where(rows.bottom[:, None], np.nan, rows.targets)


def _caption(fits: Fits, view: View) -> str:
    shown = "Points are the data, and the line is the model"
    if not view.over_input:
        shown = "Each point is a finite target of a row, and a perfect answer lies on the diagonal"
    elif not any(method.curve for method in fits.methods):
        shown = "Points are the data, and the line joins the model's stored answers"
    return (
        f"Seed {fits.seed}, with up to {SHOWN_ROWS} rows. {shown}. A "
        "residual is the answer minus the truth, on each method's own scale. Crosses and bands "
        "mark refusals. An axis with a few huge values is logarithmic away from zero."
    )
