"""The layouts for plotting a fit, which say what each panel shows on its axes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polebench.reporting.fits import Fits

_MOST_TARGETS = 4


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
